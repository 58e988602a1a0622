"""Packages that are small to write and would take hours or gigabytes to plan."""

from tests.support.toys import EACH, each, manifest, variant


def _repeated(*passes, count=20_000):
    return {"repeat": {"count": count}, "passes": list(passes)}


def _looping(step, count=20_000, **keys):
    return manifest(variant("only", _repeated(step, count=count)), **keys)


def _numbers(count):
    return {f"d{index}": index for index in range(count)}


def _fields(count):
    return [{"name": f"f{index}", "type": "u32", "default": 0} for index in range(count)]


def _uniforms(count):
    return [{"name": f"u{index}", "structName": f"U{index}", "struct": _fields(256)} for index in range(count)]


def _variants(count, **keys):
    return [variant(f"v{index}", **keys) for index in range(count)]


# Each gives a manifest and its one template.
HOSTILE = {
    "nested repeats": lambda: (_looping(_repeated(_repeated(each("")))), EACH),
    "nested empty repeats": lambda: (_looping(_repeated(_repeated(each(""), count=0))), EACH),
    "many passes": lambda: (_looping(each(""), count=29_000), EACH),
    "a slow template in each pass": lambda: (
        _looping(each("")),
        "{% for n in range(1000) %}{{ n * repeat.index }}{% endfor %}",
    ),
    "passes times derives": lambda: (_looping(each("", derive=_numbers(1_000))), EACH),
    "a large scope in each pass": lambda: (_looping(each(""), derive=_numbers(1_000)), EACH),
    "a large constant in each pass": lambda: (_looping(each("", derive={"list": [0] * 20_000})), EACH),
    "a large value in each cache key": lambda: (_looping(each(""), derive={"big": "fill(1, 150000)"}), "{{ big[0] }}"),
    "many names in each cache key": lambda: (_looping(each("")), "".join(f"{{{{ n{n} }}}}" for n in range(5_000))),
    "a large text for each pass": lambda: (_looping(each("")), "{{ repeat.index }}" + "1 " * 400_000),
    "large uniforms in each pass": lambda: (_looping(each("", ["y", *_uniforms(11)])), EACH),
    "derives that hold all before": lambda: (manifest(derive={f"d{n}": "derive" for n in range(1_000)}), EACH),
    "derives that double": lambda: (
        manifest(derive={"d0": [1]} | {f"d{n + 1}": [f"d{n}", f"d{n}"] for n in range(30)}),
        EACH,
    ),
    "variants times clauses": lambda: (manifest(*_variants(1_000, when=["false"]), when=["true"] * 20_000), EACH),
    "reasons through a chain of derives": lambda: (
        manifest(
            *_variants(1_000, when=["d1000"]), derive={"d0": False} | {f"d{n + 1}": f"d{n}" for n in range(1_000)}
        ),
        EACH,
    ),
}
