"""Seeded random expressions and templates, mostly well typed so that most of them give text."""

CONTEXT = {
    "n": 6,
    "zero": 0,
    "x": -2.5,
    "big": 2**53 - 1,
    "tiny": 1.25e-7,
    "s": " Ab,c d ",
    "shape": [2, 1, 3],
    "mixed": [1, "1", None, 2.5, True, [3, [4.5]], {"k": None}],
    "o": {"k": 1, "b": "B", "list": [5, 6]},
    "flag": False,
    "nothing": None,
}

# Each kind's leaves, then its forms. In a form, a capital letter after $ stands for another of that kind:
# Integer, Number, Boolean, String, List, Vector (a shape), Object, Anything, and Template text.
LEAVES = {
    "I": ["0", "1", "2", "3", "-1", "-2", "7"],
    "N": ["n", "zero", "x", "big", "tiny", "0", "1", "2", "-3", "17", "0.1", "2.0", "-0.5", "4294967296", "i", "j"],
    "B": ["true", "False", "flag"],
    "S": ["s", '""', '"1"', "'k'", '"a"', '" 2.50 "', '"0x1f"', '"1e3"', '"a\\n\\nb"', '"é-x"', '"%}"'],
    "L": ["shape", "mixed", "[]", "[1]", "(2, 1)", '["b", "A", "a"]'],
    "V": ["shape", "[]", "[3]", "[4, 1]", "[3, 2]", "[2, 0, 1]"],
    "O": ["o", "{}"],
    "A": ["u", "none", "nothing", "u.x", "loop"],
    "T": ["a", " b ", "\n", "  ", "\t\n ", "}\n", "-}\n", "\r\n", "{# note #}", "{#- note -#}", "{{ i }}", "{{ ns }}"],
}
FORMS = {
    "I": ["$I", "$L|length", "$S.length"],
    "N": [
        *(f"$N {symbol} $N" for symbol in ["+", "-", "*", "/", "//", "%"] * 3),
        *(f"{name}($N)" for name in ["ceil", "floor", "log2ceil", "pow2ceil"]),
        *(f"{name}($N, $N)" for name in ["min", "max", "ceilDiv"]),
        *(f"{name}($V, $I)" for name in ["dim", "outer", "inner", "rows"]),
        *(f"($A)|{name}" for name in ["int", "float", "int(7)", "float()"]),
        # Exact powers only: JavaScript leaves the last digit of the others, such as 7 ** -2, to each engine.
        *["2 ** $I", "$I ** 3", "pow(-2, $I)", "pow(0, $I)"],
        *["($N)", "-$N", "+$N", "$N|abs", "numel($V)", "($N if $A else $N)", "$I"],
    ],
    "B": [
        *(f"$N {symbol} $N" for symbol in ["<", "<=", ">", ">=", "=="]),
        *(f"$A {symbol} $A" for symbol in ["==", "!=", "and", "or"] * 3),
        *(f"$A is {name}" for name in ["defined", "not none", "number", "integer", "iterable", "sequence", "mapping"]),
        *(f"$A is {name}" for name in ["string", "boolean", "true", "false", "lower", "upper", "callable"]),
        *[
            "$N is odd",
            "$N is even",
            "not $A",
            "$A in $L",
            "$S not in $S",
            "$S in $O",
            "$S.endswith($S)",
            "has($O, $S)",
        ],
        *["sameShape($V, $V)", "broadcastable($V, $V)", "hasAxis($V, $I, 3)", "isUniqueIntList($V, -3, 3, $I)"],
    ],
    "S": [
        *(f"$S|{name}" for name in ["upper", "lower", "title", "capitalize", "trim", "indent", "indent(1, $B, $B)"]),
        *["$A ~ $A", "($S + $A)", "($A)|string", "($A)|tojson", "$L|join($S)", "$S|join('-')", "$S[$I:$I]", "$S[$I]"],
        *["$S.replace($S, $S)", "$S|replace($S, $S, $I)", "$S.lstrip()", "($A)|tojson(indent=2, sort_keys=true)"],
    ],
    "L": [
        *(f"$L|{name}" for name in ["reverse", "sort", "sort(true, $B)", "unique", "list"]),
        *["[$A, $A]", "($L + $L)", "$L[$I:$I:$I]", "$L[::$I]", "$L[:$I]", "$S.split()", "$S.split($S, $I)", "$V"],
        *["$S.split(none, $I)", "$O.items()", "$O.keys()", "$O|dictsort", "range($I, $I, $I)", "range($I / 2)"],
    ],
    "V": [
        *["prefix($V, $I)", "suffix($V, $I)", "fill(2, $I)", "reversedAxes($I)", "moveAxis($V, $I, $I)"],
        *["permuteShape($V, [2, 0, 1])", "broadcastShape($V, $V)", "matmulShape($V, $V)"],
    ],
    "O": ['{"k": $A, "B": $A}', "{$S: $N}"],
    "A": [
        *["$N", "$B", "$S", "$L", "$O"] * 3,
        *["$L[$I]", "$L|last", "$O[$S]", "$O.get($S, $A)", "$A|default($A, $B)", "($A if $A)", "pick([[$B, $N]], $S)"],
    ],
    "T": [
        *["$T$T", "$T$T$T", "{{ $A }}", " {{- $N -}} ", "{{ m($I) }}", "{{ loop.index }}"] * 2,
        *["{% set i = $N %}", "  {% set j %}$T{% endset %}\n{{ j }}", "{% set ns.k = $A %}"],
        "{% if $A %}$T{% elif $B -%}$T{%- else %}$T{% endif %}",
        "\n  {% for i in $L %}\n$T  {% else %}$T{% endfor %}\n",
        "{% for j in shape if $B %}$T{% if $B %}{% continue %}{% endif %}$T{% else %}$T{% endfor %}",
        "{% for i in shape %}$T{% if i == $I %}{% break %}{% endif %}{% else %}$T{% endfor %}",
        "{% call(i) twice() %}$T{% endcall %}",
        "{% filter upper %}$T{% endfilter %}",
    ],
}
PRELUDE = """{% set i = 1 %}{% set j = 5 %}{% set ns = namespace() %}
{% macro m(a, b=i) %}{% set j = j ~ a %}[{{ b }}{{ j }}{{ loop.first }}]{% endmacro %}
{% macro twice() %}{% set j = 9 %}{{ caller(1) }}|{{ caller(2) }}{% endmacro %}
"""


def generate(random, kind, depth):
    if depth == 0 or random.random() < 0.1:
        return random.choice(LEAVES[kind])
    first, *rest = random.choice(FORMS[kind]).split("$")
    if kind == "A" and not first and len(rest[0]) == 1:
        return generate(random, rest[0], depth)
    return first + "".join(generate(random, part[0], random.randrange(depth)) + part[1:] for part in rest)


def expression(random):
    return "{% set i = 1 %}{% set j = 5 %}{{ " + generate(random, "A", random.randint(1, 5)) + " }}"


def template(random):
    return PRELUDE + "".join(generate(random, "T", 4) for _ in range(3))
