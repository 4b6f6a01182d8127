import numpy as np
import pytest

from densitas.densities.mixture import Mixture


def textbook_em(x, weights, start, steps=300):
    """Dense EM for Student-t components, with no prior and no leaving out."""
    shares, means, dof = np.exp(start.log_weights), start.means.copy(), start.dofs[0]
    scales = start.factors @ start.factors.transpose(0, 2, 1)
    for _ in range(steps):
        offsets = x[:, None] - means
        q = np.einsum("nki,kij,nkj->nk", offsets, np.linalg.inv(scales), offsets)
        joint = shares / np.sqrt(np.linalg.det(scales)) * (1 + q / dof) ** (-(dof + x.shape[1]) / 2)
        owned = weights[:, None] * joint / joint.sum(1, keepdims=True)
        pulls = owned * (dof + x.shape[1]) / (dof + q)
        shares, means = owned.sum(0) / owned.sum(), pulls.T @ x / pulls.sum(0)[:, None]
        scales = np.einsum("nk,nki,nkj->kij", pulls, offsets, offsets) / owned.sum(0)[:, None, None]
    return shares, means, scales


def test_with_many_rows_it_reaches_the_textbook_fixed_point():
    rng = np.random.default_rng(0)
    x = np.concatenate(
        [rng.normal(size=(n, 3)) @ rng.normal(size=(3, 3)) + 5 * k for k, n in enumerate([900, 2000, 1400])]
    )
    weights = rng.uniform(0.5, 2, len(x))
    fit = Mixture.fit(x, weights, 3, rng, dof=10)
    shares, means, scales = textbook_em(x, weights, fit, steps=60)
    assert np.exp(fit.log_weights) == pytest.approx(shares, abs=0.003)
    assert fit.means == pytest.approx(means, abs=0.02)
    assert fit.factors @ fit.factors.transpose(0, 2, 1) == pytest.approx(scales, rel=0.03, abs=0.02)


@pytest.mark.parametrize(("dof", "low", "high"), [(1, 1, 1), (4.5, 3, 7), (1e9, 50, 150)])
def test_the_degrees_of_freedom_follow_the_tails(dof, low, high):
    rng = np.random.default_rng(0)
    assert low <= Mixture.fit(rng.standard_t(dof, (5000, 1)), np.ones(5000), 1, rng).dofs[0] <= high


def test_a_stray_row_keeps_no_component_to_itself():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=(300, 2)), [[40, 40]]]
    assert np.abs(Mixture.fit(x, np.ones(301), 16, rng).means).max() < 10
