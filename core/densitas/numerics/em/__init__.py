"""EM for a mixture of Student-t components.

Three things set it apart from the textbook's.

It is sparse. Each component keeps a list of the rows that it has a share in, and only those pairs are visited, but
for a few sweeps over all pairs. So the cost hardly grows with the number of components.

Its E step leaves each row out. A row is judged by what each component would be without it, which is a rank-one
downdate, so components cannot collapse onto a few rows.

Each covariance is shrunk toward the harmonic mean of them all, which is the fitted scale of an inverse-Wishart prior.
The usual pooled covariance is set by the widest components, and would thicken the thin ones.
"""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, student_exponent, student_log_constant
from densitas.numerics.em.expect import expect, sweep
from densitas.numerics.em.maximise import harmonic_mean, maximise
from densitas.numerics.em.state import BLOCK, DIAGONAL, FULL, TIED, Components, Pairs, add_up
from densitas.numerics.kernel import squared_distances
from densitas.options import Covariance

_FORMS: dict[Covariance, int] = {"full": FULL, "tied": TIED, "diagonal": DIAGONAL}
_DOFS = (1.0, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 25.0, 50.0, 150.0)
_FIRST_DOF = 6
_RICH_DOF = 5  # the highest rung for many components, whose tails stand in for their own uncertainty
_SWEEPS = (1, 3, 7, 15, 31, 63, 127)


@compiled
def _pulls(pairs: Pairs, dof: float, d: int) -> Floats:
    pulls = np.empty(len(pairs.rows))
    for p in range(len(pulls)):
        pulls[p] = pairs.shares[p] * (dof + d) / (dof + pairs.distances[p])
    return pulls


@compiled
def _dof_likelihood(pairs: Pairs, dof: float, d: int) -> float:
    constant, total = student_log_constant(dof, d), 0.0
    for p in range(len(pairs.rows)):
        total += pairs.shares[p] * (constant - student_exponent(pairs.distances[p], dof, d))
    return total


@compiled
def _nearest_seeds(x: Floats, columns: Floats, weights: Floats, draws: Floats) -> Ints:
    """Each row's nearest seed. A seed is drawn in proportion to its distance from those before it."""
    n = len(x)
    labels, nearest, distances, odds = np.zeros(n, np.int64), np.full(n, np.inf), np.empty(n), weights.copy()
    for k in range(len(draws)):
        seed, left = 0, draws[k] * add_up(odds)
        while seed < n - 1 and left >= odds[seed]:
            left -= odds[seed]
            seed += 1
        squared_distances(x, seed, columns, distances)
        for i in range(n):
            labels[i] = k if distances[i] < nearest[i] else labels[i]
            nearest[i] = min(nearest[i], distances[i])
            odds[i] = weights[i] * math.sqrt(nearest[i])
    return labels


@compiled
def _likelier_rung(pairs: Pairs, rung: int, top: int, d: int) -> int:
    here = _dof_likelihood(pairs, _DOFS[rung], d)
    if rung < top and _dof_likelihood(pairs, _DOFS[rung + 1], d) > here:
        return rung + 1
    return rung - 1 if rung > 0 and _dof_likelihood(pairs, _DOFS[rung - 1], d) > here else rung


@compiled
def _iterate(
    x: Floats, weights: Floats, pairs: Pairs, form: int, dof: float, floors: Floats, steps: int, tolerance: float
) -> tuple[Components, float]:
    """A `dof` of 0 is chosen along the way."""
    d, size, free = len(x), len(pairs.starts) - 1, dof == 0
    top = _RICH_DOF if size > 12 else len(_DOFS) - 1
    rung = min(_FIRST_DOF, top)
    work, prior, log_densities = np.empty((4, d * max(d, BLOCK))), np.empty((0, 0)), np.empty(0)
    best, stalls, step = -np.inf, 0, 0
    while True:
        dof = _DOFS[rung] if free else dof
        pulls = _pulls(pairs, dof, d)
        fit = maximise(x, pairs, pulls, form, floors, prior, work)
        if step == steps or stalls == 3:
            return fit, dof
        if size > 1 and form != TIED:
            prior = harmonic_mean(fit, form)
        if size > 1 and step in _SWEEPS:
            pairs, pulls = sweep(x, pairs, pulls, fit, form, dof, log_densities, work)
        pairs, log_densities = expect(x, weights, pairs, pulls, fit, form, dof, work)
        if free and (step % 2 or size == 1):
            rung = _likelier_rung(pairs, rung, top, d)
        likelihood = np.dot(weights, log_densities) / add_up(weights)
        stalls = stalls + 1 if likelihood < best + tolerance else 0
        best, step = max(best, likelihood), step + 1


def fit_components(
    x: Floats,
    weights: Floats,
    size: int,
    covariance: Covariance,
    dof: float | None,
    floors: Floats,
    rng: np.random.Generator,
) -> tuple[Components, float]:
    """Fit standardised rows, whose weights sum to their effective number. `floors` are the smallest variances."""
    (n, d), columns = x.shape, np.ascontiguousarray(x.T)
    labels = _nearest_seeds(x, columns, weights, rng.random(size))
    rows = np.argsort(labels.astype(np.uint16 if size < 2**16 else np.int64), kind="stable")
    starts = np.searchsorted(labels[rows], np.arange(size + 1))
    # A first, crude distance keeps a stray row from setting the scale.
    pairs = Pairs(starts, rows, weights[rows], np.maximum(np.einsum("ij,ij->i", x, x)[rows] / 25, d))
    # Small fits run to convergence. Large ones are averaged, which gains more than further steps would.
    steps = int(min(max(1e6 / ((n + d * d) * d * min(size, 8)), 15 if size > 12 else 25), 200))
    return _iterate(columns, weights, pairs, _FORMS[covariance], float(dof or 0), floors, steps, 1e-4 * d**1.5)
