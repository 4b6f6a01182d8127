import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from densitas.densities.kde import LATTICE_ROWS, KernelDensity

N = LATTICE_ROWS + 1
LARGE = {
    "normal": lambda rng, d: rng.normal(size=(N, d)),
    "heavy tails": lambda rng, d: rng.standard_cauchy((N, d)),
    "a heap beside sparse rows": lambda rng, d: np.r_[np.zeros((N - 60, d)), rng.normal(size=(60, d))],
    "far from the origin": lambda rng, d: 1e9 + rng.exponential(size=(N, d)),
}


def slow_log_density(kde, points):
    whitening = np.linalg.inv(kde.factor).T
    weights = np.full(len(kde.rows), 1 / len(kde.rows)) if kde.weights is None else kde.weights
    sums = [logsumexp(-(((point - kde.rows) @ whitening) ** 2).sum(1) / 2, b=weights) for point in points]
    return np.array(sums) - np.log(np.diag(kde.factor) * np.sqrt(2 * np.pi)).sum()


def test_it_matches_scipy():
    rng = np.random.default_rng(0)
    x, points, weights = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 3)), rng.normal(size=(50, 3)), rng.random(600)
    theirs = stats.gaussian_kde(x.T, weights=weights)
    ours = KernelDensity(x, np.linalg.cholesky(theirs.covariance), weights / weights.sum())
    assert ours.log_density(points) == pytest.approx(theirs.logpdf(points.T), abs=1e-9)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("kind", LARGE)
def test_the_lattice_is_within_its_tolerance_everywhere(kind, d):
    rng = np.random.default_rng(0)
    x = LARGE[kind](rng, d)
    weights = rng.dirichlet(np.ones(N)) if kind == "normal" else None
    kde = KernelDensity(x, np.array([[0.1, 0], [0.05, 0.08]])[:d, :d], weights)
    points = x[rng.integers(N, size=150)] + rng.normal(size=(150, d)) * np.geomspace(0.05, 30, 150)[:, None]
    assert kde.log_density(points) == pytest.approx(
        slow_log_density(kde, points), abs=1e-4 if d == 2 else 1e-8, rel=1e-12
    )


def test_a_conditional_keeps_the_kernels_that_matter_only_far_away():
    kde = KernelDensity(np.array([[0, 0], [0.1, 0.1], [4, 20]]), 0.3 * np.eye(2))
    conditional, evidence = kde.conditional(np.array([0]), np.array([0.0]))
    assert conditional.log_density(np.array([[20.0]])) + evidence == pytest.approx(
        kde.log_density(np.array([[0, 20.0]]))
    )


def test_a_row_left_out_is_as_if_it_were_never_there():
    x = np.r_[np.random.default_rng(0).normal(size=(300, 3)), [[50.0] * 3]]
    rows, factor = np.array([0, 7, 300]), 0.4 * np.eye(3)
    expected = [KernelDensity(np.delete(x, row, 0), factor).log_density(x[[row]])[0] for row in rows]
    assert KernelDensity(x, factor).log_density_without_own(x[rows], rows) == pytest.approx(expected)


@pytest.mark.parametrize("n", [50, 30_000], ids=["in one block", "in many"])
def test_each_rows_own_conditional_is_exact(n):
    """The kernels are a thin ridge, which no grid along the column would resolve."""
    rng, factor = np.random.default_rng(0), np.array([[0.2, 0], [0.2, 0.001]])
    kde = KernelDensity(rng.normal(size=(n, 1)) + [0, 1e-3] * rng.normal(size=(n, 1)), factor)
    points, rows = kde.sample(70, rng), np.array([69, 0, 69])
    distributions, evidence = kde.predict_number(points, 1)
    quantiles = distributions.quantile(rows, np.array([0.1, 0.5, 0.9]))
    assert distributions.cdf(rows, quantiles) == pytest.approx([0.1, 0.5, 0.9], abs=1e-5)
    conditional, expected = kde.conditional(np.array([0]), points[69, :1])
    assert evidence[69] == pytest.approx(expected)
    cdf = stats.norm.cdf(quantiles[0], conditional.rows[:, 0], conditional.factor[0, 0]) @ conditional.weights
    assert cdf == pytest.approx(0.1, abs=1e-4)


def test_conditionals_under_any_gaps_are_those_of_the_same_mixture():
    rng = np.random.default_rng(0)
    factor, weights = np.tril(rng.uniform(0.2, 0.6, (3, 3))), rng.dirichlet(np.ones(60))
    kde = KernelDensity(rng.normal(size=(60, 3)), factor, weights, rng.uniform(0.5, 2, 60))
    x = np.where(rng.random((40, 3)) < 0.5, np.nan, kde.sample(40, rng))
    (found, evidence), (expected, its_evidence) = (one.predict_number(x, 1) for one in (kde, kde.as_mixture()))
    rows, levels = np.arange(40), rng.uniform(0.01, 0.99, 40)
    assert np.isnan(x[:, [0, 2]]).all(axis=1).any()
    assert evidence == pytest.approx(its_evidence, abs=1e-9)
    assert found.quantile(rows, levels) == pytest.approx(expected.quantile(rows, levels), abs=1e-6)


def test_thinning_hardly_changes_one_columns_density():
    rng = np.random.default_rng(0)
    rows, x = rng.gamma(3, size=(100_000, 1)), np.linspace(0.5, 7, 40)[:, None]
    density = KernelDensity(rows, np.array([[0.05]]), rng.dirichlet(np.ones(len(rows))))
    assert density.thinned().kernels < density.kernels / 3
    assert density.thinned().log_density(x) == pytest.approx(density.log_density(x), abs=0.01)
