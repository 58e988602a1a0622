"""Jinja2's parser, without the rest of Jinja2.

Pyodide has no bytecode to load, so `import jinja2` compiles 12,000 lines, of which the parser needs a third. With
Jinja2's folder as its path, this module is a package that holds the same files and skips their `__init__`.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

__all__ = ["Parser", "nodes"]

if TYPE_CHECKING:
    from jinja2 import nodes
    from jinja2.parser import Parser
else:
    if (_spec := find_spec("jinja2")) is None:
        raise ModuleNotFoundError('wgkernels needs Jinja2: `await micropip.install("jinja2")`.', name="jinja2")
    __path__ = _spec.submodule_search_locations
    from wgkernels.jinja.syntax import nodes
    from wgkernels.jinja.syntax.parser import Parser
