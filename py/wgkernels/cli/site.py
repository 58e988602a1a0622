"""The demo as static files: the page, the examples, the editor, a tokenizer, and a Pyodide that finds wgkernels."""

import hashlib
import json
from collections.abc import Mapping

from wgkernels import resources
from wgkernels.cli import archives, cache, distribution

PYODIDE_PACKAGES = f"https://cdn.jsdelivr.net/pyodide/v{cache.PYODIDE_VERSION}/full/"

_PYODIDE_LOCK = "pyodide-lock.json"
_PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm")
_DEPENDENCIES = {"wgkernels": ["jinja2", "numpy"], "jinja2": ["markupsafe"]}


def site_files(package_url: str = PYODIDE_PACKAGES) -> dict[str, bytes]:
    """Each file's bytes, by its path in the site. `package_url` is the folder of Pyodide's other packages."""
    pyodide, editor = cache.pyodide(), cache.codemirror()
    supplied = distribution.archive_files()
    wheels = {name: data for name, data in supplied.items() if name.endswith(".whl")}

    sources = {path.name: path for path in resources.WEB.iterdir() if path.name != "runner"}
    sources |= {f"pyodide/{name}": pyodide / name for name in (*_PYODIDE_FILES, _PYODIDE_LOCK)}
    sources |= {f"codemirror/{path.name}": path for path in editor.iterdir() if path.suffix != ".html"}
    sources["tokenizers"] = cache.tokenizers()
    files = {path: data for path, data in archives.read_trees(sources).items() if not path.endswith("/")}
    files |= {f"pyodide/{name}": data for name, data in supplied.items()}
    files[f"pyodide/{_PYODIDE_LOCK}"] = _lock_file(files[f"pyodide/{_PYODIDE_LOCK}"], wheels, package_url)
    return files


def _lock_file(original: bytes, wheels: Mapping[str, bytes], package_url: str) -> bytes:
    """The wheels lie beside it. Pyodide would look there for its other packages too, so those get whole URLs."""
    lock = json.loads(original)
    packages = lock["packages"]
    for package in packages.values():
        package["file_name"] = f"{package_url.rstrip('/')}/{package['file_name']}"
    for file_name, data in wheels.items():
        name, version, *_ = file_name.split("-")
        packages[name] = {
            "name": name,
            "version": version,
            "file_name": file_name,
            "sha256": hashlib.sha256(data).hexdigest(),
            "depends": _DEPENDENCIES.get(name, []),
            "imports": [name],
            "install_dir": "site",
            "package_type": "package",
            "unvendored_tests": False,
        }
    return json.dumps(lock).encode()
