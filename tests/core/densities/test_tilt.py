import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.special import ndtr

from densitas.densities.expansion import Expansion
from densitas.densities.mixture import Mixture
from densitas.densities.tilt import Tilt


@pytest.mark.parametrize(("height", "thinness"), [(0.2, 0.01), (2.0, 0.6)], ids=["mild, on a ridge", "strong"])
def test_each_rows_prediction_is_its_conditional(height, thinness):
    rng, factors = np.random.default_rng(0), np.tile([[1, 0], [1, thinness]], (2, 1, 1))
    base = Mixture(np.log([0.4, 0.6]), np.array([[0.0, 0.0], [1.0, 2.0]]), factors, np.array([np.inf, 9]))
    tilt = Tilt.normalised(base, Expansion.of_kernels(rng.normal(size=(8, 2)), 0.6, height * rng.normal(size=8)))
    x, levels = np.array([[-1.0, 0.0], [0.7, 0.0]]), np.array([0.01, 0.3, 0.9])
    distributions, log_evidence = tilt.predict_number(x, 1)
    for row in range(2):
        conditional, evidence = tilt.conditional(np.array([0]), x[row, :1])
        quantiles = distributions.quantile(np.full(3, row), levels)
        assert conditional.distribution().cdf(np.zeros(3, int), quantiles) == pytest.approx(levels, abs=1e-3)
        assert distributions.cdf(np.full(3, row), quantiles) == pytest.approx(levels, abs=1e-6)
        assert log_evidence[row] == pytest.approx(evidence, abs=2e-3)


@pytest.mark.parametrize("height", [0.1, 0.4], ids=["slight", "mild"])
def test_a_marginal_of_several_columns_is_the_joint_averaged_over_the_rest(height):
    rng, keep = np.random.default_rng(0), np.arange(3)
    base = Mixture.round(rng.normal(size=(3, 4)), np.ones(4), 9)
    tilt = Tilt.normalised(base, Expansion.of_kernels(rng.normal(size=(12, 4)), 0.2, height * rng.normal(size=12)))
    x, rest = tilt.sample(20, rng)[:, keep].copy(), np.linspace(-30, 30, 601)
    joint = [np.exp(tilt.log_density(np.column_stack([np.tile(row, (len(rest), 1)), rest]))) for row in x]
    truth = np.log(np.trapezoid(joint, rest))
    error, base_error = (np.abs(one.marginal(keep).log_density(x) - truth).mean() for one in (tilt, base))
    assert error < 0.01 and error < base_error / 5


def tilt_of_five(height):
    rng = np.random.default_rng(1)
    factors = np.tril(rng.normal(size=(3, 5, 5)) / 3, -1) + np.eye(5)
    base = Mixture(np.log([0.2, 0.3, 0.5]), rng.normal(size=(3, 5)), factors, np.array([np.inf, 9, 20]))
    return Tilt.normalised(base, Expansion.of_kernels(rng.normal(size=(20, 5)), 0.2, height * rng.normal(size=20)))


AXIS = np.linspace(-14, 14, 141)
STRENGTHS = pytest.mark.parametrize(("height", "error"), [(0.2, 0.01), (2.0, 0.06)], ids=["mild", "strong"])


def over_both_gaps(tilt, row):
    """The density on a grid over a row's two gaps."""
    points = np.tile(row, (len(AXIS) ** 2, 1))
    points[:, np.isnan(row)] = np.stack(np.meshgrid(AXIS, AXIS, indexing="ij"), axis=-1).reshape(-1, 2)
    return np.exp(tilt.log_density(points)).reshape(len(AXIS), -1)


def with_two_gaps(tilt, count):
    rng = np.random.default_rng(0)
    return np.where(rng.random((count, 5)).argsort(axis=1) < 2, np.nan, tilt.sample(count, rng))


