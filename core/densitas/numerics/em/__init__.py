"""EM for a mixture whose components are a Student-t over the numbers times a tree over the states.

Three things set it apart from the textbook's.

It is sparse. Each component keeps a list of the rows that it has a part in, and only those pairs are visited, but
for a few sweeps that look farther. So the cost hardly grows with the number of components.

Its E step leaves each row out. A row is judged by what each component would be without it, so components cannot
collapse onto a few rows.

Its components borrow from one another: see `priors.py` for the numbers, and `states.py` for the states.
"""

from typing import Literal, NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, student_exponent
from densitas.numerics.em.arrays import (
    BLOCK,
    DIAGONAL,
    FULL,
    LOCAL,
    TIED,
    WORK_LINES,
    Components,
    Numbers,
    Pairs,
    add_up,
    inner_product,
    zero_components,
)
from densitas.numerics.em.expectation import expect, log_constants
from densitas.numerics.em.maximisation import first_guess, maximise
from densitas.numerics.em.priors import harmonic_means, nearest_components
from densitas.numerics.em.start import first_pairs, with_gaps_guessed
from densitas.numerics.em.states import States, maximise_states, redraw_gaps
from densitas.numerics.em.sweeping import sweep
from densitas.numerics.states.tree import Tree

Covariance = Literal["full", "local", "tied", "diagonal"]

_FORMS: dict[Covariance, int] = {"full": FULL, "local": LOCAL, "tied": TIED, "diagonal": DIAGONAL}
_DOFS = (1.0, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 25.0, 50.0, 150.0)  # from Cauchy to all but Gaussian
_FIRST_DOF = _DOFS.index(15.0)
# Beyond this many components, each rests on few rows, and heavy tails stand in for its uncertainty.
MANY_COMPONENTS, _HIGHEST_DOF_OF_MANY = 12, _DOFS.index(10.0)
# The steps that look for new pairs: ever rarer, as the components settle. Thin components grow only by these.
_SWEEPS = (1, 2, 4, 8, 16, 32, 64, 128)
_TUNINGS = (1, 4, 16, 64)  # the steps that choose the states' shrinkage, besides the last
_EARLY_STEPS = 4  # each of which redraws the unobserved states. After them, every other step does
_PATIENCE = 3  # steps that gain nothing, before EM stops
_TOLERANCE = 1e-4  # nats a row that count as a gain in one column. Noise grows with the columns, and so does this
# Small fits run to convergence. Large ones are averaged over restarts, which gains more than further steps would.
_WORK_TO_CONVERGE, _FEWEST_STEPS, _FEWEST_STEPS_OF_MANY, _MOST_STEPS = 1e6, 25, 15, 200
_WORK_WITH_STATES = 2e5  # whose components stand for no true clusters, so that converging gains little
_PAIRS_PER_ROW = 8  # at most, in reckoning the work of a step


class Solution(NamedTuple):
    """What a run of EM found."""

    components: Components
    dof: float
    factors: Floats  # (factors, K), for the states


@compiled
def _likelier_dof(numbers: Numbers, pairs: Pairs, distances: Floats, index: int, highest: int) -> int:
    """The index in `_DOFS` that is likeliest, of `index` and its two neighbours."""
    d, best, best_likelihood = len(numbers.values), index, -np.inf
    observed, weights = np.empty(len(distances)), np.zeros(d + 1)
    for p in range(len(distances)):
        observed[p] = numbers.n_observed[pairs.rows[p]]
        weights[np.uint64(observed[p])] += pairs.resp[p]
    for candidate in range(max(index - 1, 0), min(index + 1, highest) + 1):
        dof = _DOFS[candidate]
        likelihood = inner_product(weights, log_constants(dof, d))
        for p in range(len(distances)):
            likelihood -= pairs.resp[p] * student_exponent(distances[p], dof, observed[p])
        if likelihood > best_likelihood:
            best, best_likelihood = candidate, likelihood
    return best


