({
  /** Copies a Uint8Array into a Python buffer. `assign_to` corrupts one that lies above 2 GiB in the heap. */
  copy(source, target, offset) {
    const view = target.getBuffer("u8");
    try {
      view.data.set(source, offset);
    } finally {
      view.release();
    }
  },
});
