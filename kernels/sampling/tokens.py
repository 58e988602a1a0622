"""Chooses a language model's next token. Nothing is sorted: a radix search finds the least logit that stays in."""

from __future__ import annotations

from kernels.compose import (
    FLOATS,
    Binding,
    Check,
    Form,
    Operator,
    Pass,
    Port,
    Repeat,
    Scratch,
    Step,
    Uniform,
    Variant,
    f32,
    fault_log,
    forms,
    integer,
    only_if,
    read,
    real,
    u32,
    workgroups,
    write,
)
from kernels.sampling.seeds import SEED_CHECKS, SEED_FIELDS

_THREADS = 256  # One for each value of a byte.
_LOGITS_A_THREAD = 4
_MOST_WORDS = 1 << 24

_SEARCH = Scratch("search", "uint32", f"{_THREADS + 3} if cutsByCount or cutsByMass else 0", zeroed=True)
_TOTALS = Scratch("totals", "float32", "[groups, 2] if cutsByMass else 0")
_LEADERS = Scratch("leaders", "uint32", ["groups", 2])
_FAULTS = fault_log("the logits at position $value hold NaN or +∞, or have no finite value.")

_SCORING = [*u32("words", "groups"), *f32(temperature="attrs.temperature", penalty="attrs.repetition_penalty")]


def _variant(form: Form) -> Variant:
    seen = list(form.present)

    def over_logits(name: str, *bindings: Binding, by_mass: bool = False) -> Pass:
        return Pass(
            name=name,
            shader=f"sampling/token-{name}.wgsl.jinja",
            derive={"byMass": by_mass},
            bindings=[read("logits"), *map(read, seen), *bindings],
            dispatch=workgroups("groups"),
        )

    def search(*, by_mass: bool) -> Step:
        state = write(_SEARCH, element="atomic<u32>")
        byte = u32(shift="24 - 8 * repeat.index")
        totals = [read(_TOTALS, element="vec2<f32>")] if by_mass else []
        narrow = Pass(
            name="narrow",
            shader="sampling/token-narrow.wgsl.jinja",
            bindings=[
                write(_SEARCH),
                Uniform(
                    [*byte, *u32(count=0 if by_mass else "attrs.top_k"), *f32(share="attrs.top_p" if by_mass else 0)]
                ),
            ],
            dispatch=workgroups(1),
        )
        return Repeat(4, [over_logits("tally", *totals, state, Uniform([*_SCORING, *byte]), by_mass=by_mass), narrow])

    def race(*cut: Binding) -> Pass:
        leaders = write(_LEADERS, element="vec2<u32>")
        return over_logits("race", *cut, read("position"), leaders, Uniform([*_SCORING, *SEED_FIELDS]))

    finish = Pass(
        name="finish",
        shader="sampling/token-finish.wgsl.jinja",
        bindings=[
            read(_LEADERS, element="vec2<u32>"),
            *map(write, ["token", "position", *seen]),
            write(_FAULTS, element="atomic<i32>"),
            Uniform(u32("groups")),
        ],
        dispatch=workgroups(1),
    )
    measure = over_logits("measure", write(_TOTALS, element="vec2<f32>"), Uniform(_SCORING))
    steps: list[Step] = [
        only_if("cutsByCount", search(by_mass=False)),
        only_if("cutsByMass", measure, search(by_mass=True)),
        only_if("cuts", race(read(_SEARCH))),
        only_if("not cuts", race()),
        finish,
    ]
    return Variant(form.variant_id("race"), when=form.when, steps=steps)


NEXT_TOKEN = Operator(
    "wgkernels.NextToken",
    description="Chooses a token from one row of logits, as Hugging Face's transformers does: the penalty on those that"
    " are seen, the temperature, top_k and then top_p. A temperature of 0 takes the first of the largest. It marks the"
    " token as seen, and adds one to the position. The same seed and position draw the same noise.",
    inputs={"logits": Port(), "position": Port("int32"), "seen": Port("bool", optional=True)},
    outputs={
        "token": Port("I", shape=[1, 1]),
        "position": Port("int32", shape="shapes.position"),
        "seen": Port("bool", optional=True, shape="shapes.seen"),
    },
    types={"T": FLOATS, "I": ["int32", "int64"]},
    attributes={
        "temperature": real(0),
        "top_k": integer(0),
        "top_p": real(1),
        "repetition_penalty": real(1),
        "seed": integer(0),
        "dtype": integer(7),
    },
    derive={
        "threads": _THREADS,
        "logitsEach": _LOGITS_A_THREAD,
        "words": "numel(shapes.logits)",
        "groups": "ceilDiv(words, threads * logitsEach)",
        "draws": "attrs.temperature > 0",
        "cutsByCount": "draws and attrs.top_k > 0 and attrs.top_k < words",
        "cutsByMass": "draws and attrs.top_p < 1",
        "cuts": "cutsByCount or cutsByMass",
    },
    checks=[
        Check(
            f"ranks.logits > 0 and words == shapes.logits[-1] and words > 0 and words <= {_MOST_WORDS}",
            f"`logits` must be one row of 1 to {_MOST_WORDS} values",
        ),
        Check("numel(shapes.position) == 1", "`position` must have one value"),
        Check("not present.seen or numel(shapes.seen) == words", "`seen` must have a flag for each of `logits`"),
        Check("present.seen or attrs.repetition_penalty == 1", "repetition_penalty needs the input seen"),
        Check("attrs.temperature >= 0", "temperature must not be negative, but is `attrs.temperature`"),
        Check("attrs.top_k >= 0", "top_k must not be negative, but is `attrs.top_k`"),
        Check("attrs.top_p >= 0 and attrs.top_p <= 1", "top_p must be from 0 to 1, but is `attrs.top_p`"),
        Check("attrs.repetition_penalty > 0", "repetition_penalty must be positive, but is `attrs.repetition_penalty`"),
        *SEED_CHECKS,
    ],
    variants=[_variant(form) for form in forms("seen")],
)
