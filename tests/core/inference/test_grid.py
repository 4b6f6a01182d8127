import numpy as np
import pytest
from scipy import stats

import densitas
from tests.core.shapes import ODD_COLUMNS, bumps, odd, quick, rides

METHODS = ["auto", "kde", "mixture", "sme", "ame"]


def integral(grid):
    total = grid.density
    for axis in reversed(grid.axes):
        total = np.trapezoid(total, axis)
    return total


def test_ordinary_data_gets_even_steps_that_hold_the_mass():
    grid = bumps([0, 3, 4]).grid()
    (axis,) = grid.axes
    assert len(axis) == 512 and np.allclose(np.diff(axis), axis[1] - axis[0])
    assert np.allclose(grid.density, np.mean([stats.norm.pdf(axis, centre) for centre in (0, 3, 4)], axis=0))
    assert integral(grid) == pytest.approx(1, abs=5e-4)


def test_the_first_index_runs_along_the_first_axis():
    model = bumps([[0, 100], [1, 109], [5, 103]])
    grid = model.grid(40, columns=["x1", "x0"])
    assert grid.columns == ["x1", "x0"] and grid.axes[0][0] > 90
    assert grid.density[7, 23] == pytest.approx(model.density([[grid.axes[1][23], grid.axes[0][7]]])[0])


@pytest.mark.parametrize("size", [2, 5, 200])
def test_levels_are_a_gaussians_whatever_the_size(size):
    grid = bumps([[0, 0], [1e-6, 1e-6]]).grid(size, [0.5, 0.95])
    assert grid.density.shape == (size, size)
    assert 1 - 2 * np.pi * grid.levels == pytest.approx([0.5, 0.95], abs=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_a_region_holds_its_share_of_fresh_rows(method):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5600, 2)) @ [[1, 0.5], [0, 2]]
    model = densitas.fit(rows[:600], method)
    grid = model.grid(48, [0.5, 0.95])
    held = (model.density(rows[600:])[:, None] >= grid.levels).mean(axis=0)
    assert held[0] == pytest.approx(0.5, abs=0.07) and held[1] == pytest.approx(0.95, abs=0.03)
    assert integral(grid) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "draw",
    [
        lambda r: r.standard_cauchy(500),
        lambda r: r.lognormal(0, 2, 500),
        lambda r: np.r_[np.zeros(100), r.exponential(size=300)],
        lambda r: np.r_[r.normal(size=200), r.normal(1e6, 1, 200)],
    ],
    ids=["heavy tails", "skew", "point mass", "far modes"],
)
def test_a_hard_shape_is_resolved(draw):
    grid = densitas.fit(draw(np.random.default_rng(0)), "mixture").grid()
    assert len(grid.axes[0]) == 512 and np.all(np.diff(grid.axes[0]) > 0)
    assert integral(grid) == pytest.approx(1, abs=0.01)


def covered(grid):
    return grid.weights[0] @ grid.density @ grid.weights[1] if len(grid.axes) == 2 else grid.weights[0] @ grid.density


@pytest.mark.parametrize("size", [40, 512])
@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_a_grid_describes_the_same_distribution_as_the_samples(name, size):
    model = odd(name)
    grid, samples = model.grid(size), model.sample(4000, seed=1)[:, 0]
    (axis,), (weights,) = grid.axes, grid.weights
    assert len(axis) <= size and np.all(np.diff(axis) > 0) and axis[0] >= 0
    assert grid.density == pytest.approx(model.density(axis), rel=1e-9)
    assert covered(grid) == pytest.approx(1, abs=1e-3)
    below = (samples[:, None] <= axis).mean(axis=0)
    up_to = np.cumsum(weights * grid.density)
    assert np.all((below < up_to + 0.03) & (below > np.r_[0, up_to[:-1]] - 0.03))
    densities = model.density(samples)[:, None]
    assert np.all((densities >= grid.levels).mean(axis=0) > grid.mass - 0.03)
    assert np.all((densities > grid.levels * (1 + 1e-6)).mean(axis=0) < grid.mass + 0.03)


@pytest.mark.parametrize(
    "name", ["zeros and cents", "zeros and floats", "tips", "many magnitudes", "bearing", "wind with calms"]
)
def test_the_trapezoid_rule_finds_the_probability_too(name):
    assert integral(odd(name).grid()) == pytest.approx(1, abs=0.015)


