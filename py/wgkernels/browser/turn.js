// Resolves in a task of its own. A timer would too, but a page in the background gets only one a second.
() =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
