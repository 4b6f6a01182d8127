import numpy as np
import pytest

from densitas.schema.steps import Steps

R = np.random.default_rng(0)
COUNTS = R.poisson(40, 500).astype(float)


def steps_of(x):
    return Steps.find(*np.unique(x, return_counts=True))


@pytest.mark.parametrize(
    ("x", "size"),
    [
        (COUNTS, 1),
        (-COUNTS * 5 + 2, 5),
        (R.lognormal(5, 2, 500).round(2), 0.01),
        (R.normal(size=500).round(3).astype("f4").astype(float), 0.001),
        (np.r_[COUNTS / 4, 10.13], 0.25),
        (np.r_[COUNTS, 1e38], 1),
        (np.array([2.0, 38, 104, 250]), 1),  # all even, as chance has it one time in eight
        (COUNTS / 3, 1 / 3),
        (COUNTS * 1e-12, 1e-12),
        ((COUNTS - COUNTS.mean()) / COUNTS.std(), 1 / COUNTS.std()),
    ],
)
def test_steps_are_found_and_hold_the_values(x, size):
    steps = steps_of(x)
    assert steps.size == pytest.approx(size, rel=1e-9, abs=0)
    for rounded in (steps.nearest(x + size / 3), steps.at_or_below(x), steps.at_or_above(x - size / 2)):
        assert np.mean(np.abs(rounded - x) < size / 1000) > 0.99


@pytest.mark.parametrize("x", [R.normal(size=500), R.choice(R.normal(size=20), 500), R.normal(size=500).astype("f4")])
def test_unrounded_values_have_none(x):
    assert steps_of(x.astype(float)) is None


def test_decimal_steps_are_the_floats_that_a_reader_makes():
    assert Steps(0.01, 0.0, 2).nearest(np.array([0.349, 1.1503, -0.001])).tolist() == [0.35, 1.15, 0.0]
