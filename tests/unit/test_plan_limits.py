"""No package can hang planning."""

import pytest

from tests.support import toys
from tests.support.hostile import HOSTILE
from tests.support.toys import each, f32, manifest, variant
from wgkernels import PackageError
from wgkernels.plan import Request, explain


def explained(document, template):
    return explain(toys.package(document, {"each.wgsl.jinja": template}), Request({"x": f32(3)}), toys.PLAIN_DEVICE)


@pytest.mark.parametrize("name", HOSTILE)
def test_a_package_that_asks_for_endless_work_runs_out_of_steps(name):
    with pytest.raises(PackageError, match="passes the limit of 3,000,000 steps"):
        explained(*HOSTILE[name]())


def test_ten_thousand_passes_are_within_the_limit():
    step = each("", fields=[{"name": "time", "type": "u32", "value": "repeat.index"}])
    document = manifest(variant("only", {"repeat": {"count": 10_000}, "passes": [step]}))
    assert len(explained(document, toys.EACH).passes) == 10_000
