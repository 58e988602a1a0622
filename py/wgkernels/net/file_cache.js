// Each rejects where Cache Storage is missing, forbidden or full.
({
  async readRecord(cacheName, url) {
    return (await caches.match(url, { cacheName }))?.text();
  },

  async writeRecord(cacheName, url, text) {
    await (await caches.open(cacheName)).put(url, new Response(text));
  },

  async readPiece(cacheName, url) {
    const response = await caches.match(url, { cacheName });
    const content = response && new Uint8Array(await response.arrayBuffer());
    if (!response || response.headers.get("Content-Length") !== String(content.length)) return undefined;
    return { content, isLast: response.headers.has("Last-Piece") };
  },

  async writePiece(cacheName, url, content, isLast) {
    // Handing over 100 MB takes this thread about 0.1 s, so it waits until the thread has nothing else to do.
    await globalThis.scheduler?.postTask(() => {}, { priority: "background" });
    const headers = { "Content-Length": content.length, ...(isLast && { "Last-Piece": "true" }) };
    await (await caches.open(cacheName)).put(url, new Response(content, { headers }));
  },

  /** Removes a record with its pieces. */
  async remove(cacheName, url) {
    await (await caches.open(cacheName)).delete(url, { ignoreSearch: true });
  },
});
