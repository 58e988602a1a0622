"""Templates: their text, their includes, and where they say a fault lies."""

import copy
import re
from contextlib import suppress
from random import Random

import pytest

from tests.unit import jinja_random
from tests.unit.jinja_cases import CASES, render
from wgkernels.jinja import JinjaError, RaisedError, Template, normalize


@pytest.mark.parametrize("source, want", CASES)
def test_text(source, want):
    if want is None:
        with pytest.raises(JinjaError, match=r"^main\.jinja:1: "):
            render(source)
    else:
        assert render(source) == want


def test_includes_are_pasted_before_parsing():
    files = {
        "main": "{% include \"lib/open\" %}{{ n }}{%include './lib/close'%}",
        "lib/open": '{% include "./set" %}{% include "../top" %}{% include "top" %}{% if true %}',
        "lib/set": "{% set n = 2 %}",
        "lib/close": "{% endif %}",
        "top": "t",
        "unused": "{{",
    }
    template = Template("main", files)
    assert template.files == ("main", "lib/open", "lib/set", "top", "lib/close")
    assert template.render({}) == "tt2"


def test_files_are_found_without_parsing():
    assert Template("a", {"a": '{{ {% include "b" %}', "b": ""}).files == ("a", "b")


LIBRARY = "{# A comment\n   of two lines. #}\n  {% macro half(n) %}\n  {{ n // 2 }}\n  {% endmacro %}\n"


@pytest.mark.parametrize(
    "source, message",
    [
        ('\n{% include "gone" %}', 'main:2: the package has no file "gone"'),
        ('{% include "../lib" %}', 'main:1: the include "../lib" leaves the package'),
        ('{% include "/lib" %}', 'main:1: the include "/lib" leaves the package'),
        ('{% include "back" %}', "back:2: includes form a cycle: main -> back -> main"),
        ('{%- include "lib" %}', "main:1: an include must be written"),
        ('{% include "lib" ignore missing %}', "main:1: an include must be written"),
        ('{% include "lib" %}\n{{ half("x") }}', 'lib:4: cannot compute "x" // 2'),
        ('{% include "lib" %}\n\n{{ halve(2) }}', "main:3: halve is undefined, not a function"),
        ('{% include "lib" %}{{ 1 + }}', "main:1: unexpected"),
        ("{% if 0 %}\n  {% elif u > 1 %}\n{% endif %}", "main:2: cannot compute undefined > 1"),
        ("{% if 1 %}\n{% for x in [] %}\n{% endif %}", "main:3: unexpected tag 'endif', expected 'endfor'"),
        ("a\n{% if 1 %}\nb\n", "main:3: unexpected end of template, expected 'endif'"),
        ("a\n{{ 1", "main:2: the tag is never closed by }}"),
        ("a\n{% if 1 }}{% endif %}", "main:2: the tag is never closed by %}"),
        ("{%}", "main:1: the tag is never closed by %}"),
        ("\n{% else %}", "main:2: unexpected tag 'else'"),
        ("{% if 1 %}{% else %}\n{% elif 1 %}{% endif %}", "main:2: unexpected tag 'elif'"),
        ("{% if 1 %}\n{% else if 1 %}{% endif %}", "main:2: nothing can follow 'else'"),
        ("{% for x in [] 1 %}{% endfor %}", "main:1: unexpected 'integer'"),
        ("{% set a = [\n1,\n2 3] %}", "main:3: expected ','"),
        ("\n{% with a %}", "main:2: unknown tag 'with'"),
        ("a\r\n{# open\r\nb", "main:2: the comment is never closed"),
        ("\n{{ u|default }}", "main:2: there is no filter default; write default()"),
        ("\n\n{% continue %}", "main:3: continue is outside any loop"),
    ],
)
def test_fault_has_its_file_and_line(source, message):
    template = Template("main", {"main": source, "lib": LIBRARY, "back": '\n{% include "main" %}'})
    with pytest.raises(JinjaError, match="^" + re.escape(message)):
        template.render({})


def test_raise_exception():
    with pytest.raises(RaisedError, match=r"^main\.jinja:2: no tile of 3$"):
        render('\n{{ raise_exception("no tile of " ~ 3) }}')


def test_names_cover_all_that_is_read():
    source = "{% macro f(p=a) %}{{ b.c[d] }}{% endmacro %}{% set e = e + 1 %}{{ range(min(g, 2)) if f16Ok(h) }}"
    assert Template("t", {"t": source}).names - {"macro", "f", "endmacro", "set", "if"} == {*"abdegh", "device"}


@pytest.mark.parametrize("source", ["{% if 0 %}\n{{ 1 + }}{% endif %}", "{% macro f() %}\n{% raw %}{% endmacro %}"])
def test_only_a_check_parses_what_is_not_rendered(source):
    template = Template("t", {"t": source})
    assert template.render({}) == ""
    with pytest.raises(JinjaError, match=r"^t:2: "):
        template.check()


def test_rendering_leaves_the_scope_alone():
    scope = {"n": 1, "o": {"k": [2, 1]}}
    before = copy.deepcopy(scope)
    source = "{% set n = n + 1 %}{% set ns = namespace(o) %}{% set ns.k = ns.k|sort + [n] %}{{ ns.k }}"
    template = Template("t", {"t": source})
    assert [template.render(scope), template.render(scope)] == ["[1, 2, 2]"] * 2
    assert scope == before


def test_a_damaged_template_renders_or_raises_our_error():
    random = Random(0)
    scope = normalize(jinja_random.CONTEXT)
    for _ in range(1000):
        words = re.findall(r"\w+|\W", jinja_random.template(random) + jinja_random.expression(random))
        words[random.randrange(len(words))] = random.choice(words)
        with suppress(JinjaError):
            assert isinstance(Template("t", {"t": "".join(words)}).render(scope), str)
