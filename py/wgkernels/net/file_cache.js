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

  latestWrite: undefined,

  /** Handing over a piece takes this thread about 30 ms. So they go one at a time, when it has nothing else to do. */
  writePiece(cacheName, url, content, isLast) {
    const headers = { "Content-Length": content.length, ...(isLast && { "Last-Piece": "true" }) };
    const write = async () => {
      const cache = await caches.open(cacheName);
      await globalThis.scheduler?.postTask(() => {}, { priority: "background" });
      await cache.put(url, new Response(content, { headers }));
    };
    this.latestWrite = Promise.resolve(this.latestWrite).then(write, write);
    return this.latestWrite;
  },

  /** Removes a record with its pieces. */
  async remove(cacheName, url) {
    await (await caches.open(cacheName)).delete(url, { ignoreSearch: true });
  },
});
