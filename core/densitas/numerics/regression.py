"""Fitting the log of the ratio between two measures that are given as weights on the same points."""

import numpy as np

from densitas.arrays import Floats


def fit_log_ratio(features: Floats, gram: Floats, masses: Floats, base_masses: Floats, penalty: float) -> Floats:
    """The α that makes base_masses·exp(features·α) most like `masses`, up to a factor, less penalty·αᵀ·gram·α/2.

    It is a Poisson regression, solved by Newton's method with step halving.
    """
    eigenvalues, vectors = np.linalg.eigh(gram)
    kept = eigenvalues > 1e-9 * eigenvalues[-1]
    basis = vectors[:, kept] / np.sqrt(eigenvalues[kept])
    design = np.column_stack([features @ basis, np.ones(len(features))])
    ridge = np.r_[np.full(basis.shape[1], penalty), 0]

    def loss(theta: Floats) -> float:
        f = design @ theta
        return float(base_masses @ np.exp(np.minimum(f, 300)) - masses @ f + 0.5 * ridge @ theta**2)

    theta = np.zeros(design.shape[1])
    for _ in range(30):
        fitted = base_masses * np.exp(np.minimum(design @ theta, 300))
        gradient = design.T @ (fitted - masses) + ridge * theta
        scaled = design * np.sqrt(fitted)[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(ridge), gradient)
        before = loss(theta)
        while loss(theta - step) > before:
            step /= 2
        theta -= step
        if gradient @ step < penalty:
            break
    return np.asarray(basis @ theta[:-1])
