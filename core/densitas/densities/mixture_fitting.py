"""A `Mixture` from one run of EM. It serves the mixture estimator, and the proposals that normalise a tilt."""

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.mixture import Mixture
from densitas.densities.states import StateTrees
from densitas.numerics.em import Covariance, expectation_maximisation
from densitas.numerics.states.tree import NO_TREE, Tree
from densitas.numerics.statistics import effective_size, robust_scale
from densitas.numerics.triangular import inverses

_FEWEST_ROWS = 1.5  # in a component that is kept. One with fewer has only kept a stray row out of the others
_LEAST_VARIANCE = 1e-26  # of a standardised column: near the square of what floats resolve


def states_of(x: Floats, n_numbers: int) -> Ints:
    """A batch's states as integers, with −1 where one is not observed."""
    return np.fmax(x[:, n_numbers:], -1).astype(np.int64)


def _predictions(gaussian: Mixture, x: Floats) -> Floats:
    """Each cell's mean given the other observed cells of its row. Both kinds follow from the marginal's derivatives."""
    _, gradient, curvature = gaussian.derivatives(x)
    is_gap = np.isnan(x)
    of_gaps = gaussian.means[0] - gradient @ gaussian.pooled_covariance
    return np.where(is_gap, of_gaps, x - gradient / np.where(curvature < 0, curvature, -np.inf))


def fit_mixture(
    x: Floats,
    weights: Floats,
    n_components: int,
    rng: np.random.Generator,
    covariance: Covariance = "full",
    dof: float | None = None,
    resolutions: Floats | float = 0.0,
    tree: Tree | None = None,
    gaussian: Mixture | None = None,
) -> Mixture:
    """Fit the batch `x` from a random start.

    With no `dof`, the degrees of freedom are fitted. No component is narrower than half of its column's resolution,
    so ties cannot become spikes. `tree` is over the batch's states, if it has any. Gaps start at their conditional
    means under `gaussian`, one Gaussian over the numbers, if that is given.
    """
    tree = tree or NO_TREE
    d = x.shape[1] - len(tree.layout)
    centre, scale = robust_scale(x[:, :d], weights)
    reg_covar = (resolutions / scale) ** 2 / 4 + _LEAST_VARIANCE
    weights = weights * (effective_size(weights) / weights.sum())
    predicted = None if gaussian is None else (_predictions(gaussian, x[:, :d].copy()) - centre) / scale
    fit, dof, factors = expectation_maximisation(
        (x[:, :d] - centre) / scale,
        predicted,
        states_of(x, d),
        weights,
        tree,
        n_components,
        covariance,
        dof,
        reg_covar,
        rng,
    )
    kept = fit.counts >= min(_FEWEST_ROWS, fit.counts.max() / 2)
    return Mixture(
        log_weights=np.log(fit.counts[kept] / fit.counts[kept].sum()),
        means=centre + scale * fit.means[kept],
        factors=scale[:, None] * inverses(fit.precisions_cholesky[kept]),
        dofs=np.full(kept.sum(), dof),
        states=StateTrees.of(tree, factors[:, kept]) if len(tree.layout) else None,
    )
