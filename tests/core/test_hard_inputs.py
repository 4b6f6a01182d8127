"""Kinds of input that break other density estimators. Estimates are held to sampling error, about 25%."""

import numpy as np
import pytest
from scipy.special import logsumexp

import densitas
from densitas import InputError

METHODS = ["auto", "kde", "sme", "ame", "mixture"]
every_method = pytest.mark.parametrize("method", METHODS)


def near(value):
    return pytest.approx(value, rel=0.25)


def test_a_far_point_does_not_underflow(rng):
    model = densitas.fit(rng.normal(size=200), "kde", {"bandwidth": 0.3})
    assert model.log_density([50])[0] == pytest.approx(-12803.74, abs=0.01)


def test_sparse_regions_get_the_exact_sum(rng):
    x, points = rng.normal(size=(1000, 2)), 3 * rng.normal(size=(300, 2))
    exact = logsumexp(-((points[:, None] - x) ** 2).sum(2) / 0.08, axis=1) - np.log(1000 * 2 * np.pi * 0.04)
    assert densitas.fit(x, "kde", {"bandwidth": 0.2}).log_density(points) == pytest.approx(exact, abs=1e-9)


@every_method
def test_a_large_offset_changes_nothing(rng, method):
    x = rng.normal(0, 3600, 300)
    shifted = densitas.fit(1.7e9 + x, method).density([1.7e9, 1.7e9 + 5000])
    assert shifted[0] == near(1.1e-4)
    assert shifted == pytest.approx(densitas.fit(x, method).density([0, 5000]), rel=1e-4)


@every_method
def test_columns_may_have_very_different_scales(rng, method):
    x = rng.normal(size=(1000, 2)) * [1e-3, 1e4]
    assert densitas.fit(x[:500], method).log_density(x[500:]).mean() == pytest.approx(-5.2, abs=0.15)


@every_method
def test_units_only_rescale_the_density(rng, method):
    x = np.column_stack([rng.lognormal(size=150), np.round(rng.normal(0, 3, 150))])
    units = np.array([1e-3, 7.0])
    rescaled = densitas.fit(x * units, method).log_density(x * units) + np.log(units).sum()
    assert rescaled == pytest.approx(densitas.fit(x, method).log_density(x), abs=1e-3)


@every_method
def test_heavy_tails(rng, method):
    model = densitas.fit(rng.standard_cauchy(1000), method)
    angles = (np.arange(200_000) + 0.5) / 200_000 * np.pi - np.pi / 2
    assert model.density([0])[0] == near(0.318)
    assert np.mean(model.density(np.tan(angles)) / np.cos(angles) ** 2) * np.pi == pytest.approx(1, abs=0.01)


@every_method
def test_rounded_values_give_a_smooth_density(rng, method):
    model = densitas.fit(np.round(rng.normal(0, 3, 200)), method)
    assert model.density([0, 0.5]) == near([0.13, 0.13])
    assert model.summary.point_masses == []


@every_method
def test_repeated_rows_count_once(rng, method):
    x, points = rng.normal(size=100), np.linspace(-2, 2, 9)
    assert densitas.fit(np.repeat(x, 2), method).density(points) == pytest.approx(
        densitas.fit(x, method).density(points)
    )


@every_method
def test_a_point_mass_is_reported_and_distorts_nothing(rng, method):
    model = densitas.fit(np.r_[np.zeros(160), rng.exponential(size=40)], method)
    (mass,) = model.summary.point_masses
    assert (mass.value, mass.mass) == (0, 0.8)
    below, upto, half = model.cdf([-0.05, 0.05, 0.5])
    assert below < 0.01
    assert upto == pytest.approx(0.8, abs=0.08)
    assert 1 - half == near(0.12)


@every_method
def test_bounds(rng, method):
    x = np.r_[0, rng.exponential(size=1000)]
    below, on, inside = densitas.fit(x, method, bounds={"x0": [0, None]}).density([-1e-9, 0, 0.05])
    assert below == 0
    assert 0.2 < on < 5
    assert inside == near(0.95)


@every_method
def test_positive_data_stays_positive_without_bounds(rng, method):
    assert densitas.fit(rng.lognormal(3, 1.2, 1000), method).cdf([0])[0] < 0.005


