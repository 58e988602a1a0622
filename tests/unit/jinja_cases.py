"""Templates with the text that @huggingface/jinja 0.5.10 gives for them, or None where it raises."""

import math

from wgkernels.jinja import Template, normalize

# `u` is undefined.
CONTEXT = {
    "whole": 4.0,
    "tiny": [1e-5, 1e-7, 1.5e-6],
    "huge": [1e16, 1e21, 3.4028234663852886e38],
    "nan": math.nan,
    "v": [10, 20, 30],
    "o": {"items": 7, "b": 2},
    "records": [{"n": 2, "kind": "b"}, {"n": 1, "kind": "a"}, {"kind": "B"}],
    "device": {"features": frozenset(["shader-f16", "subgroups"])},
}


def render(source, context=CONTEXT):
    return Template("main.jinja", {"main.jinja": source}).render(normalize(context))


UNLIKE_JINJA2 = [
    ('{{ true }} {{ true|string }} {{ "a" ~ true }}', "true true atrue"),
    ("{{ none }}", ""),
    ("{{ whole }}", "4"),
    ('{{ "a" ~ (6/2) }} {{ [2.0]|join }}', "a3 2"),
    ("{{ tiny[0] }} {{ tiny[1] }} {{ tiny[2] }}", "0.00001 1e-7 0.0000015"),
    ("{{ huge[0] }} {{ huge[1] }} {{ huge[2] }}", "10000000000000000 1e+21 3.4028234663852886e+38"),
    ('{{ [1, "a", none] }} {{ o }}', '[1, "a", null] {"items": 7, "b": 2}'),
    ('{{ "a" ~ [1, 2] }}', "a1,2"),
    ("{{ -7 % 3 }}", "-1"),
    ("{{ 1/0 }} {{ 5//0 }} {{ 0/0 }} {{ 5%0 }}", "Infinity Infinity NaN NaN"),
    ("{{ 1 / (0 * -1) }} {{ -0|float }}", "-Infinity -0.0"),
    ("{{ 9007199254740992 + 1 }} {{ 9007199254740993 }}", "9007199254740992 9007199254740992"),
    ("{{ 2 ** 64 }}", "18446744073709552000"),
    ("{{ -1.5|int }} {{ 1.5|int(0) }}", "-2 1.5"),
    ('{{ "a" + 1 }}', "a1"),
    ("{{ 1 + 2 ~ 3 }}", "33"),
    ("{{ [1, 2] == [1, 2] }} {{ v == v }}", "false true"),
    ('{{ 1 == "1" }} {{ 0 == "" }} {{ [1] == 1 }} {{ u == none }}', "true true true true"),
    ("{{ 3 > 2 == true }}", "true"),
    ("{{ true in [1] }} {{ true is number }}", "false false"),
    ("{{ not [] }} {{ not {} }}{% if [] %}taken{% endif %}", "false false"),
    ("{{ 1 if nan else 2 }}", "2"),
    ("{{ u.x is defined }} {{ u.x.y is defined }}", "false false"),
    ('{{ v.length }} {{ "text".length }} {{ "\U0001f600".length }}', "3 4 2"),
    ("{{ o.items }} {{ o.copy is defined }}", "7 false"),
    ("{{ range(3) }} {{ v|reverse }}", "[0, 1, 2] [30, 20, 10]"),
    ("{{ range(6/2) }} {{ range(2.5) }}", "[0, 1, 2] [0, 1, 2]"),
    ('{{ "<"|tojson }}', '"<"'),
    ("{% set n = 0 %}{% for i in v %}{% set n = n + 1 %}{{ n }}{% endfor %}{{ n }}", "1230"),
    ("{% macro show() %}{{ i }}{% endmacro %}{% for i in v %}{{ show() }}{% endfor %}", "102030"),
    ("{% macro show() %}{{ loop.index }}{% endmacro %}{% for i in v %}{{ show() }}{% endfor %}", "123"),
    ("{% for i in v %}{{ i }}{% if i == 20 %}{% break %}{% endif %}{% endfor %}", "10"),
    ("{% for i in v %}{{ i }}{% if i == 20 %}{% continue %}{% endif %}{% endfor %}", "1030"),
    ('a %}\nb {{ "%}\nc" }}', "a %}b %}c"),
    ("{{ v[:-1:-1] }}", "[30, 20, 10]"),
]

