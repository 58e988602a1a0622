// A body may arrive in thousands of chunks a second, which are too many to hand to Python one by one.
(() => {
  const LONGEST_READ_MS = 50;

  class Piece {
    #bytes;
    filled = 0;

    constructor(capacity) {
      this.#bytes = new Uint8Array(capacity);
    }

    get content() {
      return this.#bytes.subarray(0, this.filled);
    }

    get isFull() {
      return this.filled === this.#bytes.length;
    }

    /** Gives what did not fit. */
    add(chunk) {
      const fitting = chunk.subarray(0, this.#bytes.length - this.filled);
      this.#bytes.set(fitting, this.filled);
      this.filled += fitting.length;
      return chunk.subarray(fitting.length);
    }
  }

  class Body {
    #reader;
    #unread;

    constructor(response) {
      this.#reader = response.body?.getReader();
    }

    async readInto(piece) {
      const deadline = performance.now() + LONGEST_READ_MS;
      do {
        if (!this.#unread?.length) this.#unread = (await this.#reader?.read())?.value;
        if (!this.#unread) return false;
        this.#unread = piece.add(this.#unread);
      } while (!piece.isFull && performance.now() < deadline);
      return true;
    }
  }

  return { Piece, Body };
})();
