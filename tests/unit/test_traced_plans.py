"""A plan that was traced for one shape is, wherever its guards hold, the plan that another shape would get afresh."""

import random

import pytest

from tests.support.example_calls import EXAMPLES
from wgkernels.errors import CallError
from wgkernels.gpu.routine import numbers_of
from wgkernels.kernel.varying import Argument, split, with_numbers
from wgkernels.package import load_builtin
from wgkernels.plan import Request, Spec, make_plan
from wgkernels.plan.profiles import PROFILES
from wgkernels.tracing import Specializations, Trace, results_for_examples

SIZES = [0, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 31, 33, 64, 65, 129]


def outcome(package, request, info):
    """What is the same for a whole family, and the numbers."""
    try:
        plan = make_plan(package, request, info)
    except CallError:
        return "refused", ()
    fixed = plan.variant, [(step.wgsl, step.once, [buffer.slot for buffer in step.buffers]) for step in plan.passes]
    return fixed, (numbers_of(plan.passes), tuple(operand[1:] for operand in plan.operands))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.id)
def test_a_traced_plan_serves_other_sizes_as_a_new_one_would(example):
    rng, package, families = random.Random(example.id), load_builtin(example.op_id), {}
    info = rng.choice(list(PROFILES.values()))
    varying = rng.sample(sorted(example.sizes), min(2, len(example.sizes)))
    for _ in range(10):
        try:
            inputs, attrs, outputs = example.call(**{name: rng.choice(SIZES) for name in varying})
        except ValueError:  # The example has no data of these sizes.
            continue
        specs = {name: Spec(array.shape, array.dtype) for name, array in inputs.items()}
        request = Request(specs, attrs, outputs=dict.fromkeys(outputs))
        arguments = [Argument("inputs", *item) for item in specs.items()]
        arguments += [Argument("attrs", *item) for item in attrs.items()]
        form, numbers = split(argument.value for argument in arguments)
        family = families.setdefault(repr(form), Specializations(100))
        got = next(family.matches(numbers), None)
        if got is None:
            trace = Trace()
            fixed, figures = outcome(package, with_numbers(request, arguments, map(trace.input, numbers)), info)
            got = fixed, family.add(fixed, trace, figures)
        fixed, figures = outcome(package, request, info)
        assert got == (fixed, results_for_examples(figures)), request
