import numpy as np
import pytest

from densitas.densities.mixture_fitting import fit_mixture, states_of
from densitas.numerics.states.tree import edge_gains, fit_tree


def textbook_em(x, weights, means, dof, is_diagonal, steps=80):
    """Dense EM for Student-t components with missing cells, with no prior and no leaving out."""
    (n, d), size = x.shape, len(means)
    shares, scales = np.full(size, 1 / size), np.tile(np.eye(d), (size, 1, 1))
    patterns = [(seen, (~np.isnan(x) == seen).all(axis=1)) for seen in np.unique(~np.isnan(x), axis=0)]
    for _ in range(steps):
        joint, discount = np.empty((2, size, n))
        filled, unexplained = np.empty((size, n, d)), np.empty((size, n, d, d))
        for k in range(size):
            for seen, rows in patterns:
                offsets, precision = x[rows][:, seen] - means[k, seen], np.linalg.inv(scales[k][np.ix_(seen, seen)])
                distances, slopes = ((offsets @ precision) * offsets).sum(axis=1), precision @ scales[k][seen]
                kernel = (1 + distances / dof) ** (-(dof + seen.sum()) / 2)
                joint[k, rows] = shares[k] * np.sqrt(np.linalg.det(precision)) * kernel
                discount[k, rows] = (dof + seen.sum()) / (dof + distances)
                filled[k, rows], unexplained[k, rows] = (
                    means[k] + offsets @ slopes,
                    scales[k] - scales[k][:, seen] @ slopes,
                )
        resp = weights * joint / joint.sum(axis=0)
        shares = resp.sum(axis=1) / resp.sum()
        means = np.einsum("kn,knd->kd", resp * discount, filled) / (resp * discount).sum(axis=1)[:, None]
        offsets = filled - means[:, None]
        scatters = (offsets * (resp * discount)[..., None]).swapaxes(1, 2) @ offsets
        scales = (scatters + np.einsum("kn,knij->kij", resp, unexplained)) / resp.sum(axis=1)[:, None, None]
        scales = scales * np.eye(d) if is_diagonal else scales
    return shares, means, scales


@pytest.mark.parametrize(("blank", "covariance"), [(0, "full"), (0.2, "full"), (0.2, "diagonal")])
def test_with_many_rows_it_reaches_the_textbook_fixed_point(blank, covariance):
    rng, centres = np.random.default_rng(0), 6.0 * np.arange(3)[:, None] * np.ones(3)
    shapes = np.eye(3) + rng.normal(size=(3, 3, 3)) / 3
    x = np.concatenate([rng.normal(size=(n, 3)) @ shapes[k] + centres[k] for k, n in enumerate([900, 2000, 1400])])
    x[:, 1:][rng.random((len(x), 2)) < blank] = np.nan
    weights = rng.uniform(0.5, 2, len(x))
    shares, means, scales = textbook_em(x, weights, centres, 10, covariance == "diagonal")
    tries = [fit_mixture(x, weights, 3, rng, covariance, dof=10) for _ in range(3)]
    fit = max(tries, key=lambda mixture: weights @ mixture.log_density(x))
    order = np.argsort(fit.means[:, 0])
    assert np.exp(fit.log_weights[order]) == pytest.approx(shares, abs=0.003)
    assert fit.means[order] == pytest.approx(means, abs=0.02)
    assert (fit.factors @ fit.factors.swapaxes(1, 2))[order] == pytest.approx(scales, rel=0.03, abs=0.02)


@pytest.mark.parametrize(("dof", "low", "high"), [(1, 1, 1), (4.5, 3, 7), (1e9, 50, 150)])
def test_the_degrees_of_freedom_follow_the_tails(dof, low, high):
    rng = np.random.default_rng(0)
    assert low <= fit_mixture(rng.standard_t(dof, (5000, 1)), np.ones(5000), 1, rng).dofs[0] <= high


def test_a_stray_row_keeps_no_component_to_itself():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=(300, 2)), [[40, 40]]]
    assert np.abs(fit_mixture(x, np.ones(301), 16, rng).means).max() < 10


def test_many_components_follow_a_curve_though_few_pairs_are_visited():
    rng = np.random.default_rng(0)
    angles, noise = rng.uniform(0, 6, 6000), rng.normal(0, 0.05, 6000)
    x = np.column_stack([angles, np.sin(3 * angles) + noise])
    truth = -np.log(6) - 0.5 * np.log(2 * np.pi * np.e * 0.05**2)
    assert fit_mixture(x[:4000], np.ones(4000), 48, rng, "local").log_density(x[4000:]).mean() > truth - 0.12


def test_one_component_learns_a_chain_of_states_through_blanks_that_depend_on_the_first():
    rng, sizes = np.random.default_rng(0), np.full(3, 2)
    x = (np.cumsum(rng.random((8000, 3)) < [0.3, 0.1, 0.2], axis=1) % 2).astype(float)
    x[(x[:, 0] == 1) & (rng.random(len(x)) < 0.6), 1] = np.nan
    states, weights = states_of(x, 0), np.ones(len(x))
    fit = fit_mixture(x, weights, 1, rng, tree=fit_tree(states, weights, sizes, edge_gains(states, weights, sizes)))
    asked = np.array([[0, 0, 0], [1, 1, 1], [np.nan, 1, np.nan]])
    assert np.exp(fit.log_density(asked)) == pytest.approx([0.7 * 0.9 * 0.8, 0.3 * 0.9 * 0.8, 0.34], abs=0.015)
