"""The fast forms, against the score objective minimised directly over explicit basis functions."""

import numpy as np
import pytest

from densitas.densities.expansion import Expansion
from densitas.estimators.score_matching.equations import Problem, ame, exact_sme, sme_at_centres

RNG = np.random.default_rng(0)
X, POINTS, WEIGHTS = RNG.normal(size=(25, 3)), RNG.normal(size=(10, 3)), RNG.dirichlet(np.ones(25))
PROBLEM, S, LAMBDAS = Problem(X, WEIGHTS, -X / 4), 0.4, np.array([1e-3, 0.3])


def basis(centres, values=0.0, slopes=(0, 0, 0), bends=0.0):
    return [Expansion(c[None], S, np.array([values]), np.array([slopes], float), np.array([bends])) for c in centres]


def minimise(functions, gram, lam):
    parts = [f.derivatives(X) for f in functions]
    gradients = np.array([part.gradient for part in parts])
    a = np.einsum("n,inj,knj->ik", WEIGHTS, gradients, gradients)
    b = [WEIGHTS @ (part.curvature + part.gradient * PROBLEM.base_gradients).sum(1) for part in parts]
    return -np.linalg.solve(a + lam * gram, b) @ [f(POINTS) for f in functions]


def derivative_basis(centres):
    """∂k(x, z)/∂z_p. By the reproducing property, its inner product with f is ∂_p f(z)."""
    functions = [f for centre in centres for axis in np.eye(3) for f in basis([centre], slopes=2 * S * axis)]
    return functions, np.array([f.derivatives(centres).gradient.ravel() for f in functions])


@pytest.mark.parametrize("ridge", [False, True])
def test_ame(ridge):
    functions = basis(X[:12], values=1.0)
    gram = np.eye(12) if ridge else np.array([f(X[:12]) for f in functions])
    for f, lam in zip(ame(PROBLEM, X[:12], S, LAMBDAS, ridge), LAMBDAS, strict=True):
        assert f(POINTS) == pytest.approx(minimise(functions, gram, lam), abs=1e-8)


def test_sme_at_centres():
    for f, lam in zip(sme_at_centres(PROBLEM, X[:8], S, LAMBDAS), LAMBDAS, strict=True):
        assert f(POINTS) == pytest.approx(minimise(*derivative_basis(X[:8]), lam), abs=1e-8)


def test_exact_sme():
    """Its solution lies in the span of the kernel's first derivatives and its Laplacians at the rows."""
    functions = derivative_basis(X)[0] + basis(X, values=-2 * S * 3, bends=4 * S**2)
    parts = [f.derivatives(X) for f in functions]
    gram = np.array([np.r_[part.gradient.ravel(), part.curvature.sum(1)] for part in parts])
    for f, lam in zip(exact_sme(PROBLEM, S, LAMBDAS, precise=True), LAMBDAS, strict=True):
        assert f(POINTS) == pytest.approx(minimise(functions, gram, lam), rel=1e-7, abs=1e-7)
