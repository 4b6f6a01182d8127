"""The compact kernels, against the obvious sum over every row."""

import numpy as np
import pytest
from scipy import stats

from densitas.densities.kde import CompactKernelDensity

# Each has a mean of 0 and a variance of 1.
REFERENCES = {
    "epanechnikov": stats.beta(2, 2, -(5**0.5), 2 * 5**0.5),
    "triangular": stats.triang(0.5, -(6**0.5), 2 * 6**0.5),
    "uniform": stats.uniform(-(3**0.5), 2 * 3**0.5),
    "biweight": stats.beta(3, 3, -(7**0.5), 2 * 7**0.5),
}
pytestmark = pytest.mark.parametrize("kernel", REFERENCES)


def make(kernel, n, d, is_plain=False, offset=0.0):
    rng = np.random.default_rng([n, d])
    rows, sds = offset + rng.normal(size=(n, d)), rng.uniform(0.2, 0.5, d)
    weights, widths = (None, None) if is_plain else (rng.dirichlet(np.ones(n)), rng.uniform(0.5, 2, n))
    points = offset + 1.5 * rng.normal(size=(20, d))
    return CompactKernelDensity(rows, np.diag(sds), weights, widths, kernel=kernel), points


def slow_sum(kde, points, cumulative=None):
    sds, reference = np.diag(kde.factor) * kde.row_widths[:, None], REFERENCES[kde.kernel]
    u = (points[:, None] - kde.rows) / sds
    factors = np.where(np.isnan(u), 1, reference.pdf(u) / sds)
    if cumulative is not None:
        factors[..., cumulative] = reference.cdf(u[..., cumulative])
    return factors.prod(axis=2) @ kde.row_weights


@pytest.mark.parametrize("is_plain", [True, False])
@pytest.mark.parametrize(("n", "d", "offset"), [(1, 1, 0), (700, 1, 1e9), (129, 2, 0), (600, 5, 0)])
def test_the_density_is_the_obvious_sum_with_any_cells_missing(kernel, n, d, offset, is_plain):
    kde, points = make(kernel, n, d, is_plain, offset)
    points[:5, 0] = points[3:8, -1] = np.nan
    points[-1] = 1e140
    assert np.exp(kde.log_density(points)) == pytest.approx(slow_sum(kde, points), rel=1e-10, abs=0)


def test_other_bandwidths_come_from_the_same_tree(kernel):
    kde, points = make(kernel, 300, 2)
    expected = [kde.widened(bandwidth).log_density(points) for bandwidth in (0.3, 4)]
    assert kde.log_densities(points, np.array([0.3, 4])) == pytest.approx(np.array(expected))


def test_derivatives_match_finite_differences(kernel):
    (kde, points), step = make(kernel, 200, 3), 1e-5
    points = points / 3
    points[0, 1] = np.nan
    value, gradient, curvature = kde.derivatives(points)
    assert value == pytest.approx(kde.log_density(points))
    for j, shift in enumerate(step * np.eye(3)):
        ahead, behind = kde.log_density(points + shift), kde.log_density(points - shift)
        assert gradient[:, j] == pytest.approx((ahead - behind) / (2 * step), abs=1e-6)
        assert curvature[:, j] == pytest.approx((ahead - 2 * value + behind) / step**2, abs=1e-3)


def test_a_conditional_is_the_joint_over_the_marginal(kernel):
    kde, points = make(kernel, 200, 3)
    points[:, 1], given = 0.4, np.array([1])
    conditional, evidence = kde.conditional(given, np.array([0.4]))
    assert evidence == pytest.approx(kde.marginal(given).log_density(np.array([[0.4]]))[0])
    assert conditional.log_density(points[:, [0, 2]]) + evidence == pytest.approx(kde.log_density(points))
    assert kde.conditional(given, np.array([50.0]))[1] == -np.inf


@pytest.mark.parametrize("is_plain", [True, False])
def test_each_rows_own_conditional_is_exact(kernel, is_plain):
    kde, points = make(kernel, 400, 3, is_plain)
    points, rows = points / 3, np.arange(20)
    points[:4, 0] = np.nan
    distributions, evidence = kde.predict_number(points, 1)
    assert distributions.cdf(rows, points[:, 1]) * np.exp(evidence) == pytest.approx(
        slow_sum(kde, points, 1), rel=1e-10
    )
    levels = np.linspace(0.001, 0.999, 20)
    assert distributions.cdf(rows, distributions.quantile(rows, levels)) == pytest.approx(levels, rel=1e-7)


def test_a_quantile_at_the_level_of_a_gap_is_where_the_gap_starts(kernel):
    kde = CompactKernelDensity(np.array([[0.0], [100.0]]), np.eye(1), kernel=kernel)
    median = kde.distribution().quantile(np.zeros(1, int), np.array([0.5]))
    assert median == pytest.approx([REFERENCES[kernel].support()[1]], abs=0.02)


def test_samples_follow_the_cdf(kernel):
    kde = make(kernel, 2, 2)[0]
    distribution = kde.marginal(np.array([1])).distribution()
    sample = kde.sample(10_000, np.random.default_rng(0))[:, 1]
    assert stats.kstest(sample, lambda x: distribution.cdf(np.zeros(len(x), int), x)).pvalue > 0.005


def test_a_row_left_out_is_as_if_it_were_never_there(kernel):
    x, rows = np.r_[np.random.default_rng(0).normal(size=(100, 2)), [[50.0] * 2]], np.array([0, 7, 100])

    def of(x):
        return CompactKernelDensity(x, 0.4 * np.eye(2), kernel=kernel)

    expected = [of(np.delete(x, row, 0)).log_density(x[[row]])[0] for row in rows]
    assert of(x).log_density_without_own(x[rows], rows) == pytest.approx(expected)
