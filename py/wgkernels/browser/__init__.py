"""What `gpu` and `net` both need of the page. Imports `js` and `pyodide` on first use, so it loads on any Python."""
