"""Which cells make a flagged row strange."""

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.inference.outliers.calibration import Calibration
from densitas.inference.surprise import BLOCK_CELLS, EVERY_ROW, surprises
from densitas.inference.view import View
from densitas.schema.number import FARTHEST

_REPAIRS = 13  # ordinary values that a cell is tried at, where its surprise is not measured
LEVELS = np.r_[0.001, np.linspace(0.02, 0.98, _REPAIRS), 0.999]  # of the quantiles: those values, and the usual range
_BEYOND = 1.25  # times the way from a column's median to its last level: a value out there needs no other evidence
_LEAST_SPAN = 1e-6  # of the usual range: that way is no shorter, though the median be at an end
_EXTREME_NATS = 5.0  # for each such way that a value lies past the last level, as in an exponential tail
_SHARE_OF_WORST = 0.6  # of the worst cell's evidence, that another needs in order to be named too
_REPAIR_NS, _FEWEST_REPAIRED = 2e9, 10  # the work, and the least number of rows, for which repairs are tried


def column_quantiles(values: Floats) -> Floats:
    """(LEVELS, columns). A column with no value gets 0."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    places = np.rint(LEVELS[:, None] * (counts - 1).clip(0)).astype(np.int64)
    return np.nan_to_num(np.take_along_axis(ordered, places, axis=0))


def blame(
    view: View, calibration: Calibration, x: Floats, cells: Floats | None, rate: float, share: float
) -> list[list[int]]:
    """For each flagged row, its columns to blame, worst first.

    First come the values beyond all usual ones. They make their neighbours look wrong too, so they are set aside. If
    the row is still strange, then come the cells that fit the rest of it worst.

    Args:
        view, calibration: The model's.
        x: The rows, strangest first.
        cells: Their cells' surprises, as far as judging them found those.
        rate: At which rows are flagged.
        share: The part of the whole batch that these rows came from, and so of the budget for repairs.
    """
    median, extremity = calibration.quantiles[len(LEVELS) // 2], _extremity(view, calibration.quantiles, x)
    beyond = extremity > _BEYOND

    if cells is None or (limits := calibration.complete.cell_limits) is None:
        evidence = _gains_from_repair(view, calibration, np.where(beyond, median, x), beyond, rate, share)
    else:
        rest, evidence = np.where(beyond, np.nan, x), np.full(x.shape, -np.inf)
        rows = _still_strange(view, calibration, rest, beyond, rate)
        stale, cells = rows[(beyond | np.isneginf(cells))[rows].any(axis=1)], cells.copy()
        if len(stale):  # a value was set aside, or the row did not pass the screen
            cells[stale] = surprises(view, calibration.gauge.warp, rest[stale], EVERY_ROW).cells
        excess = np.maximum(cells[rows] - limits, _EXTREME_NATS * (extremity[rows] - 1))
        evidence[rows] = np.nan_to_num(excess, nan=-np.inf)
    helps = (evidence > _SHARE_OF_WORST * evidence.max(axis=1, keepdims=True, initial=0)) & ~beyond
    # The cells beyond come first, furthest first; and a row in which no cell stands out names its worst.
    ranks = np.lexsort((-evidence, -np.where(beyond, extremity, 0)), axis=1)
    chosen = np.take_along_axis(beyond | helps, ranks, axis=1)
    worst = (extremity if cells is None else evidence).argmax(axis=1).tolist()
    return [order[keep].tolist() or [j] for order, keep, j in zip(ranks, chosen, worst, strict=True)]


def _extremity(view: View, quantiles: Floats, x: Floats) -> Floats:
    """How far out each cell is: 0 at its column's median, 1 at the end of its usual range, and −∞ for a blank."""
    low, median, high = quantiles[[0, len(LEVELS) // 2, -1]]
    spans = np.maximum(np.where(x > median, high - median, median - low), _LEAST_SPAN * (high - low) + 1 / FARTHEST)
    extremity = np.nan_to_num(np.abs(x - median) / spans, nan=-np.inf)
    for j, column in enumerate(view.schema.columns):
        if j not in view.numbers:  # levels have no order, but a new one is beyond them all
            extremity[:, j] = np.where(x[:, j] == column.n_states, 2 * _BEYOND, np.minimum(extremity[:, j], 0))
        elif view.numbers[j].period is not None:
            extremity[:, j] = np.minimum(extremity[:, j], 0)
    return np.asarray(extremity)


def _still_strange(view: View, calibration: Calibration, mended: Floats, beyond: Bools, rate: float) -> Ints:
    """The flagged rows that stay so once their values that were `beyond` have been mended."""
    is_strange = np.asarray(~beyond.any(axis=1))
    if len(again := np.flatnonzero(~is_strange & ~np.isnan(mended).all(axis=1))):
        is_strange[again] = calibration.judge(view, mended[again]).p_values <= rate
    return np.flatnonzero(is_strange)


def _gains_from_repair(
    view: View, calibration: Calibration, mended: Floats, beyond: Bools, rate: float, share: float
) -> Floats:
    """How far each row's surprise falls if one cell takes its best ordinary value. Rows past the budget get 0."""
    repairs, gains = calibration.quantiles[1:-1], np.zeros(mended.shape)
    most = max(_FEWEST_REPAIRED, int(share * _REPAIR_NS / (view.cost * repairs.size)))
    rows = _still_strange(view, calibration, mended[:most], beyond[:most], rate)

    def surprise(values: Floats) -> Floats:
        return surprises(view, calibration.gauge.warp, values).rows

    before, (places, columns) = surprise(mended[rows]), np.nonzero(~np.isnan(mended[rows]))
    for block in view.blocks(len(places), BLOCK_CELLS // _REPAIRS):
        at, j = places[block], columns[block]
        trials = np.repeat(mended[rows[at], None], _REPAIRS, axis=1)  # (cells, repairs, columns)
        trials[np.arange(len(j)), :, j] = repairs[:, j].T
        after = surprise(trials.reshape(-1, mended.shape[1])).reshape(-1, _REPAIRS)
        gains[rows[at], j] = before[at] - after.min(axis=1)
    return gains
