"""Expressions and templates, with the semantics of @huggingface/jinja 0.5.10.

Jinja2 parses them, and its tree is compiled to closures over plain data, so that none can reach a Python object.
"""

from wgkernels.jinja.errors import JinjaError, LimitError, RaisedError
from wgkernels.jinja.expression import Expression
from wgkernels.jinja.functions import FUNCTION_NAMES
from wgkernels.jinja.limits import step_budget
from wgkernels.jinja.template import Template
from wgkernels.jinja.values import UNDEFINED, Value, describe, normalize

__all__ = [
    "FUNCTION_NAMES",
    "UNDEFINED",
    "Expression",
    "JinjaError",
    "LimitError",
    "RaisedError",
    "Template",
    "Value",
    "describe",
    "normalize",
    "step_budget",
]
