"""Random sequences of uploads, calls, reshapes, writes, drops, reads and failures, checked against NumPy."""

import itertools
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.browser import sequences

hypothesis = pytest.importorskip("hypothesis")
stateful = pytest.importorskip("hypothesis.stateful")
st = pytest.importorskip("hypothesis.strategies")
rule = stateful.rule

SIZE = 6
SHAPES = st.sampled_from([(6,), (2, 3), (3, 1, 2)])


@dataclass(eq=False)
class Model:
    """What a tensor must hold. Views share `memory`, whose `values` are flat."""

    name: int
    shape: tuple
    memory: SimpleNamespace


class Machine(stateful.RuleBasedStateMachine):
    tensors = stateful.Bundle("tensors")

    def __init__(self, gpu, with_failures):
        super().__init__()
        self.gpu, self.with_failures = gpu, with_failures
        self.steps, self.wanted, self.alive = [], [], {}
        self.numbers = itertools.count()
        self.has_failed = False

    def fresh_values(self, count=SIZE):
        return np.arange(count, dtype=np.int32) + 1000 * next(self.numbers)

    def add_tensor(self, shape, memory):
        model = Model(next(self.numbers), shape, memory)
        self.alive[model.name] = model
        return model

    def call(self, kernel, inputs, shape, memory, target=None):
        model = self.add_tensor(shape, memory)
        self.steps.append(("call", model.name, kernel, inputs, target))
        return model

    @stateful.initialize(target=tensors)
    def first_upload(self):
        return self.upload((SIZE,))

    @rule(target=tensors, shape=SHAPES)
    def upload(self, shape):
        model = self.add_tensor(shape, SimpleNamespace(values=self.fresh_values(), failed=False))
        self.steps.append(("upload", model.name, model.memory.values.reshape(shape)))
        return model

    @rule(target=tensors, x=tensors, z=tensors, into=st.none() | tensors)
    def add(self, x, z, into):
        if into and (into.shape != x.shape or into.memory is x.memory or into.memory is z.memory):
            into = None
        memory = into.memory if into else SimpleNamespace()
        memory.values, memory.failed = x.memory.values + z.memory.values, x.memory.failed or z.memory.failed
        return self.call("add", [x.name, z.name], x.shape, memory, into and into.name)

    @rule(target=tensors, x=tensors)
    def add_from_the_host(self, x):
        array = self.fresh_values()
        memory = SimpleNamespace(values=x.memory.values + array, failed=x.memory.failed)
        return self.call("add", [x.name, array], x.shape, memory)

    @rule(target=tensors, x=tensors)
    def increment_in_place(self, x):
        x.memory.values = x.memory.values + 1
        return self.call("increment", [x.name], x.shape, x.memory)

    @stateful.precondition(lambda self: self.with_failures)
    @rule(target=tensors, x=tensors)
    def fail(self, x):
        self.has_failed = True
        return self.call("fail", [x.name], x.shape, SimpleNamespace(values=x.memory.values, failed=True))

    @rule(target=tensors, x=tensors, shape=SHAPES)
    def reshape(self, x, shape):
        model = self.add_tensor(shape, x.memory)
        self.steps.append(("reshape", model.name, x.name, shape))
        return model

    @rule(x=tensors, start=st.integers(0, SIZE - 1))
    def write(self, x, start):
        array = self.fresh_values(SIZE - start)
        x.memory.values = np.concatenate([x.memory.values[:start], array])
        x.memory.failed &= start > 0
        self.steps.append(("write", x.name, array, start))

    @rule(x=stateful.consumes(tensors))
    def drop(self, x):
        del self.alive[x.name]
        self.steps.append(("drop", x.name))

    @rule(x=tensors)
    def read(self, x):
        self.steps.append(("read", x.name))
        self.wanted.append(None if x.memory.failed else x.memory.values.reshape(x.shape))

    @rule(how=st.sampled_from(["yield", "wait"]))
    def pause(self, how):
        self.steps.append((how,))

    def teardown(self):
        for model in self.alive.values():
            self.read(model)
        for got, want in zip(self.gpu.call(sequences.play, self.steps), self.wanted, strict=True):
            if want is None:
                assert got is None, "a value that came from a failed call was delivered"
            elif got is not None or not self.has_failed:  # A failure takes the rest of its submit with it.
                assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("with_failures", [False, True])
def test_any_sequence_agrees_with_numpy(gpu, with_failures):
    settings = hypothesis.settings(
        max_examples=40,
        stateful_step_count=40,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    stateful.run_state_machine_as_test(lambda: Machine(gpu, with_failures), settings=settings)
