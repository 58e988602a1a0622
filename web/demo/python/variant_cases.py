"""Makes test cases, with NumPy's answers, for the variants that a package's own cases do not reach."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wgkernels import CallError, Spec
from wgkernels.package import Package
from wgkernels.plan import DeviceInfo, Request, explain
from wgkernels.plan.profiles import PROFILES

Arrays = Mapping[str, NDArray[Any]]

UNREACHED = "has no case here"

_BEST_EQUIPPED = [PROFILES["nvidia"], PROFILES["apple"]]
_FLOATS = ("float32", "float16")
_EITHER = (False, True)
_TOLERANCES = {"float32": 1e-5, "float16": 2e-3}


class Call(NamedTuple):
    name: str
    inputs: Arrays
    outputs: Arrays
    attrs: Mapping[str, Any]

    def request(self) -> Request:
        inputs, outputs = (
            {port: Spec(a.shape, a.dtype) for port, a in each.items()} for each in (self.inputs, self.outputs)
        )
        return Request(inputs, self.attrs, outputs=outputs)

    def as_case(self) -> dict[str, Any]:
        """As test.json would hold it."""
        inputs = {port: _stated(array) for port, array in self.inputs.items()}
        outputs = {
            port: _stated(array) | dict.fromkeys(("tolerance", "relTolerance"), _TOLERANCES.get(array.dtype.name, 0))
            for port, array in self.outputs.items()
        }
        return {"name": self.name, "attrs": self.attrs, "inputs": inputs, "outputs": outputs}


def cover(package: Package, own: list[Request], info: DeviceInfo) -> tuple[list[Call], dict[str, str]]:
    """Calls for the variants that the package's `own` miss on this device, and why each of the rest cannot run."""
    left = {variant.id for variant in package.variants}.difference(*(_eligible(package, each, info) for each in own))
    candidates, calls = list(_CALLS.get(package.op_id, list)()), []
    for call in candidates:
        if left and (gained := left & _eligible(package, call.request(), info)):
            calls.append(call)
            left -= gained
    reasons = _obstacles(package, left, [*own, *(call.request() for call in candidates)], info)
    return calls, {variant: reasons.get(variant, UNREACHED) for variant in sorted(left)}


def _obstacles(package: Package, variants: set[str], requests: list[Request], info: DeviceInfo) -> dict[str, str]:
    """What this device lacks, on a call for which another GPU could use the variant."""
    reasons = {}
    for profile, request in product(_BEST_EQUIPPED, requests):
        if variants and (found := variants & _eligible(package, request, profile)):
            variants = variants - found
            try:
                rejected = explain(package, request, info).rejected
                reasons |= {variant: rejected[variant] for variant in found}
            except CallError as error:
                reasons |= dict.fromkeys(found, f"cannot run: {error}")
    return reasons


def _eligible(package: Package, request: Request, info: DeviceInfo) -> set[str]:
    with suppress(CallError):
        return set(explain(package, request, info).eligible)
    return set()


def _stated(array: NDArray[Any]) -> dict[str, Any]:
    data = {"kind": "values", "values": array.ravel().tolist()}
    return {"dtype": array.dtype.name, "shape": array.shape, "data": data}


def _random(shape: tuple[int, ...], dtype: str, seed: int) -> NDArray[Any]:
    """Floats are quarters, whose sums and products are exact."""
    values = np.random.default_rng(seed).integers(0, 256, shape)
    return ((values % 17 - 8) / 4 if dtype in _FLOATS else values).astype(dtype)


def _fused_gemms() -> Iterator[Call]:
    for dtype, flips_a, flips_b, has_bias in product(_FLOATS, _EITHER, _EITHER, _EITHER):
        a, b, c = (_random(shape, dtype, seed) for seed, shape in enumerate([(20, 24), (24, 18), (18,)]))
        inputs = {"A": a.T if flips_a else a, "B": b.T if flips_b else b} | ({"C": c} if has_bias else {})
        y = np.maximum(np.float64(a) @ b + has_bias * c, 0).astype(dtype)
        attrs = {"transA": int(flips_a), "transB": int(flips_b), "activation": "Relu"}
        yield Call(f"{dtype} {', '.join(inputs)}, transA {flips_a:d}, transB {flips_b:d}", inputs, {"Y": y}, attrs)


