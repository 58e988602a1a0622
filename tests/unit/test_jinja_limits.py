"""Each limit refuses what passes it, and leaves room for large real templates."""

import pytest

from tests.unit.jinja_cases import render
from wgkernels.jinja import Expression, JinjaError, LimitError, Template, limits, step_budget


def doubled(start, step, times):
    """Template text that leaves in `ns.v` the result of repeating a step."""
    return (
        f"{{% set ns = namespace(v={start}) %}}{{% for _ in range({times}) %}}{{% set ns.v = {step} %}}{{% endfor %}}"
    )


LONG_TEXT = doubled('"a\\n"', "ns.v ~ ns.v", 15)
WRAPPED = "[" * 30 + "v" + "]" * 30
LOOP = "{% for _ in range(2000) %}"

PAST_A_LIMIT = {
    "source": ("x" * (limits.MAX_SOURCE_LENGTH + 1), "1,000,000 characters"),
    "tokens": ("{{ 1 }}" * 20_000, "50,000 tokens"),
    "brackets": ("{{ " + "(" * 33 + "1" + ")" * 33 + " }}", "brackets are nested"),
    "blocks": ("{% if 1 %}" * 33 + "{% endif %}" * 33, "blocks are nested"),
    "sum": ("{{ " + "n + " * 300 + "1 }}", "operators are nested"),
    "comparisons": ("{{ " + "n == " * 300 + "1 }}", "operators are nested"),
    "signs": ("{{ " + "- " * 1400 + "1 }}", "nested"),
    "chain": ("{{ " + "(" * 20 + "n" + (".a" * 100 + ", 0)") * 20 + " }}", "1,500 tokens"),
    "recursion": ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "macro calls are nested"),
    "deep recursion": ("{% macro f() %}{{ f()" + " + 1" * 150 + " }}{% endmacro %}{{ f() }}", "nested"),
    "branching": ("{% macro f(n) %}{{ f(n - 1) ~ f(n - 1) if n else 0 }}{% endmacro %}{{ f(50) }}", "steps"),
    "loops": (LOOP * 3 + "{% endfor %}" * 3, "steps"),
    "range": ("{{ range(pow(10, 12)) }}", "200,000 items"),
    "small steps": ("{{ range(pow(2, 52), pow(2, 52) + 1, 0.25) }}", "steps"),
    "fill": ("{{ fill(0, pow(10, 300)) }}", "200,000 items"),
    "nested fill": ("{{ fill(fill(fill(0, 1000), 1000), 1000) }}", "steps"),
    "reversedAxes": ("{{ reversedAxes(pow(10, 12)) }}", "200,000 items"),
    "list doubling": (doubled("[1]", "ns.v + ns.v", 60), "200,000 items"),
    "text doubling": (doubled('"a"', "ns.v ~ ns.v", 60), "4,000,000 characters"),
    "output": (LONG_TEXT + LOOP + "{{ ns.v }}{% endfor %}", "4,000,000 characters"),
    "join": (LONG_TEXT + "{{ range(1000)|join(ns.v) }}", "4,000,000 characters"),
    "replace": (LONG_TEXT + '{{ ns.v|replace("a", ns.v) }}', "4,000,000 characters"),
    "indent": (LONG_TEXT + "{{ ns.v|indent(10000) }}", "4,000,000 characters"),
    "wide indent": ("{{ [1]|tojson(indent=pow(10, 12)) }}", "4,000,000 characters"),
    "tojson": ("{{ fill(range(1000), 500)|tojson }}", "steps"),
    "tree doubling": (doubled("[]", "[ns.v, ns.v]", 30), "steps"),
    "searching": (LONG_TEXT + LOOP + '{{ "b" in ns.v }}{% endfor %}', "steps"),
    "sorting": ("{% set v = range(5000) %}" + LOOP + "{{ v|sort|first }}{% endfor %}", "steps"),
    "linked arguments": ("{% macro f(v) %}{{ f([v]) }}{% endmacro %}{{ f(0) }}", "values are nested"),
    "linked defaults": (f"{{% macro f(v={WRAPPED}, w=[[[v]]]) %}}{{% endmacro %}}{{{{ f() }}}}", "values are nested"),
    "linked loops": (f"{{% for v in {WRAPPED} %}}" * 2 + "{% endfor %}" * 2, "values are nested"),
    "linked list": (doubled("[]", "[ns.v]", 40), "values are nested"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_template_past_a_limit_is_refused(name):
    source, message = PAST_A_LIMIT[name]
    with pytest.raises(LimitError, match=rf"^main\.jinja:1: .*{message}"):
        render(source)


@pytest.mark.parametrize(
    "copies, levels, text, message",
    [(1, 40, "", "includes are nested"), (2, 20, "", "1,000 includes"), (2, 5, "x" * 100_000, "1,000,000 characters")],
    ids=["depth", "count", "length"],
)
def test_includes_past_a_limit_are_refused(copies, levels, text, message):
    files = {str(level): f'{{% include "{level + 1}" %}}' * copies for level in range(levels)}
    with pytest.raises(LimitError, match=message):
        Template("0", {**files, str(levels): text}).render({})


@pytest.mark.parametrize("text, message", [("[v, v]", "steps"), ("[v]", "values are nested")])
def test_results_fed_back_cannot_grow_for_ever(text, message):
    expression, scope = Expression(text), {"v": 0}
    with pytest.raises(LimitError, match=message), step_budget():
        for _ in range(100):
            scope["v"] = expression.evaluate(scope)


@pytest.mark.parametrize(
    "source",
    [
        "{% set ns = namespace() %}{% set ns.next = [namespace()] %}",
        '{% set link = {"next": link}.get %}',
        "{% macro f() %}{% set link = caller %}{% endmacro %}{% call f() %}{% endcall %}",
    ],
)
def test_values_cannot_be_linked_out_of_sight_of_the_nesting_limit(source):
    with pytest.raises(JinjaError, match="stored"):
        render(source)


def test_expression_past_the_source_limit_is_refused():
    with pytest.raises(LimitError, match="1,000,000 characters"):
        Expression("1" * (limits.MAX_SOURCE_LENGTH + 1)).evaluate({})


def test_one_budget_is_shared_inside_step_budget_only():
    template = Template("t", {"t": "{{ range(100000)[-1] }}"})
    with pytest.raises(LimitError, match="steps"), step_budget():
        for _ in range(40):
            with step_budget():
                template.render({})
    assert [template.render({}) for _ in range(40)] == ["99999"] * 40


def test_large_real_work_is_within_the_limits():
    line = "{% macro line(i) %}let a{{ i }} = b[{{ i * 4 + i % 3 }}u + {{ min(i, 7) }}u];\n{% endmacro %}"
    lines = render(line + "{% for i in range(10000) %}{{ line(i) }}{% endfor %}").splitlines()
    assert (len(lines), lines[-1]) == (10000, "let a9999 = b[39996u + 7u];")
    assert len(Expression(str([[-n, n] for n in range(2000)])).evaluate({})) == 2000
    assert Expression("(" * 32 + " + ".join(["n"] * 190) + ")" * 32).evaluate({"n": 1}) == 190
