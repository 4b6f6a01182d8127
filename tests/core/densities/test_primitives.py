"""Each kind of density agrees with itself: its derivatives, marginals, conditionals and samples with its values."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from densitas.densities.expansion import Expansion
from densitas.densities.kde import KernelDensity
from densitas.densities.mixture import Mixture
from densitas.densities.stack import Stack
from densitas.densities.tilt import Tilt
from densitas.densities.warped import Warped
from densitas.selection.warps import column_edges, fit_warp

FIRST, SECOND = np.array([0]), np.array([1])
AXIS = np.linspace(-25, 25, 5001)


def make(kind, d):
    rng = np.random.default_rng(d)
    factors = np.tril(rng.normal(size=(3, d, d)) / 3, -1) + np.eye(d) * rng.uniform(0.5, 1, (3, 1, d))
    mixture = Mixture(np.log([0.2, 0.3, 0.5]), rng.normal(size=(3, d)), factors, np.array([np.inf, 9, 30]))
    rows = rng.normal(size=(30, d))
    kde = KernelDensity(rows, factors[0] / 2, rng.dirichlet(np.ones(30)), rng.uniform(0.5, 2, 30))
    if kind == "tilt":
        f = Expansion(rows[:8], 0.6, rng.normal(size=8) / 2, rng.normal(size=(8, d)) / 2, rng.normal(size=8) / 9)
        return Tilt.normalised(mixture, f)
    if kind == "warped":
        x, weights = rng.gumbel(size=(300, d)), np.ones(300)
        edges = column_edges(x, weights, np.tile([-3, np.inf], (d, 1)), 0)
        return Warped(fit_warp("quantile", x, weights, edges, [np.empty((2, 0))] * d), mixture)
    return {"mixture": mixture, "kde": kde, "stack": Stack.of([mixture, kde], [0.4, 0.6])}[kind]


@pytest.fixture(params=["mixture", "kde", "tilt", "warped", "stack"])
def kind(request):
    return request.param


def along_second(density, first):
    return np.exp(density.log_density(np.column_stack([np.full(len(AXIS), first), AXIS])))


def test_derivatives_match_finite_differences(kind):
    density, step = make(kind, 5), 1e-4
    x = np.random.default_rng(0).normal(size=(20, 5)) * 0.8
    value, gradient, curvature = density.derivatives(x)
    assert value == pytest.approx(density.log_density(x), abs=1e-12)
    for j, shift in enumerate(step * np.eye(5)):
        ahead, behind = density.log_density(x + shift), density.log_density(x - shift)
        assert gradient[:, j] == pytest.approx((ahead - behind) / (2 * step), abs=1e-5)
        assert curvature[:, j] == pytest.approx((ahead - 2 * value + behind) / step**2, abs=2e-3)


def test_a_marginal_is_the_integral_of_the_joint(kind):
    density, firsts = make(kind, 2), np.array([-1.0, 0.2, 1.5])
    integrals = [np.trapezoid(along_second(density, first), AXIS) for first in firsts]
    marginal = density.marginal(FIRST)
    assert np.exp(marginal.log_density(firsts[:, None])) == pytest.approx(integrals, rel=3e-3)
    assert np.trapezoid(np.exp(marginal.log_density(AXIS[:, None])), AXIS) == pytest.approx(1, abs=3e-3)


def test_a_conditional_is_the_joint_over_the_marginal(kind):
    density = make(kind, 2)
    conditional, evidence = density.conditional(FIRST, np.array([0.7]))
    joint = along_second(density, 0.7)
    assert np.exp(evidence) == pytest.approx(np.trapezoid(joint, AXIS), rel=3e-3)
    assert np.exp(conditional.log_density(AXIS[:, None]) + evidence) == pytest.approx(joint, abs=1e-10)


def test_columns_can_be_reordered(kind):
    density, order = make(kind, 3), np.array([2, 0, 1])
    x = np.random.default_rng(0).normal(size=(9, 3))
    assert density.marginal(order).log_density(x[:, order].copy()) == pytest.approx(density.log_density(x))


def test_samples_follow_the_marginal(kind):
    density = make(kind, 4)
    cdf = partial(density.marginal(SECOND).distribution().cdf, np.zeros(20_000, np.int64))
    assert stats.kstest(density.sample(20_000, np.random.default_rng(0))[:, 1].copy(), cdf).pvalue > 0.005


def test_a_mixture_matches_scipy():
    mixture, x = make("mixture", 4), 3 * np.random.default_rng(0).normal(size=(500, 4))
    parts = zip(mixture.log_weights, mixture.means, mixture.factors, mixture.dofs, strict=True)
    expected = sum(np.exp(w) * stats.multivariate_t(mean, f @ f.T, df=dof).pdf(x) for w, mean, f, dof in parts)
    assert mixture.log_density(x) == pytest.approx(np.log(expected), abs=1e-11)
