import numba
import numpy as np
import pytest

from densitas.numerics.compiled import compiled, on_demand


@on_demand
def _add(values, amount):
    if amount < 0:
        raise ValueError("negative")
    values[0] += amount


@on_demand
def _returns(values):
    return len(values)


@compiled
def _caller(values, amount):
    if amount == 99:
        _returns(values)
    if amount:
        _add(values, amount)
        _add(values, 1)


def test_a_function_is_compiled_once_when_a_call_is_reached_and_its_errors_come_back():
    values = np.zeros(1)
    _caller(values, 0)
    assert not _add.signatures
    _caller(values, 5)
    assert values[0] == 6
    assert _add.signatures == [(numba.float64[::1], numba.int64)]
    with pytest.raises(ValueError, match="negative"):
        _caller(values, -1)
    with pytest.raises(TypeError, match="must return None"):
        _caller(values, 99)
