// Each rejects where Cache Storage is missing, forbidden or full.
({
  async get(cacheName, url) {
    const response = await caches.match(url, { cacheName });
    return response?.arrayBuffer();
  },

  async put(cacheName, url, source) {
    const view = source.getBuffer("u8");
    const body = view.data.slice();
    view.release();
    const cache = await caches.open(cacheName);
    await cache.put(url, new Response(body));
  },
});