@STRENGTHS
def test_scattered_gaps_are_integrated_out(height, error):
    tilt = tilt_of_five(height)
    x = with_two_gaps(tilt, 12)
    truth = np.log([np.trapezoid(np.trapezoid(over_both_gaps(tilt, row), AXIS), AXIS) for row in x])
    found = tilt.log_density(x)
    assert np.abs(found - truth).mean() < error < np.abs(tilt.base.log_density(x) - truth).mean() / 5
    assert tilt.derivatives(x).value == pytest.approx(found)
    assert [tilt.log_density(row[None])[0] for row in x] == pytest.approx(found)


@STRENGTHS
def test_a_prediction_allows_for_the_rows_other_gap(height, error):
    tilt, levels, errors = tilt_of_five(height), np.array([0.05, 0.5, 0.95]), []
    for row in with_two_gaps(tilt, 12):
        distributions, _ = tilt.predict_number(row[None], int(np.isnan(row).argmax()))
        cdf = cumulative_trapezoid(over_both_gaps(tilt, row).sum(axis=1), AXIS, initial=0)
        errors.append(np.interp(distributions.quantile(np.zeros(3, int), levels), AXIS, cdf / cdf[-1]) - levels)
    assert np.abs(errors).mean() < error


@STRENGTHS
def test_the_slope_of_a_row_with_gaps_is_that_of_the_integral(height, error):
    tilt, step, errors = tilt_of_five(height), 1e-3, []
    for row in with_two_gaps(tilt, 6):
        j = int(np.isnan(row).argmin())
        ahead, behind = (np.log(over_both_gaps(tilt, row + sign * step * np.eye(5)[j]).sum()) for sign in (1, -1))
        gradient = tilt.derivatives(row[None]).gradient[0]
        errors.append(gradient[j] - (ahead - behind) / (2 * step))
        assert not gradient[np.isnan(row)].any()
    assert np.abs(errors).mean() < error


@STRENGTHS
@pytest.mark.parametrize("keep", [[2], [0, 3]])
def test_rows_of_few_cells_agree_with_the_fitted_marginal(height, error, keep):
    tilt = tilt_of_five(height)
    x = tilt.sample(30, np.random.default_rng(0))
    rows = np.where(np.isin(np.arange(5), keep), x, np.nan)
    assert np.abs(tilt.log_density(rows) - tilt.marginal(np.array(keep)).log_density(x[:, keep].copy())).mean() < error


def test_a_wide_marginal_answers_as_rows_with_gaps_do():
    tilt, keep = tilt_of_five(0.2), np.array([3, 0, 4, 1])
    marginal = tilt.marginal(keep)
    x = marginal.sample(5, np.random.default_rng(0))
    rows = np.full((5, 5), np.nan)
    rows[:, keep] = x
    assert np.array_equal(marginal.log_density(x), tilt.log_density(rows))
    assert np.array_equal(marginal.derivatives(x).gradient, tilt.derivatives(rows).gradient[:, keep])
    assert np.array_equal(marginal.predict_number(x, 2)[1], tilt.predict_number(rows, 4)[1])
    conditional, evidence = marginal.conditional(np.array([1]), x[0, 1:2])
    joint = conditional.log_density(x[:1, [0, 2, 3]].copy()) + evidence
    assert joint == pytest.approx(marginal.log_density(x[:1]), abs=0.03)


def test_a_far_row_with_gaps_follows_the_base_however_strong_the_tilt():
    rng, base = np.random.default_rng(0), Mixture.round(np.zeros((1, 5)), np.full(5, 2.0))
    tilt = Tilt.normalised(base, Expansion.of_kernels(rng.normal(size=(20, 5)), 0.3, np.ones(20)))
    x = np.array([[300, np.nan, np.nan, np.nan, 1]])
    assert tilt.log_density(x) == pytest.approx(base.log_density(x) - tilt.log_partition, abs=1e-6)
    quantiles = tilt.predict_number(x, 2)[0].quantile(np.zeros(2, int), ndtr(np.array([0.0, 1.0])))
    assert quantiles == pytest.approx([0, 2], abs=1e-3)
