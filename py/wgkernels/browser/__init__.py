"""Runs plans on `navigator.gpu`. Imports `js` and `pyodide` only on first use, so it loads on any Python."""
