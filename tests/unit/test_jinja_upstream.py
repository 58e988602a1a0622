"""Our engine beside @huggingface/jinja. One may raise where the other does not, but their text never differs."""

from random import Random

import pytest

from tests.unit import jinja_cases, jinja_random
from tests.unit.upstream_jinja import Failure, render_upstream
from wgkernels.jinja import JinjaError


@pytest.fixture(scope="module")
def upstream():
    random = Random(0)
    groups = {
        "table": [(source, jinja_cases.CONTEXT) for source, _ in jinja_cases.CASES],
        "expressions": [(jinja_random.expression(random), jinja_random.CONTEXT) for _ in range(2000)],
        "templates": [(jinja_random.template(random), jinja_random.CONTEXT) for _ in range(300)],
    }
    results = iter(render_upstream(job for jobs in groups.values() for job in jobs))
    return {name: [(*job, next(results)) for job in jobs] for name, jobs in groups.items()}


def ours(source, context):
    try:
        return jinja_cases.render(source, context)
    except JinjaError as error:
        return Failure(str(error))


def test_the_table_holds_what_upstream_gives(upstream):
    given = [(source, None if isinstance(result, Failure) else result) for source, _, result in upstream["table"]]
    assert given == jinja_cases.CASES


@pytest.mark.parametrize("group", ["expressions", "templates"])
def test_random_sources_never_give_different_text(upstream, group):
    results = [(source, ours(source, context), theirs) for source, context, theirs in upstream[group]]
    both_rendered = [result for result in results if type(result[1]) is type(result[2]) is str]
    one_failed = [result for result in results if type(result[1]) is not type(result[2])]
    assert [(source, mine, theirs) for source, mine, theirs in both_rendered if mine != theirs] == []
    assert len(both_rendered) > 0.5 * len(results)
    assert len(one_failed) < 0.05 * len(results), one_failed[:10]
