// CodeMirror, set up for Python that can be edited and for WGSL that cannot.

const { CodeMirror } = globalThis;

const words = (text) => Object.fromEntries(text.split(" ").map((word) => [word, true]));

const WGSL = {
  name: "clike",
  keywords: words(
    "alias break case const continue default diagnostic else enable fn for if let loop override requires return " +
      "struct switch var while",
  ),
  types: (word) => /^(array|atomic|bool|ptr|[fiu](16|32)|(vec\d|mat\dx\d)[fhiu]?|subgroup_matrix_\w+)$/.test(word),
  atoms: words("true false"),
};

function editor(parent, options) {
  const view = CodeMirror(parent, { lineNumbers: true, matchBrackets: true, theme: "demo", ...options });
  // Tab keeps moving the focus, so that the editor is no trap for the keyboard.
  view.addKeyMap({ Tab: false, "Shift-Tab": false });
  // It can measure its text only while it is shown.
  new ResizeObserver(() => view.refresh()).observe(parent);
  return view;
}

export function pythonEditor(parent, run) {
  const extraKeys = { "Ctrl-Enter": run, "Cmd-Enter": run };
  return editor(parent, { mode: "python", indentUnit: 4, screenReaderLabel: "Python code", extraKeys });
}

export function wgslViewer(parent) {
  return editor(parent, { mode: WGSL, readOnly: true, lineWrapping: true, screenReaderLabel: "WGSL code" });
}