def _integer_products() -> Iterator[Call]:
    shapes = [
        ((12,), (12,)),
        *(((*rows, 5, depth), (depth, 6)) for rows in [(), (2,)] for depth in (12, 11)),
        ((5, 12), (2, 12, 6)),
        *(((*batch, 5, 12), (*batch, 12, 6)) for batch in [(2,), (2, 2)]),
    ]
    for (a_shape, b_shape), a_zero, b_zero in product(shapes, [None, ()], [None, (), "columns"]):
        if b_zero == "columns":
            if len(b_shape) == 1:
                continue
            b_zero = (*b_shape[:-2], 1, 6) if b_shape[:-2] else (6,)
        ports = {"a": a_shape, "b": b_shape, "a_zero_point": a_zero, "b_zero_point": b_zero}
        ports = {port: shape for port, shape in ports.items() if shape is not None}
        inputs = {port: _random(shape, "uint8", seed) for seed, (port, shape) in enumerate(ports.items())}
        a, b = (np.int32(inputs[port]) - inputs.get(f"{port}_zero_point", 0) for port in "ab")
        yield Call(", ".join(f"{port}{list(shape)}" for port, shape in ports.items()), inputs, {"y": a @ b}, {})


def _max_pools() -> Iterator[Call]:
    windows = [((16,), 2, 2), ((8, 8), 4, 2), ((7, 7, 7), 5, 1), ((5, 5, 5), 3, 1)]
    for dtype, (image, size, stride), has_indices in product(("float32", "uint8"), windows, _EITHER):
        rank, count = len(image), 2 * np.prod(image)
        # Within a window of uint8, the first of equal values wins, as it does in argmax.
        x = np.random.default_rng(0).permutation(count).astype(dtype).reshape(1, 2, *image)
        places = sliding_window_view(np.arange(count).reshape(x.shape), [size] * rank, tuple(range(2, 2 + rank)))
        places = places[:, :, *[slice(None, None, stride)] * rank]
        places = places.reshape(*places.shape[: 2 + rank], -1)
        indices = np.take_along_axis(places, x.ravel()[places].argmax(-1, keepdims=True), -1)[..., 0]
        outputs = {"y": x.ravel()[indices]} | ({"indices": indices.astype(np.int64)} if has_indices else {})
        attrs = {"kernel_shape": [size] * rank, "strides": [stride] * rank}
        yield Call(f"{dtype}{list(x.shape)} by {size}, to {', '.join(outputs)}", {"x": x}, outputs, attrs)


def _skip_norms() -> Iterator[Call]:
    for dtype, has_bias, *wanted in product(_FLOATS, *[_EITHER] * 4):
        shapes = {"inputT": (3, 8), "skipT": (3, 8), "gammaT": (8,)} | ({"biasT": (8,)} if has_bias else {})
        inputs = {port: _random(shape, dtype, seed) for seed, (port, shape) in enumerate(shapes.items())}
        total = np.float64(inputs["inputT"]) + inputs["skipT"] + inputs.get("biasT", 0)
        factor = np.mean(total**2, -1, keepdims=True) ** -0.5
        extras = {"meanT": np.float32(0 * factor), "invStdT": np.float32(factor), "residualT": total.astype(dtype)}
        outputs = {"outputT": (total * factor * inputs["gammaT"]).astype(dtype)}
        outputs |= {port: extras[port] for port, is_wanted in zip(extras, wanted, strict=True) if is_wanted}
        yield Call(f"{dtype} {', '.join(inputs)}, to {', '.join(outputs)}", inputs, outputs, {})


_CALLS: dict[str, Callable[[], Iterator[Call]]] = {
    "ai.onnx.MatMulInteger": _integer_products,
    "ai.onnx.MaxPool": _max_pools,
    "com.microsoft.FusedGemm": _fused_gemms,
    "com.microsoft.SkipSimplifiedLayerNormalization": _skip_norms,
}
