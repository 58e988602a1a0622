"""Jinja2's parser, without the rest of Jinja2.

Pyodide has no bytecode to load, so `import jinja2` compiles 12,000 lines, of which the parser needs a fifth. With
Jinja2's folder as its path, this module is a package that holds the same files and skips their `__init__`.
"""

import sys
from importlib.util import find_spec
from types import SimpleNamespace
from typing import TYPE_CHECKING

from wgkernels.jinja import tokens

__all__ = ["Parser", "nodes"]

if TYPE_CHECKING:
    from jinja2 import nodes
    from jinja2.parser import Parser
else:
    if (_spec := find_spec("jinja2")) is None:
        raise ModuleNotFoundError('wgkernels needs Jinja2: `await micropip.install("jinja2")`.', name="jinja2")
    __path__ = _spec.submodule_search_locations
    # The parser asks the lexer only to describe tokens. The nodes need the utilities only to fold constants.
    _STAND_INS = {f"{__name__}.lexer": tokens, f"{__name__}.utils": SimpleNamespace(_PassArg=None)}
    sys.modules.update(_STAND_INS)
    try:
        from wgkernels.jinja.syntax.parser import Parser
    except ImportError:  # Another release of Jinja2 may ask more of them.
        for _name in _STAND_INS:
            del sys.modules[_name]
        from wgkernels.jinja.syntax.parser import Parser
    from wgkernels.jinja.syntax import nodes
