"""Random programs of views, writes through them, arithmetic, drops and reads, on NumPy and on the GPU."""

import numpy as np
import pytest

from tests.browser.numpy_programs import run_program

hypothesis = pytest.importorskip("hypothesis")
stateful = pytest.importorskip("hypothesis.stateful")
st = pytest.importorskip("hypothesis.strategies")
numpy_strategies = pytest.importorskip("hypothesis.extra.numpy")
rule = stateful.rule


class Machine(stateful.RuleBasedStateMachine):
    """Integers keep every result exact. NumPy's results are made row-major, as all of ours are."""

    arrays = stateful.Bundle("arrays")

    def __init__(self, gpu):
        super().__init__()
        self.gpu, self.statements, self.wanted = gpu, [], []
        self.names = {"np": np, "upload": lambda values: np.array(values, np.int32)}
        self.alive = []

    def run(self, statement):
        with np.errstate(all="ignore"):
            exec(statement, self.names)
        self.statements.append(statement)

    def define(self, expression, *, is_view=False):
        name = f"a{len(self.statements)}"
        self.run(f"{name} = {expression}")
        if not is_view:
            self.names[name] = np.array(self.names[name], np.int32, order="C")
            self.statements[-1] += "[...]"
        self.alive.append(name)
        return name

    def key(self, data, name):
        key = data.draw(numpy_strategies.basic_indices(self.names[name].shape, allow_newaxis=True))
        key = key if isinstance(key, tuple) else (key,)
        return key if ... in key else (*key, ...)

    def operand(self, data, name, shape):
        """Source for something of the shape that is made of the array, and is a view of it where it can be."""
        array = self.names[name]
        if (
            array.ndim >= len(shape)
            and all(have >= need for have, need in zip(array.shape[::-1], shape[::-1], strict=False))
            and array.size
        ):
            extra = array.ndim - len(shape)
            starts = [
                data.draw(st.integers(0, have - need)) for have, need in zip(array.shape[extra:], shape, strict=True)
            ]
            slices = [slice(at, at + need) for at, need in zip(starts, shape, strict=True)]
            return f"{name}[{(*[0] * extra, *slices, ...)}]"
        return f"{name}.sum(dtype=np.int32)"

    @stateful.initialize(target=arrays)
    def first_upload(self):
        return self.upload((4, 5, 6))

    @rule(target=arrays, shape=numpy_strategies.array_shapes(max_dims=3, min_side=2, max_side=7))
    def upload(self, shape):
        values = np.random.default_rng(len(self.statements)).integers(-50, 50, shape)
        return self.define(f"upload({values.tolist()})")

    @rule(target=arrays, x=arrays, data=st.data())
    def index(self, x, data):
        return self.define(f"{x}[{self.key(data, x)}]", is_view=True)

    @rule(target=arrays, x=arrays, data=st.data())
    def transpose(self, x, data):
        return self.define(f"{x}.transpose({data.draw(st.permutations(range(self.names[x].ndim)))})", is_view=True)

    @rule(target=arrays, x=arrays, data=st.data())
    def reshape(self, x, data):
        size = self.names[x].size
        rows = data.draw(st.sampled_from([count for count in range(1, size + 1) if size % count == 0] or [2]))
        return self.define(f"{x}.reshape({rows}, {size // rows})", is_view=True)

    @rule(target=arrays, x=arrays, y=arrays, sign=st.sampled_from(["+", "-", "*", "//", "%", "^"]), data=st.data())
    def compute(self, x, y, sign, data):
        return self.define(f"({x} {sign} {self.operand(data, y, self.names[x].shape)})")

    @rule(target=arrays, x=arrays, data=st.data())
    def along_an_axis(self, x, data):
        axis = data.draw(st.integers(0, max(self.names[x].ndim - 1, 0)))
        forms = [
            "{}.sum({}, np.int32)",
            "np.roll({}, 3, {})",
            "np.concatenate([{0}, -{0}], {1})",
            "np.flip({}, {}).copy()",
        ]
        return self.define(data.draw(st.sampled_from(forms)).format(f"np.atleast_1d({x})", axis))

    @rule(x=arrays, y=arrays, sign=st.sampled_from(["=", "=", "+=", "*="]), data=st.data())
    def assign(self, x, y, sign, data):
        key = self.key(data, x)
        value = self.operand(data, y, self.names[x][key].shape)
        # NumPy's plain assignment misses some overlaps of one axis with unequal steps, so there it gets a copy.
        self.run(f"{x}[{key}] {sign} {value}.copy()")
        self.statements[-1] = self.statements[-1].removesuffix(".copy()")

    @rule(x=arrays, y=arrays, data=st.data())
    def assign_by_mask(self, x, y, data):
        self.run(f"{x}[{x} > {self.operand(data, y, self.names[x].shape)}] = {data.draw(st.integers(-9, 9))}")

    @rule(x=arrays, y=arrays, data=st.data())
    def assign_by_indices(self, x, y, data):
        if length := (self.names[x].shape or (0,))[0]:
            rows = data.draw(st.lists(st.integers(-length, length - 1), min_size=1, max_size=3))
            self.run(f"{x}[upload({rows})] = {self.operand(data, y, self.names[x][rows].shape)}.copy()")

    @rule(x=stateful.consumes(arrays))
    def drop(self, x):
        self.alive.remove(x)
        self.run(f"del {x}")

    @rule(x=arrays)
    def read(self, x):
        self.statements.append(f"read {x}")
        self.wanted.append(self.names[x].copy())

    def teardown(self):
        for name in self.alive:
            self.read(name)
        hypothesis.note("\n".join(self.statements))
        self.gpu.call(run_program, self.statements, self.wanted)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
def test_random_programs_do_as_numpy(gpu):
    settings = hypothesis.settings(
        max_examples=30,
        stateful_step_count=25,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    stateful.run_state_machine_as_test(lambda: Machine(gpu), settings=settings)
