"""The FFT's sizes and passes. fft.wgsl.jinja explains its levels, the chirp, and halving."""

from __future__ import annotations

import math
from collections.abc import Sequence

from kernels.compose import (
    Binding,
    Derive,
    Expression,
    Pass,
    Repeat,
    Rule,
    Scratch,
    Step,
    Storage,
    Uniform,
    first_match,
    only_if,
    read,
    threads,
    u32,
    workgroups,
    write,
)

LONGEST = 2**24

TUNABLES = {
    "MAX_RADIX": 0,  # The most values in one butterfly, up to 32. 0 chooses.
    "TILE_POINTS": 1024,  # About how many values a workgroup takes, of short lines.
    "TILE_COLUMNS": 8,  # The lines that it takes side by side, where they are strided.
    "MAX_FACTOR": 1024,  # Lengths up to its square take two passes, others three.
}

_BUTTERFLY_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)


def has_large_prime_factor(number: str) -> str:
    """Whether a factor has no butterfly. Expressions have no loops, so they cannot try dividing.

    No prime goes into a length more than 24 times. So a length that has only small ones divides the 32nd power of their
    product, which five squarings reach, each exact in doubles.
    """
    remainder = f"{math.prod(_BUTTERFLY_PRIMES)} % {number}"
    for _ in range(5):
        remainder = f"pow({remainder}, 2) % {number}"
    return f"{remainder} != 0"


def transform(*, inverts: Expression, scales: Expression) -> Derive:
    """Which transform it is. `scales` says whether the result is multiplied by `params.scale`."""
    return {
        "inverts": inverts,
        "scales": scales,
        "realSpectrum": "attrs.onesided == 1 and not inverts",
        "realOutput": "attrs.onesided == 1 and inverts",
        "pair": "'vec2<' ~ dtypes.T ~ '>'",
        "outputElement": "dtypes.T if realOutput else pair",
    }


SIZES: Derive = {
    "outputLength": "length // 2 + 1 if realSpectrum and length > 0 else length",
    "strided": "innerCount > 1",
    "padded": "inputLength < (length // 2 + 1 if realOutput else length)",
    "plainElement": "pair if components == 2 else dtypes.T",
    "chirped": has_large_prime_factor("length"),
    # A value takes 4 bytes of workgroup memory, and up to 2 more for gaps.
    "capacity": "min(8192, device.limits.maxComputeWorkgroupStorageSize // 6)",
    # Strided lines take one pass only if enough fit side by side to read whole sectors of memory.
    "longestLine": "capacity // min(pow2ceil(innerCount), 4)",
    "halved": "attrs.onesided == 1 and length % 2 == 0 and length // 2 <= longestLine and not chirped",
    "sizeStep": "pow2ceil(length) // 4",
    "size": first_match(
        Rule(
            when="chirped",
            why="the convolution needs twice the length: the next 5, 6, 7 or 8 times a power of two",
            use="sizeStep * ceilDiv(2 * length, sizeStep)",
        ),
        Rule(when="halved", why="two real values make a complex one", use="length // 2"),
        Rule(why="it has butterflies as it is", use="length"),
    ),
    "levels": first_match(
        Rule(when="size <= longestLine", why="a signal fits in workgroup memory", use=1),
        Rule(when="size <= pow(min(tunables.MAX_FACTOR, capacity // 5), 2)", why="its square root does", use=2),
        Rule(why="its cube root always does", use=3),
    ),
}
"""Follows `transform`, and the operator's own derives that say what is transformed.

Those are `signals`, with `inputLength` values each that lie `innerCount` apart and have 1 or 2 `components`, and the
transform's `length`.
"""

_RADIX = first_match(
    Rule(when="tunables.MAX_RADIX", why="the caller says", use="tunables.MAX_RADIX"),
    Rule(
        when="chirped or (levels > 1 and size != pow2ceil(size))", why="with more arithmetic, large ones win", use="16"
    ),
    Rule(why="small butterflies on many threads hide memory's latency best", use="10"),
)


