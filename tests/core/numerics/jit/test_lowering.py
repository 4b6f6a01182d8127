"""The constructs that have their own short code, against the same functions run by Python."""

import itertools
import sys
from typing import NamedTuple

import numpy as np
import pytest

from densitas.numerics.compiled import compiled


@compiled
def _visit(start, stop):
    digits = 0
    for i in range(start, stop):
        digits = 10 * digits + i
    for i in range(stop):
        digits += i * i
    for i in range(stop, start, -2):
        digits = 3 * digits + i
    return digits


def test_ranges_visit_what_pythons_do():
    for start, stop in itertools.product(range(-3, 5), repeat=2):
        assert _visit(start, stop) == _visit.py_func(start, stop)


@compiled
def _shuffle(cube, counts, i, j, k):
    cube[i, j, k] += cube[-1, 0, np.uint64(1)] ** 2 - len(cube)
    counts[k] = 2.9 * counts[np.int8(j)]
    cube.T[k, j, i] -= counts[-2]


def test_elements_are_found_from_either_end_and_cast():
    for index in itertools.product(range(-2, 2), range(-3, 3), range(-4, 4)):
        fast, slow = ((np.arange(24.0).reshape(2, 3, 4), np.arange(1, 5, dtype=np.uint32)) for _ in range(2))
        _shuffle(*fast, *index)
        _shuffle.py_func(*slow, *index)
        assert all(map(np.array_equal, fast, slow))


@compiled
def _allocate(n):
    return np.zeros((n, 2), np.int32), np.full((2, n, 1), -0.5), np.full(n, True), np.empty((0, n))


def test_new_arrays_have_numpys_shapes_types_and_contents():
    for fast, slow in zip(_allocate(3), _allocate.py_func(3), strict=True):
        np.testing.assert_array_equal(fast, slow, strict=True)
    with pytest.raises(ValueError, match="negative"):
        _allocate(-1)


class Two(NamedTuple):
    first: np.ndarray
    second: np.ndarray


@compiled
def _choose(two, other, swaps):
    first, chosen = two.first, two.second
    for _ in range(swaps):
        chosen, other = other, chosen
    return Two(first, chosen)


@pytest.mark.parametrize("swaps", range(3))
def test_arguments_are_neither_leaked_nor_freed(swaps):
    arrays = [np.zeros(1), np.zeros(2), np.zeros(3)]
    before = list(map(sys.getrefcount, arrays))
    assert list(map(len, _choose(Two(*arrays[:2]), arrays[2], swaps))) == [1, 2 + swaps % 2]
    assert list(map(sys.getrefcount, arrays)) == before