@compiled
def _iterate(
    numbers: Numbers,
    guessed: Numbers,
    states: States,
    weights: Floats,
    pairs: Pairs,
    groups: Ints,
    form: int,
    dof: float,
    reg_covar: Floats,
    work: Floats,
    steps: int,
    tolerance: float,
    rng: np.random.Generator,
) -> tuple[Components, float]:
    """Alternate M and E steps, from the first `pairs`. Returns the components and their degrees of freedom.

    The first M step is on the `guessed` numbers. A `dof` of 0 is chosen along the way.
    Each line of `groups` names components that share a prior.
    """
    d, size, chooses_dof = len(numbers.values), len(pairs.starts) - 1, dof == 0
    highest = _HIGHEST_DOF_OF_MANY if size > MANY_COMPONENTS else len(_DOFS) - 1
    dof_index = min(_FIRST_DOF, highest)
    fit, priors, log_densities = first_guess(guessed, pairs, reg_covar), np.empty((0, d, d)), np.empty(0)
    has_states = len(states.layout) > 0
    best, stalls, step = -np.inf, 0, 0
    while True:
        dof = _DOFS[dof_index] if chooses_dof else dof
        is_last, is_sweep = step == steps or stalls == _PATIENCE, step in _SWEEPS
        last, fit = fit, zero_components(size, d)
        maximise(numbers if step else guessed, pairs, last, form, reg_covar, priors, work, fit)
        if has_states:
            maximise_states(states, pairs, step in _TUNINGS or is_last)
        if is_last:
            return fit, dof
        if size > 1 and d > 0 and form != TIED:
            groups = nearest_components(fit) if form == LOCAL and is_sweep else groups
            priors = harmonic_means(fit, groups, form)
        if size > 1 and is_sweep:
            pairs = sweep(numbers, states, pairs, fit, form, dof, log_densities, work, rng)
        pairs, distances, log_densities = expect(numbers, states, weights, pairs, fit, form, dof, work)
        if len(states.incomplete) and (step < _EARLY_STEPS or step % 2):
            redraw_gaps(states, pairs, rng)
        if chooses_dof and d > 0 and (step % 2 or size == 1):
            dof_index = _likelier_dof(numbers, pairs, distances, dof_index, highest)
        likelihood = inner_product(weights, log_densities) / add_up(weights)
        stalls = stalls + 1 if likelihood < best + tolerance else 0
        best, step = max(best, likelihood), step + 1


def expectation_maximisation(
    x: Floats,
    predicted: Floats | None,
    states: Ints,
    weights: Floats,
    tree: Tree,
    n_components: int,
    covariance: Covariance,
    dof: float | None,
    reg_covar: Floats,
    rng: np.random.Generator,
) -> Solution:
    """One run of EM, from a random start.

    `x` is (n, d), standardised, with NaN for an unobserved number. `predicted` has a guess at every cell from the
    rest of its row, if the gaps are to start from those. `states` is (n, columns), with −1 for an unobserved one.
    `weights` sum to the effective number of rows. `reg_covar` is added to each column's variances. With no `dof`, the
    degrees of freedom are fitted too.
    """
    numbers, order = Numbers.of(x)
    states, weights, (d, n) = states[order], weights[order], numbers.values.shape
    pairs = first_pairs(numbers.values, states, weights, n_components, dof or _DOFS[_FIRST_DOF], rng)
    guessed = numbers if predicted is None else with_gaps_guessed(numbers, predicted[order].T, pairs, rng)

    columns = d + states.shape[1]
    fewest = _FEWEST_STEPS_OF_MANY if n_components > MANY_COMPONENTS else _FEWEST_STEPS
    budget = _WORK_WITH_STATES if states.shape[1] else _WORK_TO_CONVERGE
    steps = int(np.clip(budget / ((n + d * d) * columns * min(n_components, _PAIRS_PER_ROW)), fewest, _MOST_STEPS))
    discrete, tolerance = States.of(tree, states, n_components, rng), _TOLERANCE * columns**1.5
    one_group, work = np.arange(n_components)[None], np.empty((len(WORK_LINES), d * max(d, BLOCK)))
    form, dof = _FORMS[covariance], float(dof or 0)
    fit, dof = _iterate(
        numbers, guessed, discrete, weights, pairs, one_group, form, dof, reg_covar, work, steps, tolerance, rng
    )
    return Solution(fit, dof, np.exp(discrete.log_factors.T))
