"""Each row's distribution in one column, given its other cells; and the filling of blanks from it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.base import without
from densitas.densities.distributions import Distributions
from densitas.densities.predictions import Predictions, averaged, only_column
from densitas.inference.column_distribution import ColumnDistribution
from densitas.inference.view import View
from densitas.machine import cpu_count
from densitas.numerics.parallel import SerialBlas, parallel_map
from densitas.numerics.statistics import log_sum_exp
from densitas.schema import NumberColumn

# The cells whose conditionals a core holds at once. A cell may keep every component of a mixture, whose cost is a few
# nanoseconds for each; so a block of this cost holds some tens of megabytes at worst.
_BLOCK_NS = 6e6
_FEWEST_BLOCK_CELLS, _MOST_BLOCK_CELLS = 256, 5000  # under the first, Python's overhead would show
_MOST_COUNTED_COLUMNS = 4  # each wanted column adds that overhead, so the fewest grows with them, as memory allows
_BLOCK_FIGURES = 500_000  # quantiles or probabilities in the blocks held at once. Each has a dozen working copies
_BLOCK_KERNELS = 2_000_000  # that those blocks' cells may keep between them, since each may keep all of a KDE's: 100 MB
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
        by_column, log_evidence = _conditionals(view, without(some, j), only_column(some, j))
        conditionals, is_possible = by_column[j], log_evidence > -np.inf
        known = np.flatnonzero(is_possible & ~np.isnan(some[:, j]))
        if isinstance(conditionals, ColumnDistribution):
            out.prediction[rows], out.distribution[rows] = _median_and_quantiles(conditionals, probabilities)
            out.cdf[rows[known]] = conditionals.cdf(known, some[known, j])
        else:
            out.prediction[rows], out.distribution[rows] = _likeliest(conditionals), conditionals
        out.log_density[rows[known]] = view.log_density(some[known]) - log_evidence[known]
        out.prediction[rows[~is_possible]] = out.distribution[rows[~is_possible]] = np.nan

    with SerialBlas():
        parallel_map(fill, _blocks(view, values, only_column(values, j), max(width, column.n_states)))
    return out


def impute(view: View, values: Floats, rng: np.random.Generator | None) -> Floats:
    """`values` with each NaN filled: with its prediction or, given `rng`, with a draw.

    Draws are made a column at a time, each given those before it, so a row's draws are one from their joint. A cell
    outside the bounds is left as it is, and tells nothing of the others.
    """
    filled, blanks = values.copy(), np.isnan(values)
    if rng is None:
        _fill(view, filled, blanks, None)
        return filled
    for j in np.flatnonzero(blanks.any(axis=0)).tolist():
        _fill(view, filled, blanks & only_column(values, j), rng.uniform(_LEAST_DRAW, 1, len(values)))
    return filled


def _fill(view: View, values: Floats, wanted: Bools, levels: Floats | None) -> None:
    """Set each `wanted` cell to its prediction or, given a level for each row, to that quantile."""

    def fill(rows: Ints) -> None:
        for j, conditionals in _conditionals(view, values[rows], wanted[rows])[0].items():
            own = rows[wanted[rows, j]]
            values[own, j] = _likeliest(conditionals) if levels is None else _quantiles(conditionals, levels[own])

    width = max((view.schema.columns[j].n_states for j in np.flatnonzero(wanted.any(axis=0)).tolist()), default=0)
    with SerialBlas():
        parallel_map(fill, _blocks(view, values, wanted, width))


def _blocks(view: View, values: Floats, wanted: Bools, width: int) -> list[Ints]:
    """The rows with a `wanted` cell, in even blocks of bounded memory. Each such cell has `width` figures.

    Rows that lack the same numbers go together, to share a marginal.
    """
    counts, fewest = wanted.sum(axis=1), _FEWEST_BLOCK_CELLS * min(wanted.any(axis=0).sum(), _MOST_COUNTED_COLUMNS)
    size, cores = int(np.clip(_BLOCK_NS / view.cost, fewest, _MOST_BLOCK_CELLS)), cpu_count()
    kernels = sum(part.kernels for part in view.density.parts if part.is_smooth)  # compact ones are summed on demand
    size = max(min(size, _BLOCK_FIGURES // max(width * cores, 1), _BLOCK_KERNELS // max(kernels * cores, 1)), 1)
    rows, total = np.flatnonzero(counts), int(counts.sum())
    if total <= size:
        return [rows] if total else []
    if numbers := len(view.schema.numbers):
        batches = (view.schema.encode(values[rows[some]])[0] for some in view.blocks(len(rows)))
        gaps = np.concatenate([np.packbits(np.isnan(batch[:, :numbers]), axis=1) for batch in batches])
        rows = rows[np.lexsort(gaps.T)]
    block_numbers = (np.cumsum(counts[rows]) - 1) * math.ceil(total / size) // total
    return np.split(rows, 1 + np.flatnonzero(np.diff(block_numbers)))


def _conditionals(view: View, values: Floats, wanted: Bools) -> tuple[dict[int, Conditionals], Floats]:
    """By column, each `wanted` blank given its row's observed cells; and each row's log-density of those."""
    (batch, terms), (numbers, states) = view.schema.encode(values), view.schema.places.T
    asked = np.zeros(batch.shape, bool)
    asked[:, np.where(states < 0, numbers, states)] = wanted
    # A number with point masses is also asked for, in a copy of its row at the last state, which is none of them.
    rows, columns = np.nonzero(wanted & (numbers >= 0) & (states >= 0))
    copies, asked_of_copies = batch[rows], np.arange(batch.shape[1]) == numbers[columns, None]
    last_states = np.array([column.n_states - 1 for column in view.schema.columns])
    copies[np.arange(len(rows)), states[columns]] = last_states[columns]
    found = _over_turns(view, np.vstack([batch, copies]), np.vstack([asked, asked_of_copies]))

    out: dict[int, Conditionals] = {}
    for j in np.flatnonzero(wanted.any(axis=0)).tolist():
        out[j] = probabilities = found.states[states[j]] if states[j] >= 0 else np.ones((wanted[:, j].sum(), 1))
        if j in view.numbers:
            out[j] = ColumnDistribution(view.numbers[j], probabilities, found.numbers.get(numbers[j]))
    return out, found.log_evidence[: len(values)] + terms.sum(axis=1)


def _over_turns(view: View, batch: Floats, wanted: Bools) -> Predictions:
    """`predict_cells`, averaged over the turns of any periodic columns."""
    turns = [(x, log_weights) for x, log_weights in view.turns(batch) if log_weights.max() == 0]
    parts = [view.density.predict_cells(x, wanted) for x, _ in turns]
    if len(parts) == 1:
        return parts[0]
    evidences = np.array([part.log_evidence + log_weights for part, (_, log_weights) in zip(parts, turns, strict=True)])
    return averaged(parts, wanted, softmax(evidences.clip(np.finfo(float).min), axis=0), log_sum_exp(evidences))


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


def _quantiles(conditionals: Conditionals, levels: Floats) -> Floats:
    """Each row's at its own level. A category's levels are taken in their order."""
    if isinstance(conditionals, ColumnDistribution):
        return conditionals.quantile(np.arange(len(levels)), levels)
    return np.asarray((np.cumsum(conditionals, axis=1)[:, :-1] <= levels[:, None]).sum(axis=1), np.float64)
