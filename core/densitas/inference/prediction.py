"""Each row's distribution in one column, given its other cells; and the filling of blanks from it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from densitas.arrays import Floats, Ints
from densitas.densities.base import without
from densitas.densities.distributions import AveragedDistributions, Distributions
from densitas.inference.column_distribution import ColumnDistribution
from densitas.inference.view import View
from densitas.machine import cpu_count
from densitas.numerics.parallel import SerialBlas, parallel_map
from densitas.numerics.statistics import log_sum_exp
from densitas.schema import NumberColumn

# The rows whose conditionals a core holds at once. A row may keep every component of a mixture, whose cost is a few
# nanoseconds for each; so a block of this cost holds some tens of megabytes at worst.
_BLOCK_NS = 6e6
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 256, 5000  # under the first, Python's overhead would show
_BLOCK_FIGURES = 500_000  # quantiles or probabilities in the blocks held at once. Each has a dozen working copies
_BLOCK_KERNELS = 2_000_000  # that those blocks' rows may keep between them, since each may keep all of a KDE's: 100 MB
_DIRECTIONS = 16  # the quantiles that are averaged, to find the side of a circle on which a distribution lies
_LEAST_DRAW = 1e-12  # keeps a draw off the quantile at 0, which may be infinite

Conditionals = ColumnDistribution | Floats
"""One distribution for each row: of a number, or a category's (n, levels) probabilities."""


class Predicted(NamedTuple):
    """For n rows. A level is given as its number."""

    prediction: Floats  # the median, or the likeliest level
    distribution: Floats  # (n, p) quantiles of a number, or (n, levels) probabilities of a category
    log_density: Floats  # of the row's own value, or NaN if it has none
    cdf: Floats  # likewise; NaN for a category


def predict(view: View, values: Floats, j: int, probabilities: Floats) -> Predicted:
    """Predict column j. A row whose other cells have no density, as outside the bounds, gets NaN."""
    n, column = len(values), view.schema.columns[j]
    width = len(probabilities) if isinstance(column, NumberColumn) else column.n_states
    out = Predicted(np.empty(n), np.empty((n, width)), np.full(n, np.nan), np.full(n, np.nan))

    def fill(rows: Ints) -> None:
        some = values[rows]
        conditionals, log_evidence = _conditionals(view, some, j)
        is_possible = log_evidence > -np.inf
        known = np.flatnonzero(is_possible & ~np.isnan(some[:, j]))
        if isinstance(conditionals, ColumnDistribution):
            out.prediction[rows], out.distribution[rows] = _median_and_quantiles(conditionals, probabilities)
            out.cdf[rows[known]] = conditionals.cdf(known, some[known, j])
        else:
            out.prediction[rows], out.distribution[rows] = _likeliest(conditionals), conditionals
        out.log_density[rows[known]] = view.log_density(some[known]) - log_evidence[known]
        out.prediction[rows[~is_possible]] = out.distribution[rows[~is_possible]] = np.nan

    with SerialBlas():
        parallel_map(fill, _blocks(view, values, np.arange(n), max(width, column.n_states), cpu_count()))
    return out


def impute(view: View, values: Floats, rng: np.random.Generator | None) -> Floats:
    """`values` with each NaN filled: with its prediction or, given `rng`, with a draw.

    Draws are made a column at a time, each given those before it, so a row's draws are one from their joint. A cell
    outside the bounds is left as it is, and tells nothing of the others.
    """
    filled = values.copy()
    known = values if rng is None else filled
    with SerialBlas():
        for j, column in enumerate(view.schema.columns):
            for rows in _blocks(view, known, np.flatnonzero(np.isnan(values[:, j])), column.n_states):
                conditionals = _conditionals(view, known[rows], j)[0]
                filled[rows, j] = _likeliest(conditionals) if rng is None else _draws(conditionals, rng)
    return filled