REFUSED = [
    (source, None)
    for source in [
        "{{ true + 1 }}",
        "{{ 1 < 2 < 3 }}",
        '{{ "a" < "b" }}',
        '{{ "a" * 2 }}',
        '{{ "%s" % 2 }}',
        "{{ v * 2 }}",
        '{{ "a" ~ none }}',
        '{{ "a" ~ u }}',
        "{{ u|length }}",
        "{% for x in u %}{% endfor %}",
        '{% for x in "ab" %}{% endfor %}',
        "{{ v[2/2] }}",
        "{{ 1e3 }}",
        "{{ 0x10 }}",
        "{{ 1_000 }}",
        '{{ "\\x41" }}',
        "{{ 4 is divisibleby(2) }}",
        "{{ 4 is eq 4 }}",
        "{% raw %}{% endraw %}",
        "{{ dict() }}",
        "{{ v.append(1) }}",
        "{{ u|default }}",
        "{{ 1.5|round }}",
        "{{ v|sum }}",
        "{{ v|max }}",
        "{{ u > 0 }}",
        "{{ u + 1 }}",
        "{% set o.b = 1 %}",
        "{% break %}",
        "{% macro f(a) %}{% endmacro %}{{ f(1, 2) }}",
        "{% macro f(a) %}{% endmacro %}{{ f(1, a=2) }}",
    ]
]

LIKE_JINJA2 = [
    ("{{ 8 / 2 }} {{ 7 // 2 }} {{ -7 // 2 }} {{ 7.0 // 2 }} {{ 2 ** -1 }}", "4.0 3 -4 3.0 0.5"),
    ('{{ 0 and u.f() }} {{ 5 or u.f() }} {{ "" or "b" }}', "0 5 b"),
    ("{{ v[-1] }} {{ v[3] is defined }} {{ v.1 }} {{ v[1:] }} {{ u == 0 }}", "30 false 20 [20, 30] false"),
    ("{{ u }}{% if u %}taken{% endif %}{{ 1 if u }}", ""),
    ("  {% if 1 %}\n  a\n  {# note #}\n  {% endif %}\nb\n\n", "  a\nb\n"),
    ("a \n{%- if 1 -%}\n b {{- 1 -}} c {#- note -#} d{% endif %}", "ab1cd"),
    ("{% if 0 %}a{% elif 1 %}b{% else %}c{% endif %}{% for x in [] %}{% else %}none{% endfor %}", "bnone"),
    ("{% for x in v if x > 10 %}{{ loop.index }}/{{ loop.length }}{{ ',' if not loop.last }}{% endfor %}", "1/2,2/2"),
    ("{% for x in v %}{{ loop.previtem }}<{{ loop.revindex0 }}>{% endfor %}", "<2>10<1>20<0>"),
    (
        "{% for k, n in o|dictsort %}{{ k }}={{ n }} {% endfor %}{% for k in o %}{{ k }}{% endfor %}",
        "b=2 items=7 itemsb",
    ),
    ("{% set ns = namespace(n=0) %}{% for x in v %}{% set ns.n = ns.n + x %}{% endfor %}{{ ns.n }}", "60"),
    ("{% set a, b = 1, 2 %}{% set c %}{{ a }}+{{ b }}{% endset %}{{ c }}", "1+2"),
    ("{% macro f(a, b=a + 1) %}{{ a }}{{ b }} {% endmacro %}{{ f(1) }}{{ f(b=5, a=2) }}{{ f(*[3, 4]) }}", "12 25 34 "),
    ("{% macro f() %}{{ varargs }}{{ kwargs }}{% endmacro %}{{ f(1, k=2) }}", '[1]{"k": 2}'),
    ("{% macro f(n) %}{{ n }}{{ f(n - 1) if n }}{% endmacro %}{{ f(3) }}", "3210"),
    ("{% macro f() %}<{{ caller(2) }}>{% endmacro %}{% call(n) f() %}{{ n * 2 }}{% endcall %}", "<4>"),
    ("{% filter indent(2, true) %}a\n\nb{% endfilter %}", "  a\n\n  b"),
    ("{% set inner = 3 %}{% macro min() %}mine{% endmacro %}{{ inner }}{{ min() }}", "3mine"),
    ('{{ {"a": {"b": 1}}.a.b }}', "1"),
    (
        '{{ " a b ".split() }} {{ "a,b,c".split(",", 1) }} {{ "aaa".replace("a", "b", 2) }}',
        '["a", "b"] ["a", "b,c"] bba',
    ),
    ('{{ "ab cd"|title }} {{ " a "|trim|upper }} {{ "ab".startswith(["x", "a"]) }}', "Ab Cd A true"),
    ('{{ "12px"|int }} {{ "x"|float(1.5) }} {{ u|default(3) }} {{ 0|default(3, true) }}', "12 1.5 3 3"),
    ('{{ records|sort(attribute="kind")|map(attribute="n", default=0)|join("-") }}', "1-2-0"),
    (
        '{{ records|selectattr("kind", "eq", "a")|first }} {{ records|rejectattr("n")|length }}',
        '{"n": 1, "kind": "a"} 1',
    ),
    ('{{ {"b": [1], "a": 2}|tojson(indent=1, sort_keys=true) }}', '{\n "a": 2,\n "b": [\n  1\n ]\n}'),
    ('{{ device.features.has("subgroups") }} {{ device.features.size }} {{ f16Ok("f16") }}', "true 2 true"),
]

CASES = UNLIKE_JINJA2 + REFUSED + LIKE_JINJA2
