import numpy as np
import pytest

from densitas.schema.ties import ColumnTies


def test_the_resolution_follows_significant_digits(rng):
    ties = ColumnTies.of(np.array([float(f"{value:.1e}") for value in rng.lognormal(2, 1.5, 5000)]))
    assert np.interp([0.8, 4, 30], ties.values, ties.widths) == pytest.approx([0.01, 0.1, 1])
    assert not ties.is_point_mass.any()


def test_coarser_rounding_of_some_rows_is_not_a_row_of_point_masses(rng):
    x = rng.normal(70, 10, 3000)
    ties = ColumnTies.of(np.r_[np.round(x[:2000]), np.round(x[2000:], 1)])
    assert not ties.is_point_mass.any()
    assert ties.heap_widths[ties.values == 70] == pytest.approx(1)
    assert ties.widths[ties.values == 70] == pytest.approx(0.1)


def test_a_cap_and_a_sentinel_are_narrow_point_masses(rng):
    ties = ColumnTies.of(np.r_[np.round(rng.normal(size=2000), 2).clip(max=1), np.full(100, -200)])
    assert ties.values[ties.is_point_mass].tolist() == [-200, 1]
    assert ties.widths[ties.is_point_mass] == pytest.approx(0.01)


def test_spreading_fills_each_cell_within_the_bounds(rng):
    x = rng.poisson(1.5, 2000).astype(float)
    ties = ColumnTies.of(x)
    spread = x + ties.jitter(x, ties.widths, [0, np.inf], rng)
    assert np.abs(spread - x).max() <= 0.5
    assert spread.min() >= 0
    assert spread[x == 1].std() == pytest.approx(12**-0.5, rel=0.01)


@pytest.mark.parametrize(("sentinel", "count"), [(-9999, 30), (9.97e36, 3), (999, 5)])
def test_a_repeated_value_far_from_the_rest_is_a_point_mass_however_rare(rng, sentinel, count):
    ties = ColumnTies.of(np.r_[rng.gamma(2, 3, 400).round(1), np.full(count, sentinel)])
    assert ties.values[ties.is_point_mass].tolist() == [sentinel]


def test_zeros_are_a_point_mass_beside_only_a_few_other_values(rng):
    assert ColumnTies.of(np.r_[np.zeros(400), rng.lognormal(size=5)]).is_point_mass.tolist() == [True] + [False] * 5
