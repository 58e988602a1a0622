"""The benchmark's drawn shapes."""

import pytest

from tests.bench.drawn import FAMILIES, SHAPES_PER_FAMILY, Between, Family, OneOf, drawn_rows

WEBGPU_BINDING_BYTES = 128 << 20


def names(seed):
    return [row.case.name for row in drawn_rows(seed)]


def test_a_seed_repeats_its_shapes_and_another_has_others():
    assert names(1) == names(1)
    assert len(set(names(1)) & set(names(2))) < 3


@pytest.mark.parametrize("seed", range(3))
def test_every_part_of_a_range_gives_one_value(seed):
    ranges = {"size": Between(64, 64 << SHAPES_PER_FAMILY), "kind": OneOf("a", "b")}
    shapes = Family("", "", dict, ranges).draw(seed)
    for octave, size in enumerate(sorted(shape["size"] for shape in shapes)):
        assert 64 << octave <= size <= 128 << octave
    assert [shape["kind"] for shape in shapes].count("a") == SHAPES_PER_FAMILY / 2


def test_every_seed_gives_arrays_that_any_gpu_can_bind():
    for seed in range(100):
        rows = drawn_rows(seed)
        assert [row.family for row in rows] == [family.name for family in FAMILIES] * SHAPES_PER_FAMILY
        for case in (row.case for row in rows):
            assert all(0 < port.nbytes <= WEBGPU_BINDING_BYTES for port in (*case.inputs, case.output)), case.name
