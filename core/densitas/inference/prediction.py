"""Each row's distribution in one column, given its other cells; and the filling of blanks from it."""

from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats
from densitas.densities.base import without
from densitas.inference.column_distribution import ColumnDistribution
from densitas.inference.view import View
from densitas.numerics.parallel import SerialBlas
from densitas.schema import NumberColumn

# Rows whose conditionals are held at once. Each keeps up to a few thousand components, so this bounds the memory.
_BLOCK_ROWS = 4096


class Predicted(NamedTuple):
    """For n rows. A level is given as its number."""

    prediction: Floats  # the median, or the likeliest level
    distribution: Floats  # (n, p) quantiles of a number, or (n, levels) probabilities of a category
    log_density: Floats  # of the row's own value, or NaN if it has none
    cdf: Floats  # likewise; NaN for a category


def _blocks(rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS)]


def _conditionals(view: View, values: Floats, j: int) -> tuple[ColumnDistribution | Floats, Floats]:
    """Column j given each row's other cells, and the log-density of those.

    For a category, the conditionals are the (n, levels) probabilities.
    """
    batch, terms = view.schema.encode(without(values, j))
    column, (number, state) = view.schema.columns[j], view.schema.places[j].tolist()
    probabilities, distributions, log_evidence = np.ones((len(values), 1)), None, None
    if state >= 0:
        probabilities, log_evidence = view.density.predict_state(batch, state)
        batch[:, state] = column.n_states - 1
    if number >= 0:
        distributions, evidence_of_number = view.density.predict_number(batch, number)
        log_evidence = evidence_of_number if log_evidence is None else log_evidence
    assert log_evidence is not None
    conditionals = (
        ColumnDistribution(column, probabilities, distributions) if isinstance(column, NumberColumn) else None
    )
    return conditionals or probabilities, log_evidence + terms.sum(axis=1)


def _likeliest(conditionals: ColumnDistribution | Floats) -> Floats:
    if isinstance(conditionals, ColumnDistribution):
        return conditionals.median(np.arange(len(conditionals.state_probabilities)))
    return np.asarray(conditionals.argmax(axis=1), np.float64)


def predict(view: View, values: Floats, j: int, probabilities: Floats) -> Predicted:
    """Predict column j. A row with another cell outside its bounds has no conditional, and gets NaN."""
    n, column = len(values), view.schema.columns[j]
    width = len(probabilities) if isinstance(column, NumberColumn) else column.n_states
    out = Predicted(np.empty(n), np.empty((n, width)), np.full(n, np.nan), np.full(n, np.nan))
    is_periodic = any(number.period for number in view.schema.numbers)
    with SerialBlas():
        for block in _blocks(n):
            some = values[block]
            (conditionals, log_evidence), rows = _conditionals(view, some, j), np.arange(len(some))
            known = np.flatnonzero(~np.isnan(some[:, j]) & (log_evidence > -np.inf))
            if isinstance(conditionals, ColumnDistribution):
                quantiles = conditionals.quantile(np.repeat(rows, width), np.tile(probabilities, len(rows)))
                out.distribution[block] = quantiles.reshape(len(rows), width)
                out.cdf[block][known] = conditionals.cdf(known, some[known, j])
            else:
                out.distribution[block] = conditionals
            has_median = isinstance(column, NumberColumn) and column.period is None and (probabilities == 0.5).any()
            out.prediction[block] = (
                out.distribution[block, np.argmax(probabilities == 0.5)] if has_median else _likeliest(conditionals)
            )
            evidence = view.log_density(without(some[known], j)) if is_periodic else log_evidence[known]
            out.log_density[block][known] = view.log_density(some[known]) - evidence
            out.prediction[block][log_evidence == -np.inf] = out.distribution[block][log_evidence == -np.inf] = np.nan
    return out


def impute(view: View, values: Floats, rng: np.random.Generator | None) -> Floats:
    """`values` with each NaN filled: with its prediction or, given `rng`, with a draw.

    Draws are made a column at a time, each given those before it, so a row's draws are one from their joint.
    """
    filled = values.copy()
    with SerialBlas():
        for j in range(values.shape[1]):
            blank = np.flatnonzero(np.isnan(values[:, j]))
            for rows in (blank[block] for block in _blocks(len(blank))):
                conditionals = _conditionals(view, (values if rng is None else filled)[rows], j)[0]
                if rng is None:
                    filled[rows, j] = _likeliest(conditionals)
                elif isinstance(conditionals, ColumnDistribution):
                    filled[rows, j] = conditionals.quantile(np.arange(len(rows)), rng.uniform(1e-12, 1, len(rows)))
                else:
                    filled[rows, j] = (np.cumsum(conditionals, axis=1)[:, :-1] <= rng.random((len(rows), 1))).sum(
                        axis=1
                    )
    return filled
