"""Sizes that are not known until a model runs, with enough algebra to prove that two are equal."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeAlias


class Varying(NamedTuple):
    """A positive factor times some symbols, each of which is at least 0."""

    factor: int
    symbols: tuple[int, ...]


Size: TypeAlias = int | Varying
Shape: TypeAlias = tuple[Size, ...]


def product(sizes: Iterable[Size]) -> Size:
    factor, symbols = 1, list[int]()
    for size in sizes:
        if isinstance(size, int):
            factor *= size
        else:
            factor *= size.factor
            symbols += size.symbols
    return Varying(factor, tuple(sorted(symbols))) if factor and symbols else factor


def exact_quotient(dividend: Size, divisor: Size) -> Size | None:
    """None unless it divides whatever the symbols are."""
    top, bottom = (Varying(size, ()) if isinstance(size, int) else size for size in (dividend, divisor))
    symbols = list(top.symbols)
    for symbol in bottom.symbols:
        if symbol not in symbols:
            return None
        symbols.remove(symbol)
    if bottom.factor <= 0 or top.factor % bottom.factor:
        return None
    return product([top.factor // bottom.factor, Varying(1, tuple(symbols))])


class Symbols:
    """Gives the same symbol for the same formula."""

    def __init__(self) -> None:
        self._by_formula: dict[Hashable, Varying] = {}
        self._broadcast_from: dict[Size, frozenset[Size]] = {}

    def of(self, *formula: Hashable) -> Varying:
        return self._by_formula.setdefault(formula, Varying(1, (len(self._by_formula),)))

    def unknown(self) -> Varying:
        return self.of(len(self._by_formula))

    def total(self, sizes: Iterable[Size]) -> Size:
        constant, terms = 0, list[Varying]()
        for size in sizes:
            if isinstance(size, int):
                constant += size
            else:
                terms.append(size)
        if not terms:
            return constant
        return terms[0] if len(terms) == 1 and not constant else self.of("sum", constant, *sorted(terms))

    def empties(self, size: Varying, shape: Shape) -> bool:
        """Whether a tensor of that shape is sure to be empty when the size is 0."""
        factors = {Varying(1, (symbol,)) for each in shape if isinstance(each, Varying) for symbol in each.symbols}
        sources = set[Size](factors).union(*(self._broadcast_from.get(each, ()) for each in factors))
        return size in sources or sources.issuperset(Varying(1, (symbol,)) for symbol in size.symbols)

    def broadcast(self, first: Size, second: Size) -> Size:
        """If they do not broadcast, the run fails at that node, whatever this gives."""
        if second in (first, 1):
            return first
        if first == 1 or isinstance(second, int):
            return second
        if isinstance(first, int):
            return first
        sources = frozenset[Size]().union(*(self._broadcast_from.get(size, [size]) for size in (first, second)))
        result = self.of("broadcast", sources)
        self._broadcast_from[result] = sources
        return result