@every_method
def test_selection_uses_the_weights(rng, method):
    x = rng.uniform(-10, 10, 1000)
    assert densitas.fit(x, method, weights=np.exp(-(x**2) / 0.5)).density([0])[0] == near(0.8)


@every_method
def test_one_dominant_weight_is_refused(rng, method):
    with pytest.raises(InputError, match="effective sample size is 1;"):
        densitas.fit(rng.normal(size=100), method, weights=np.r_[1, np.full(99, 1e-20)])


@every_method
def test_collinear_columns_fit_with_a_warning(rng, method):
    model = densitas.fit(rng.normal(size=(200, 1)) * [1, 2], method)
    assert "'x0', 'x1' are collinear" in model.summary.warnings[0]
    on, off = model.log_density([[0.5, 1], [0.5, 0]])
    assert np.isfinite(off)
    assert on > off + 5
    assert model.density([0], columns=["x0"])[0] == near(0.4)


@every_method
def test_a_row_off_a_constant_column_is_an_outlier(rng, method):
    model = densitas.fit(np.c_[rng.normal(size=200), np.ones(200)], method)
    assert [column.name for column in model.description.ignored_columns] == ["x1"]
    answer = model.outliers([[0, 1], [0, 2], [30, 1]])
    assert answer.is_outlier.tolist() == [False, True, True]
    assert answer.strange_columns == [[], ["x1"], ["x0"]]
    assert answer.outlier_score.argmax() == 1


@every_method
def test_a_missing_cell_drops_its_row(rng, method):
    model = densitas.fit(np.r_[rng.normal(size=99), np.nan], method)
    assert (model.description.rows, model.description.rows_dropped) == (99, 1)
    assert np.isnan(model.log_density([0, np.nan])).tolist() == [False, True]


@every_method
def test_transposed_data_is_refused(rng, method):
    with pytest.raises(InputError, match="transpose"):
        densitas.fit(rng.normal(size=(2, 100)), method)


@every_method
def test_many_columns(rng, method):
    model = densitas.fit(rng.normal(size=(400, 16)), method)
    assert model.log_density(rng.normal(size=(4000, 16))).mean() > -8 * np.log(2 * np.pi * np.e) - 0.2


@every_method
def test_an_outlier_in_the_training_file_is_flagged_when_it_is_scored(rng, method):
    x = np.r_[rng.normal(size=(500, 8)), np.full((1, 8), 50)]
    model = densitas.fit(x, method)
    flagged = model.outliers(x).is_outlier
    assert flagged[-1]
    assert flagged[:-1].mean() < 0.02
    assert 0.002 < model.outliers(rng.normal(size=(5000, 8))).is_outlier.mean() < 0.025


@every_method
def test_quantiles_invert_the_cdf(rng, method):
    model, levels = densitas.fit(rng.lognormal(size=50), method), [1e-6, 0.01, 0.5, 0.999]
    assert model.cdf(model.quantile(levels)) == pytest.approx(levels, rel=1e-7)


@every_method
@pytest.mark.parametrize("stray", [50, 1e9])
def test_a_stray_value_leaves_the_rest_alone(rng, method, stray):
    assert densitas.fit(np.r_[rng.normal(size=500), stray], method).density([-1, 0, 1]) == near([0.242, 0.399, 0.242])


@every_method
def test_far_apart_modes_keep_their_weights_and_shapes(rng, method):
    x = rng.normal(size=(500, 2))
    x[:100, 0] += 1e6
    assert densitas.fit(x, method).density([[0, 0], [1e6, 0]]) == pytest.approx([0.127, 0.032], rel=0.35)


@every_method
@pytest.mark.parametrize("shape", [(10, 1), (10, 3), pytest.param((12, 256), marks=pytest.mark.system)])
def test_tiny_tables_fit_and_the_density_keeps_falling(rng, method, shape):
    model = densitas.fit(rng.normal(size=shape), method)
    far = model.log_density(np.outer([10, 1e3, 1e6, 1e12, 1e100], np.ones(shape[1])))
    assert np.isfinite(far).all()
    assert (np.diff(far) < 0).all()
    assert np.isfinite(model.log_density(np.full((1, shape[1]), -1e308))).all()
