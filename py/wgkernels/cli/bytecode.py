"""Bytecode for Pyodide's Python, which would otherwise compile every module anew on every page load.

Only that version of Python can write its bytecode, so Pyodide itself does, under Node.
"""

import hashlib
import importlib.util
import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from wgkernels.cli import cache
from wgkernels.cli.errors import CommandError

STANDARD_LIBRARY = f"/lib/python{cache.PYODIDE_PYTHON.replace('.', '')}.zip"
SITE_PACKAGES = f"/lib/python{cache.PYODIDE_PYTHON}/site-packages"

# Unpacking changes a source's time stamp, so its hash tells whether it was replaced. Those in an archive never are.
_COMPILE = """
import json, pathlib, py_compile
modes = py_compile.PycInvalidationMode
for key, path in json.loads(pathlib.Path("paths.json").read_text()).items():
    mode = modes.UNCHECKED_HASH if ".zip/" in path else modes.CHECKED_HASH
    py_compile.compile(key, f"{key}.pyc", path, invalidation_mode=mode, quiet=2)
"""

_IMPORT = """
import json, pathlib, sys, pyodide_js
for wheel in pathlib.Path().glob("*.whl"):
    pyodide_js.unpackArchive(pyodide_js.FS.readFile(wheel.name), "wheel", extractDir={site_packages!r})
import {modules}
paths = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
pathlib.Path("paths.json").write_text(json.dumps(sorted(set(filter(None, paths)))))
"""


def compile_members(sources: Mapping[str, bytes], home: str) -> dict[str, bytes]:
    """The bytecode to add to an archive of `sources` that is found at `home`. One with a syntax error gets none."""
    keys = {name: hashlib.sha256(f"{home}/{name}\0".encode() + source).hexdigest() for name, source in sources.items()}
    kept = cache.folder() / f"bytecode-{cache.PYODIDE_VERSION}"
    if missing := {key: name for name, key in keys.items() if not (kept / f"{key}.pyc").exists()}:
        kept.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept, prefix=".partial-") as scratch:
            for key, name in missing.items():
                Path(scratch, key).write_bytes(sources[name])
            Path(scratch, "paths.json").write_text(json.dumps({key: f"{home}/{name}" for key, name in missing.items()}))
            _run_in_pyodide(_COMPILE, scratch)
            for compiled in Path(scratch).glob("*.pyc"):
                compiled.replace(kept / compiled.name)
    files = {_bytecode_name(name, home): kept / f"{key}.pyc" for name, key in keys.items()}
    return {name: file.read_bytes() for name, file in files.items() if file.exists()}


def files_imported_by(modules: Iterable[str], wheels: Iterable[Path]) -> set[str]:
    """The paths in Pyodide of all that it imports to start, and then to import `modules`."""
    with tempfile.TemporaryDirectory() as scratch:
        for wheel in wheels:
            shutil.copy(wheel, scratch)
        _run_in_pyodide(_IMPORT.format(modules=", ".join(modules), site_packages=SITE_PACKAGES), scratch)
        return set(json.loads(Path(scratch, "paths.json").read_text()))


def _bytecode_name(source_name: str, home: str) -> str:
    if home == STANDARD_LIBRARY:  # Imports from a zip archive look beside the source.
        return f"{source_name}c"
    source, tag = PurePosixPath(source_name), f"cpython-{cache.PYODIDE_PYTHON.replace('.', '')}"
    return str(source.parent / "__pycache__" / f"{source.stem}.{tag}.pyc")


def _run_in_pyodide(code: str, folder: str) -> None:
    script = Path(__file__).with_name("pyodide_in_node.mjs")
    cache.run_tool([_node(), str(script), str(cache.pyodide()), folder, code])


def _node() -> str:
    """Playwright brings a recent one."""
    playwright = importlib.util.find_spec("playwright")
    driver = Path(playwright.origin).with_name("driver") if playwright and playwright.origin else None
    if node := shutil.which("node", path=driver) or shutil.which("node"):
        return node
    raise CommandError('Compiling it takes Node, or the Playwright of `pip install "wgkernels[cli]"`.')
