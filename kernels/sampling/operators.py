from __future__ import annotations

from kernels.compose import (
    FLOATS,
    Check,
    Form,
    Operator,
    Pass,
    Port,
    Uniform,
    Variant,
    f32,
    fault_log,
    flag,
    forms,
    integer,
    read,
    real,
    threads,
    u32,
    workgroups,
    write,
)
from kernels.sampling.distributions import DISTRIBUTIONS, SEED
from kernels.sampling.seeds import SAME_NUMBERS, SEED_CHECKS, SEED_FIELDS
from kernels.sampling.tokens import NEXT_TOKEN

_THREADS = 256


def _dropout_variant(form: Form) -> Variant:
    fields = [*SEED_FIELDS, *u32(total="numel(shapes.data)"), *f32(ratio="dropped", scale="1 / (1 - dropped)")]
    step = Pass(
        name="dropout",
        shader="sampling/dropout.wgsl.jinja",
        derive={"threads": _THREADS},
        bindings=[read("data"), write("output"), *map(write, form.present), Uniform(fields)],
        dispatch=threads("numel(shapes.data)", _THREADS),
    )
    return Variant(form.variant_id("dropout"), when=form.when, steps=[step])


_DROPOUT = Operator(
    "ai.onnx.Dropout",
    description="In training mode, zeros each element with the probability ratio, and scales the others up to keep the "
    f"mean. Otherwise a copy. {SAME_NUMBERS}",
    inputs={"data": Port(), "ratio": Port("T1", optional=True), "training_mode": Port("bool", optional=True)},
    outputs={"output": Port(shape="shapes.data"), "mask": Port("bool", optional=True, shape="shapes.data")},
    types={"T": FLOATS, "T1": FLOATS},
    attributes={"ratio": real(0.5), "training_mode": flag(), "seed": integer(0), "counter": integer()},
    derive={"dropped": "attrs.ratio if attrs.training_mode else 0"},
    checks=[
        Check("not (present.ratio or present.training_mode)", "ratio and training_mode must be numbers, not Tensors"),
        Check("dropped >= 0 and dropped < 1", "ratio must be at least 0 and less than 1, but is `attrs.ratio`"),
        Check("dropped == 0 or attrs.counter is defined", "the attribute counter is required in training mode"),
        *SEED_CHECKS,
    ],
    variants=[_dropout_variant(form) for form in forms("mask")],
)

_RACE = Pass(
    name="race",
    shader="sampling/multinomial.wgsl.jinja",
    derive={"threads": f"{_THREADS} if shapes.input[1] > {_THREADS} else 32"},
    bindings=[
        read("input", "logits"),
        write("output"),
        write(fault_log("row $value of input holds NaN or +∞, or has no finite value."), element="atomic<i32>"),
        Uniform([*SEED_FIELDS, *u32(classes="shapes.input[1]", perRow="attrs.sample_size", total="samples")]),
    ],
    dispatch=workgroups("samples"),
)

_MULTINOMIAL = Operator(
    "ai.onnx.Multinomial",
    description="For each row of logits, sample_size classes drawn with the probabilities of its Softmax. "
    + SAME_NUMBERS,
    inputs={"input": Port("T1")},
    outputs={"output": Port("T2", shape=["shapes.input[0]", "attrs.sample_size"])},
    types={"T1": FLOATS, "T2": ["int32", "int64"]},
    attributes={"sample_size": integer(1), "dtype": integer(6), **SEED},
    derive={"samples": "numel(shapes.output)"},
    checks=[
        Check("ranks.input == 2 and shapes.input[1] > 0", "`input` must have two axes, and at least one class"),
        Check("attrs.sample_size > 0", "sample_size must be positive, but is `attrs.sample_size`"),
        *SEED_CHECKS,
    ],
    variants=[Variant("race", steps=[_RACE])],
)

OPERATORS = [*DISTRIBUTIONS, _DROPOUT, _MULTINOMIAL, NEXT_TOKEN]