def tiling(*, loads_pairs: Expression) -> Derive:
    """For a variant. Where `loads_pairs` holds, two real values are one load."""
    return {
        "maxRadix": _RADIX,
        "maxThreads": "min(device.limits.maxComputeInvocationsPerWorkgroup, device.limits.maxComputeWorkgroupSizeX)",
        "sideBySide": "pow2ceil(tunables.TILE_COLUMNS if levels > 1 else min(tunables.TILE_COLUMNS, innerCount))",
        "leastTile": "pow2ceil(tunables.TILE_POINTS) * (7 if chirped and levels == 1 else 4) // 4",
        "widestTile": "sideBySide * pow2ceil(pow(size, 1 / levels) - 0.001) if sideBySide > 1 else 1",
        "tilePoints": "min(max(leastTile, widestTile), pow2ceil(capacity + 1) // 2)",
        "tileLines": "max(1, pow2ceil(tilePoints // size + 1) // 2)",
        # Only the templates know the levels' factors, so enough tiles are dispatched for the emptiest.
        "leastFill": "tilePoints if size == pow2ceil(size) else tilePoints / 2",
        "tileFill": "tileLines * size if levels == 1 else leastFill",
        "tiles": "ceilDiv(signals * size, tileFill)",
        "section": "min(size, capacity)",
        "lastSection": "section if levels == 1 else 3 * section",
        "tableLength": "lastSection + pick([[chirped, length], [halved, size]], 0)",
        "pairedInput": loads_pairs,
        "inputElement": "pair if pairedInput else plainElement",
    }


SIGNAL_FIELDS = [*u32("signals", inner="innerCount"), *u32("inputLength", "outputLength", "length")]
OUTPUT = write("output", "sink", element="$outputElement")

_TABLES = Scratch("tables", "float32", "[tableLength, 2]")
_SPECTRUM = Scratch("spectrum", "float32", "[size if chirped else 1, 2]")
_WORK = Scratch("work", "float32", "[signals, size, 2]")
_LENGTH = Uniform(u32("length"))


def _reading(scratch: Scratch, name: str | None = None) -> Storage:
    return read(scratch, name, element="vec2f")


def _into(scratch: Scratch) -> Storage:
    return write(scratch, "sink", element="vec2f")


def _level(name: str, derive: Derive, bindings: Sequence[Binding], count: str = "tiles") -> Pass:
    return Pass(
        name=name, shader="fourier/fft.wgsl.jinja", derive=derive, bindings=bindings, dispatch=workgroups(count)
    )


def fft_steps(inputs: Sequence[Storage], params: Uniform) -> list[Step]:
    """`inputs` are what the operator's stored-value.wgsl.jinja reads. `params` starts with `SIGNAL_FIELDS`."""
    tables, spectrum = _reading(_TABLES), _reading(_SPECTRUM)
    in_place = _level(
        "fft, in place",
        {
            "level": "2 if chirped and repeat.index == levels - 2 else 1",
            "returning": "repeat.index == 2",
            "reads": "'sink'",
        },
        [_into(_WORK), tables, spectrum, params],
    )
    return [
        Pass(
            name="tables",
            shader="fourier/fft-tables.wgsl.jinja",
            bindings=[write(_TABLES, element="vec2f"), _LENGTH],
            dispatch=threads("tableLength", 256),
        ),
        *_chirp_spectrum(),
        _level(
            "fft",
            {"level": 2, "reads": "'input'", "writesOutput": True},
            [*inputs, OUTPUT, tables, spectrum, params],
            "tiles if levels == 1 else 0",
        ),
        only_if(
            "levels > 1",
            _level("fft, first level", {"level": 0, "reads": "'input'"}, [*inputs, _into(_WORK), tables, params]),
            Repeat("2 * levels - 3 if chirped else levels - 2", [in_place]),
            _level(
                "fft, last level",
                {"level": "0 if chirped else 2", "returning": "chirped", "reads": "'source'", "writesOutput": True},
                [_reading(_WORK, "source"), OUTPUT, tables, params],
            ),
        ),
    ]


def _chirp_spectrum() -> list[Step]:
    """The transform of Bluestein's chirp, which depends on no tensor."""
    outer = Scratch("chirp0", "float32", "[size, 2]")
    middle = Scratch("chirp1", "float32", "[size if levels == 3 else 0, 2]")
    tiles = "ceilDiv(size, tileFill)"

    def level(name: str, number: int, reads: str, buffers: Sequence[Storage], count: str) -> Pass:
        derive: Derive = {"level": number, "reads": reads, "forChirp": True, "strided": False}
        return _level(name, derive, [*buffers, _reading(_TABLES), _LENGTH], count)

    return [
        level("chirp spectrum", 2, "'chirp'", [_into(_SPECTRUM)], "1 if chirped and levels == 1 else 0"),
        only_if(
            "chirped and levels > 1",
            level("chirp spectrum, outer level", 0, "'chirp'", [_into(outer)], tiles),
            level(
                "chirp spectrum, middle level",
                1,
                "'source'",
                [_reading(outer, "source"), _into(middle)],
                f"{tiles} if levels == 3 else 0",
            ),
            level(
                "chirp spectrum, inner level",
                2,
                "'chirp' ~ (levels - 2)",
                [_reading(outer), _reading(middle), _into(_SPECTRUM)],
                tiles,
            ),
        ),
    ]
