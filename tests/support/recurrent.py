"""ONNX's equations for RNN, GRU and LSTM, in float64. Its own reference ignores lengths, clip and activations."""

import numpy as np

from tests.support.arrays import f64, normal

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


USUAL_FUNCTIONS = {"RNN": [np.tanh], "GRU": [sigmoid, np.tanh], "LSTM": [sigmoid, np.tanh, np.tanh]}


def random_inputs(op, steps, sequences, features, hidden, directions=1, dtype=np.float32):
    """All but the lengths, with weights small enough that the layer does not amplify rounding."""
    rows, state = GATES[op] * hidden, (directions, sequences, hidden)
    inputs = {
        "X": normal(steps, sequences, features),
        "W": normal(directions, rows, features) / np.sqrt(max(features, 1)),
        "R": normal(directions, rows, hidden) / (2 * np.sqrt(hidden)),
        "B": normal(directions, 2 * rows) / 2,
        "initial_h": normal(*state),
    }
    if op == "LSTM":
        inputs |= {"initial_c": normal(*state), "P": normal(directions, 3 * hidden) / 2}
    return {name: array.astype(dtype) for name, array in inputs.items()}


def recur(op, inputs, functions=None, direction="forward", clip=np.inf, **options):
    """The outputs by name, with time as the first axis of X and Y."""
    given = {name: f64(array) for name, array in inputs.items()}
    (steps, sequences, _), (directions, rows, hidden) = given["X"].shape, given["R"].shape
    lengths = np.array(inputs.get("sequence_lens", [steps] * sequences))
    y = np.zeros((steps, directions, sequences, hidden))
    y_h, y_c = (given.get(name, np.zeros(y.shape[1:])).copy() for name in ("initial_h", "initial_c"))
    y_h[:, lengths == 0] = y_c[:, lengths == 0] = 0
    functions = np.reshape(functions or USUAL_FUNCTIONS[op] * directions, (directions, -1))

    for way, sequence in np.ndindex(directions, sequences):
        w_bias, r_bias = np.split(given["B"][way], 2) if "B" in given else np.zeros((2, rows))
        peepholes = np.split(given["P"][way], 3) if "P" in given else (0, 0, 0)
        cell = Cell(given["R"][way], r_bias, peepholes, functions[way], clip)
        state = y_h[way, sequence], y_c[way, sequence]
        for time in range(lengths[sequence])[:: -1 if way or direction == "reverse" else 1]:
            state = getattr(cell, op.lower())(given["W"][way] @ given["X"][time, sequence] + w_bias, *state, **options)
            y[time, way, sequence] = state[0]
        y_h[way, sequence], y_c[way, sequence] = state
    return {"Y": y, "Y_h": y_h} | ({"Y_c": y_c} if op == "LSTM" else {})


class Cell:
    """Each step takes the input's part of the gates, and gives the next hidden state and cell."""

    def __init__(self, weights, bias, peepholes, functions, clip):
        self.linear = lambda state: weights @ state + bias
        self.activate = lambda which, x: functions[which](np.clip(x, -clip, clip))
        self.functions, self.peepholes = functions, peepholes

    def rnn(self, x, hidden, cell):
        return self.activate(0, x + self.linear(hidden)), cell

    def gru(self, x, hidden, cell, linear_before_reset=0):
        update, reset, _ = np.split(self.activate(0, x + self.linear(hidden)), 3)
        past = np.tile(reset, 3) * self.linear(hidden) if linear_before_reset else self.linear(reset * hidden)
        candidate = self.activate(1, np.split(x + past, 3)[2])
        return (1 - update) * candidate + update * hidden, cell

    def lstm(self, x, hidden, cell, input_forget=0):
        i, o, f, c = np.split(x + self.linear(hidden), 4)
        i = self.activate(0, i + self.peepholes[0] * cell)
        f = 1 - i if input_forget else self.activate(0, f + self.peepholes[2] * cell)
        cell = f * cell + i * self.activate(1, c)
        return self.activate(0, o + self.peepholes[1] * cell) * self.functions[2](cell), cell
