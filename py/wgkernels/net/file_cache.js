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

  /** Handed over whole, a piece would hold this thread, and any result that is due, for 30 ms or more. */
  writePiece(cacheName, url, content, isLast) {
    const headers = { "Content-Length": content.length, ...(isLast && { "Last-Piece": "true" }) };
    const chunkBytes = 128 << 10;
    let sent = 0;
    async function pull(stream) {
      await globalThis.scheduler?.postTask(() => {}, { priority: "background" });
      stream.enqueue(content.slice(sent, sent + chunkBytes));
      sent += chunkBytes;
      if (sent >= content.length) stream.close();
    }
    const write = async () => {
      const cache = await caches.open(cacheName);
      await cache.put(url, new Response(new ReadableStream({ pull }), { headers }));
    };
    this.latestWrite = Promise.resolve(this.latestWrite).then(write, write);
    return this.latestWrite;
  },

  /** Removes a record with its pieces. */
  async remove(cacheName, url) {
    await (await caches.open(cacheName)).delete(url, { ignoreSearch: true });
  },
});