def test_money_is_in_whole_cents_with_its_zeros_exact():
    grid = odd("zeros and cents").grid()
    (axis,) = grid.axes
    assert len(axis) == 512 and np.array_equal(axis, axis.round(2)) and axis[0] == 0
    assert grid.density[0] * 0.01 == pytest.approx(0.68, abs=0.01)
    assert list(axis[grid.density >= grid.levels[0]]) == [0]


@pytest.mark.parametrize(
    ("name", "first"), [("counts", [0, 1, 2, 3]), ("ratings", [1, 2, 3, 4]), ("hour", [0, 1, 2, 3])]
)
def test_whole_numbers_are_each_on_the_axis_once(name, first):
    grid = odd(name).grid()
    assert list(grid.axes[0][:4]) == first and np.all(np.diff(grid.axes[0]) == 1)
    assert grid.density.sum() == pytest.approx(1, abs=0.01)


def test_a_periodic_axis_is_one_turn():
    grid = odd("bearing").grid()
    assert list(grid.axes[0][[0, -1]]) == [0, 360]
    assert grid.density[0] == pytest.approx(grid.density[-1]) == pytest.approx(0.0133, abs=0.001)


def test_a_short_axis_does_not_claim_the_values_that_it_leaves_out():
    grid = odd("ratings").grid(2)
    assert list(grid.axes[0]) == [1, 5] and grid.density.sum() == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize("columns", [["payment", "tip"], ["tip", "km"], ["zone", "payment"], ["minutes", "riders"]])
def test_any_two_columns_have_a_grid(columns):
    model = rides()
    grid = model.grid(64, columns=columns)
    for name, axis in zip(columns, grid.axes, strict=True):
        assert list(axis) == (model.description.by_name[name].levels or sorted(axis))
    point = {name: [axis[1]] for name, axis in zip(columns, grid.axes, strict=True)}
    assert grid.density[1, 1] == pytest.approx(model.density(point, columns=columns)[0])
    assert covered(grid) == pytest.approx(1, abs=0.02)


def test_a_grid_that_steps_over_a_ridge_has_no_weights():
    along, across = np.random.default_rng(0).normal(size=(2, 300))
    model = quick(np.column_stack([along, along + 0.005 * across]), 1)
    assert model.grid(32).weights == []
    assert covered(model.grid(1024)) == pytest.approx(1, abs=0.05)


def test_without_columns_a_grid_covers_the_numbers():
    rng = np.random.default_rng(0)
    assert quick({"kind": list("ab" * 50), "x": rng.normal(size=100)}).grid(8).columns == ["x"]


def test_an_axis_ends_at_a_near_bound_and_not_at_a_far_one():
    rows = np.random.default_rng(0).exponential(size=300)
    grid = densitas.fit(rows, "mixture", bounds={"x0": [0, 1e6]}).grid()
    assert grid.axes[0][0] == 0 and grid.axes[0][-1] < 1000 and grid.density[0] > 0


def test_a_conditional_has_a_grid():
    grid = bumps([[0, 0], [10, 10]]).grid(given={"x0": 10})
    assert grid.columns == ["x1"] and np.allclose(grid.density, stats.norm.pdf(grid.axes[0], 10))


@pytest.mark.parametrize(
    ("question", "error", "message"),
    [
        ({}, densitas.InputError, "one or two columns"),
        ({"columns": ["x0"], "size": 1}, densitas.InputError, "size"),
        ({"columns": ["x0"], "size": 10.5}, densitas.InputError, "size"),
        ({"columns": ["x0", "x1"], "size": 1025}, densitas.LimitError, "at most 1,024"),
        ({"columns": ["x0"], "mass": [95]}, densitas.InputError, "mass"),
        ({"columns": ["x0"], "mass": [np.nan]}, densitas.InputError, "mass"),
        ({"columns": ["x0"], "mass": "most"}, densitas.InputError, "mass"),
    ],
)
def test_a_bad_question_is_refused(question, error, message):
    with pytest.raises(error, match=message):
        bumps(np.eye(4, 3)).grid(**question)