def _blocks(view: View, values: Floats, rows: Ints, width: int, at_once: int = 1) -> list[Ints]:
    """`rows` in even blocks of bounded memory. Those that lack the same numbers go together, to share a marginal."""
    size = int(np.clip(_BLOCK_NS / view.cost, _FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS))
    kernels = sum(part.kernels for part in view.density.parts if part.is_smooth)  # compact ones are summed on demand
    size = max(min(size, _BLOCK_FIGURES // max(width * at_once, 1), _BLOCK_KERNELS // max(kernels * at_once, 1)), 1)
    if len(rows) > size and (count := len(view.schema.numbers)):
        batches = (view.schema.encode(values[rows[some]])[0] for some in view.blocks(len(rows)))
        gaps = np.concatenate([np.packbits(np.isnan(batch[:, :count]), axis=1) for batch in batches])
        rows = rows[np.lexsort(gaps.T)]
    return np.array_split(rows, math.ceil(len(rows) / size)) if len(rows) else []


def _conditionals(view: View, values: Floats, j: int) -> tuple[Conditionals, Floats]:
    """Column j given each row's other cells, and the log-density of those."""
    batch, terms = view.schema.encode(without(values, j))
    column, (number, state) = view.schema.columns[j], view.schema.places[j].tolist()
    turns = [(x, log_weights) for x, log_weights in view.turns(batch) if log_weights.max() == 0]
    log_weights = np.array([log_weights for _, log_weights in turns])
    probabilities, of_number, log_evidence = np.ones((len(values), 1)), None, np.zeros(len(values))
    if number >= 0:
        if state >= 0:  # the number's distribution is that where the row is at no point mass
            for x, _ in turns:
                x[:, state] = column.n_states - 1
        parts, evidences = zip(*(view.density.predict_number(x, number) for x, _ in turns), strict=True)
        shares, log_evidence = _shares(np.array(evidences) + log_weights)
        of_number = _average(parts, shares)
    if state >= 0:
        tables, evidences = zip(*(view.density.predict_state(without(x, state), state) for x, _ in turns), strict=True)
        shares, log_evidence = _shares(np.array(evidences) + log_weights)
        probabilities = np.einsum("tn,tns->ns", shares, tables)
    log_evidence = log_evidence + terms.sum(axis=1)
    if isinstance(column, NumberColumn):
        return ColumnDistribution(column, probabilities, of_number), log_evidence
    return probabilities, log_evidence


def _shares(log_densities: Floats) -> tuple[Floats, Floats]:
    """From (turns, n): each turn's share of each row, and the logarithm of their sum. Usually there is just one."""
    if len(log_densities) == 1:
        return np.ones(log_densities.shape), log_densities[0]
    return softmax(log_densities.clip(np.finfo(float).min), axis=0), log_sum_exp(log_densities)


def _average(parts: tuple[Distributions, ...], shares: Floats) -> Distributions:
    return parts[0] if len(parts) == 1 else AveragedDistributions(parts, shares)


def _each_rows_quantiles(conditionals: ColumnDistribution | Distributions, n: int, levels: Floats) -> Floats:
    return conditionals.quantile(np.repeat(np.arange(n), len(levels)), np.tile(levels, n)).reshape(n, len(levels))


def _median_and_quantiles(conditionals: ColumnDistribution, probabilities: Floats) -> tuple[Floats, Floats]:
    n = len(conditionals.state_probabilities)
    if conditionals.column.period is not None:
        return _circular_median(conditionals), _each_rows_quantiles(conditionals, n, probabilities)
    levels, places = np.unique(np.r_[0.5, probabilities], return_inverse=True)
    quantiles = _each_rows_quantiles(conditionals, n, levels)
    return quantiles[:, places[0]], quantiles[:, places[1:]]


def _circular_median(conditionals: ColumnDistribution) -> Floats:
    """The median of a column that wraps round, counted from the point opposite each row's mean direction."""
    column, rows = conditionals.column, np.arange(len(conditionals.state_probabilities))
    assert column.period is not None and conditionals.number is not None
    radians = 2 * np.pi / column.period.length
    spread = _each_rows_quantiles(conditionals.number, len(rows), (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS)
    opposite = np.angle(-np.exp(1j * radians * column.from_number(spread)).sum(axis=1)) / radians
    levels = (conditionals.cdf(rows, column.period.wrap(opposite)) + 0.5) % 1
    return conditionals.quantile(rows, levels)


def _likeliest(conditionals: Conditionals) -> Floats:
    if isinstance(conditionals, ColumnDistribution):
        return _median_and_quantiles(conditionals, np.empty(0))[0]
    return np.asarray(conditionals.argmax(axis=1), np.float64)


def _draws(conditionals: Conditionals, rng: np.random.Generator) -> Floats:
    if isinstance(conditionals, ColumnDistribution):
        n = len(conditionals.state_probabilities)
        return conditionals.quantile(np.arange(n), rng.uniform(_LEAST_DRAW, 1, n))
    below = np.cumsum(conditionals, axis=1)[:, :-1] <= rng.random((len(conditionals), 1))
    return np.asarray(below.sum(axis=1), np.float64)
