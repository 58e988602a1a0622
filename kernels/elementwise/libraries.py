"""The plain WGSL files that hold the functions of formulas, for those who have no template engine at hand."""

import re
from pathlib import Path


def _included_by(template: str) -> list[str]:
    return re.findall(r'{% include "(.+)" %}', Path(__file__).with_name(template).read_text(encoding="utf-8"))


LIBRARIES = {
    "f32": _included_by("library-f32.wgsl.jinja"),
    "vec2u": _included_by("library-int64.wgsl.jinja"),
    **dict.fromkeys(["i32", "u32", "bool"], _included_by("library-int32.wgsl.jinja")),
}
"""By the WGSL type of `Value`. Blank lines part the functions, and each comes after those that it calls."""
