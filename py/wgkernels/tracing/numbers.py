"""Numbers that record the arithmetic done on them, and the assumptions made of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeAlias

Number: TypeAlias = Any
"""An int, a float or a `Traced` one."""

Bounds = tuple[float, float]

UNBOUNDED: Bounds = (-math.inf, math.inf)
# Past this, doubles and integers disagree.
_LARGEST_TRACED = 2**53

_PRODUCT, _QUOTIENT = "{} * {}", "{} / {}"


class Trace:
    """Each step is recorded once, however often it is taken."""

    def __init__(self) -> None:
        self.inputs: list[Traced] = []
        self.steps: list[Traced] = []
        """With the inputs, and each after its operands."""
        self.uses = 0
        """Grows whenever anything depends on one of its numbers."""
        self._by_operands: dict[object, Traced] = {}

    def input(self, example: float) -> Number:
        """One that is huge, infinite or NaN stays plain."""
        number = Traced(self, "", (), example, UNBOUNDED)
        self.inputs.append(number)
        if abs(example) <= _LARGEST_TRACED:
            number.assume(-_LARGEST_TRACED, _LARGEST_TRACED)
            return number
        (number if example == example else self.step("{} != {}", (number, number), True)).pin()
        return example

    def step(self, source: str, operands: tuple[Number, ...], example: float, bounds: Bounds = UNBOUNDED) -> Number:
        """`source` is Python with a `{}` for each operand. `bounds` must follow from those of the operands."""
        key = (source, *[each.index if type(each) is Traced else (type(each), each) for each in operands])
        number = self._by_operands.get(key)
        if number is None:
            number = self._by_operands[key] = Traced(self, source, operands, example, bounds)
        return simplest(number)


def _operator(compute: Callable[[Number, Number], Number], *, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Traced, other: object) -> Any:
        if type(other) not in (int, Traced, float):
            if not isinstance(other, Real):
                return NotImplemented
            other = int(other) if isinstance(other, Integral) else float(other)
        return compute(simplest(other), simplest(self)) if reflected else compute(simplest(self), simplest(other))

    return method


def _add(a: Number, b: Number) -> Number:
    if type(a) is not Traced:
        return _add(b, a) if type(b) is Traced else a + b
    if type(b) is int and b == 0:
        return a
    if type(b) is Traced and b.index < a.index:
        a, b = b, a
    low, high = bounds_of(b)
    return a.trace.step("{} + {}", (a, b), a.example + example_of(b), (a.low + low, a.high + high))


def _subtract(a: Number, b: Number) -> Number:
    if type(b) is not Traced:
        return _add(a, -b)
    if a is b:
        return type(b.example)(0)
    low, high = bounds_of(a)
    return b.trace.step("{} - {}", (a, b), example_of(a) - b.example, (low - b.high, high - b.low))


def _multiply(a: Number, b: Number) -> Number:
    if are_integers(a, b):
        (first, firsts), (second, seconds) = _factors(a), _factors(b)
        return _product(first * second, firsts + seconds)
    return record(_PRODUCT, (a, b), example_of(a) * example_of(b))


def _factors(number: Number) -> tuple[int, list[Traced]]:
    """Products have one normal form, so that what a reshape multiplies, its reverse divides out again."""
    if type(number) is not Traced:
        return number, []
    if number.source != _PRODUCT:
        return 1, [number]
    (first, firsts), (second, seconds) = (_factors(simplest(operand)) for operand in number.operands)
    return first * second, firsts + seconds


def _product(coefficient: int, factors: list[Traced]) -> Number:
    if not factors or not coefficient:
        return coefficient
    product, *others = sorted(factors, key=lambda factor: factor.index)
    for other in others if coefficient == 1 else [*others, coefficient]:
        (low, high), (other_low, other_high) = bounds_of(product), bounds_of(other)
        bounds = (low * other_low, high * other_high) if min(low, other_low) >= 0 < min(high, other_high) else UNBOUNDED
        product = record(_PRODUCT, (product, other), example_of(product) * example_of(other), bounds)
    return product


def exact_quotient(a: Number, b: Number) -> Number | None:
    """`a / b`, if the factors show it to be whole."""
    if not b:
        raise ZeroDivisionError("division by zero")
    if not are_integers(a, b):
        return None
    (above, factors), (below, divisors) = _factors(a), _factors(b)
    for divisor in divisors:
        place = next((place for place, factor in enumerate(factors) if factor is divisor), None)
        if place is None:
            return None
        del factors[place]
    return None if above % below else _product(above // below, factors)


def _floor_divide(a: Number, b: Number) -> Number:
    if (quotient := exact_quotient(a, b)) is not None:
        return quotient
    (low, high), (least, _) = bounds_of(a), bounds_of(b)
    is_count = low >= 0 and least >= 1 and high < math.inf
    return record("{} // {}", (a, b), example_of(a) // example_of(b), (0, high // least) if is_count else UNBOUNDED)


def _remainder(a: Number, b: Number) -> Number:
    if exact_quotient(a, b) is not None:
        return 0
    least, most = bounds_of(b)
    bounds = (0, most - 1) if least > 0 and are_integers(a, b) else UNBOUNDED
    return record("{} % {}", (a, b), example_of(a) % example_of(b), bounds)


def _divide(a: Number, b: Number) -> Number:
    if not b:
        raise ZeroDivisionError("division by zero")
    return record(_QUOTIENT, (a, b), example_of(a) / example_of(b))


def _is_at_most(a: Number, b: Number) -> bool:
    (low, high), (other_low, other_high) = bounds_of(a), bounds_of(b)
    if high <= other_low or not low <= other_high:
        return high <= other_low
    if low == math.inf or other_high == -math.inf:
        return False
    if type(a) is not Traced:
        return not _is_at_most(b, math.ceil(a) - 1 if are_integers(b) else math.nextafter(a, -math.inf))
    if type(b) is Traced:
        return _is_at_most(_subtract(a, b), 0)
    if holds := bool(a.example <= b):
        a.assume(-math.inf, math.floor(b) if are_integers(a) else b)
    else:
        a.assume(math.floor(b) + 1 if are_integers(a) else math.nextafter(b, math.inf), math.inf)
    return holds


def _is_less(a: Number, b: Number) -> bool:
    return example_of(a) == example_of(a) and example_of(b) == example_of(b) and not _is_at_most(b, a)


def _is_equal(a: Number, b: Number) -> bool:
    if type(a) is not Traced:
        return _is_equal(b, a) if type(b) is Traced else bool(a == b)
    low, high = bounds_of(b)
    if a is b or not (low <= a.high and a.low <= high):
        return a is b
    if type(b) is Traced:
        earlier, later = (a, b) if a.index < b.index else (b, a)
        if (holds := _is_equal(_subtract(earlier, later), 0)) and type(a.example) is type(b.example):
            later.same_as = earlier
        return holds
    if a.example == b:
        a.pin()
        return True
    if b in (a.low, a.high):
        _is_at_most(a, b) if b == a.low else _is_at_most(b, a)
    elif type(differs := a.trace.step("{} != {}", (a, b), True)) is Traced:
        differs.pin()
    return False


class Traced:
    """A comparison answers for the example, and leaves a guard. Whatever needs a plain number pins it."""

    __slots__ = ("example", "guard", "high", "index", "low", "operands", "same_as", "source", "trace")

    def __init__(self, trace: Trace, source: str, operands: tuple[Number, ...], example: float, bounds: Bounds) -> None:
        self.trace, self.source, self.operands = trace, source, operands
        self.example: Any = example
        self.low, self.high = bounds
        self.guard = UNBOUNDED
        """The part of its bounds that must be checked."""
        self.same_as: Traced | None = None
        self.index = len(trace.steps)
        trace.steps.append(self)

    def assume(self, low: float, high: float) -> None:
        if low > self.low:
            self.low, self.guard = low, (low, self.guard[1])
        if high < self.high:
            self.high, self.guard = high, (self.guard[0], high)

    def pin(self) -> Any:
        if type(number := simplest(self)) is Traced:
            number.assume(self.example, self.example)
        return self.example

    __add__, __radd__ = _operator(_add), _operator(_add, reflected=True)
    __sub__, __rsub__ = _operator(_subtract), _operator(_subtract, reflected=True)
    __mul__, __rmul__ = _operator(_multiply), _operator(_multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(_divide), _operator(_divide, reflected=True)
    __floordiv__, __rfloordiv__ = _operator(_floor_divide), _operator(_floor_divide, reflected=True)
    __mod__, __rmod__ = _operator(_remainder), _operator(_remainder, reflected=True)
    __le__, __ge__ = _operator(_is_at_most), _operator(_is_at_most, reflected=True)
    __lt__, __gt__ = _operator(_is_less), _operator(_is_less, reflected=True)
    __eq__ = _operator(_is_equal)

    def __neg__(self) -> Number:
        return 0 - self if are_integers(self) else self * -1.0

    def __abs__(self) -> Number:
        number = simplest(self)
        return number if bounds_of(number)[0] >= 0 else record("abs({})", (number,), abs(self.example), (0, math.inf))

    def __pow__(self, exponent: Number) -> Number:
        exponent = pinned(exponent)
        return math.prod([self] * exponent) if type(exponent) is int and 0 <= exponent <= 8 else self.pin() ** exponent

    def __floor__(self) -> Number:
        if ratio := self._ratio():
            return ratio[0] // ratio[1]
        return self if are_integers(self) else record("floor({})", (simplest(self),), math.floor(self.example))

    def __ceil__(self) -> Number:
        if ratio := self._ratio():
            return divide_up(*ratio)
        return self if are_integers(self) else record("ceil({})", (simplest(self),), math.ceil(self.example))

    def is_integer(self) -> bool:
        dividend, divisor = self._ratio() or (self, 1)
        return bool(dividend % divisor == 0)

    def _ratio(self) -> tuple[Number, ...]:
        """The two integers, if it is their quotient."""
        is_ratio = self.source == _QUOTIENT and are_integers(*self.operands)
        return tuple(map(simplest, self.operands)) if is_ratio else ()

    def __bool__(self) -> bool:
        return not _is_equal(simplest(self), 0)

    def __index__(self) -> int:
        return self.pin().__index__()  # type: ignore[no-any-return]

    def __int__(self) -> int:
        return int(self.pin())

    def __float__(self) -> float:
        return float(self.pin())

    def __hash__(self) -> int:
        return hash(self.pin())

    def __repr__(self) -> str:
        """Pins nothing, so that a message can be made ready before it is needed."""
        return repr(self.example)

    def __format__(self, specification: str) -> str:
        return format(self.example, specification)


def simplest(number: Number) -> Number:
    """What the guards so far make of it: a constant, or the first number that is known to equal it."""
    if type(number) is not Traced:
        return number
    number.trace.uses += 1
    while number.same_as is not None:
        number = number.same_as
    return number.example if number.low == number.high else number


def example_of(number: Number) -> Any:
    return number.example if type(number) is Traced else number


def pinned(number: Number) -> Any:
    return number.pin() if type(number) is Traced else number


def is_whole(value: object) -> bool:
    """Whether it is an int, traced or not. A bool is none."""
    return type(example_of(value)) is int


def bounds_of(number: Number) -> Bounds:
    return (number.low, number.high) if type(number) is Traced else (number, number)


def are_integers(*numbers: Number) -> bool:
    return float not in [type(number.example if type(number) is Traced else number) for number in numbers]


def record(source: str, operands: tuple[Number, ...], example: float, bounds: Bounds = UNBOUNDED) -> Number:
    """A step of whichever trace the operands have. With none, it is just the example."""
    for operand in operands:
        if type(operand) is Traced:
            return operand.trace.step(source, operands, example, bounds)
    return example


def divide_up(a: Number, b: Number) -> Number:
    if (quotient := exact_quotient(a, b)) is not None:
        return quotient
    (low, high), (least, _) = bounds_of(a), bounds_of(b)
    bounds = (min(low, 1), -(-high // least)) if low >= 0 and least >= 1 and high < math.inf else UNBOUNDED
    return record("-(-{} // {})", (a, b), -(-example_of(a) // example_of(b)), bounds)
