// Keeps what the visitor has typed across reloads, where the browser allows that.

const key = (script) => `wgkernels-draft:${location.pathname}:${script}`;

export function readDraft(script) {
  try {
    return localStorage.getItem(key(script));
  } catch {
    return null;
  }
}

/** Null forgets it. */
export function writeDraft(script, text) {
  try {
    if (text === null) localStorage.removeItem(key(script));
    else localStorage.setItem(key(script), text);
  } catch {
    // The edit still runs, and lasts until the page is left.
  }
}
