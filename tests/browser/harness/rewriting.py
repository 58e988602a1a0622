"""Gives test modules in Pyodide the asserts of pytest, which show the values that they compared."""

import ast
import sys
from importlib.machinery import PathFinder, SourceFileLoader

from _pytest.assertion.rewrite import rewrite_asserts


class _Loader(SourceFileLoader):
    def source_to_code(self, data, path, *args, **options):
        tree = ast.parse(data, path)
        rewrite_asserts(tree, data, path)
        return compile(tree, path, "exec", dont_inherit=True)


class _Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        spec = PathFinder.find_spec(name, path) if name.startswith("tests.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


def install():
    sys.meta_path.insert(0, _Finder)
