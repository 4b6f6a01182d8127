"""From a row's signals to one score and its p-value, by what held-out rows gave."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.inference.outliers.signals import Gauge, worst_cell
from densitas.inference.outliers.tails import ScoreTail
from densitas.inference.surprise import IMPOSSIBLE
from densitas.inference.view import View
from densitas.numerics.statistics import row_hashes
from densitas.stored import Stored

# How the signals' nats make a score. They were set for the mean AUC of public tables, which is flat around them.
_DISTANCE_WEIGHT = 4.0  # the distance leads among mild rows, and the surprise from this many nats on
_CELL_NOISE, _CELL_SLOPE = 3.0, 2.0  # the worst cell is mostly chance up to these nats, and then counts this many times
_LEAST_DISTANCE = 1e-3  # squared, in scales. Under it, distances count as they are, and over it by their logarithm


@dataclass(frozen=True, eq=False)
class Standard(Stored, kind="outlier_standard"):
    """The signals of one kind of held-out rows: the complete ones, or those with blanks.

    Signals are a matrix of the `Measures.totals` and then, if there are `cell_limits`, of the `worst_cell`.

    Attributes:
        cell_limits: For each column, the surprise that few of its cells pass; or None, if cells are not measured.
        tails: Of each signal. There are none if the row's surprise is the only one, and so is the score.
        combined: Of the scores.
    """

    cell_limits: Floats | None
    tails: tuple[ScoreTail, ...]
    combined: ScoreTail

    @classmethod
    def of(cls, cell_limits: Floats | None, signals: Floats, weights: Floats, most_units: float) -> Self:
        """From held-out rows' signals. The last two arguments are as for `ScoreTail.of`."""
        has_cells = cell_limits is not None
        tails = (
            tuple(ScoreTail.of(signal, weights) for signal in _evened(signals, has_cells))
            if signals.shape[1] > 1
            else ()
        )
        return cls(cell_limits, tails, ScoreTail.of(_scores(tails, signals, has_cells), weights, most_units))

    def scores(self, signals: Floats) -> Floats:
        """One for each row, in about the nats of its p-value."""
        return _scores(self.tails, signals, self.cell_limits is not None)


def _evened(signals: Floats, has_cells: bool) -> list[Floats]:
    """Each signal, on a scale where its tail is about exponential."""
    surprise, *others = signals.T
    distances, cells = (others[:-1], others[-1:]) if has_cells else (others, [])
    return [surprise, *(np.arcsinh(distance / _LEAST_DISTANCE) for distance in distances), *cells]


def _scores(tails: tuple[ScoreTail, ...], signals: Floats, has_cells: bool) -> Floats:
    """Each signal is taken as −log of its own p-value. Their evidence adds, so any one of them can flag a row."""
    if not tails:
        return signals[:, 0]
    surprise, *others = (tail.nats(signal) for tail, signal in zip(tails, _evened(signals, has_cells), strict=True))
    cell = _CELL_SLOPE * (others.pop() - _CELL_NOISE).clip(0) if has_cells else 0.0
    distance = others.pop() if others else 0.0
    return np.where(
        signals[:, 0] < IMPOSSIBLE, np.sqrt(surprise**2 + _DISTANCE_WEIGHT * distance + cell**2), IMPOSSIBLE
    )


@dataclass(frozen=True, eq=False)
class OwnRows(Stored, kind="own_rows"):
    """Training rows, known by their hashes, so that each is scored as if it had been left out."""

    hashes: Ints  # ascending
    numbers: Ints  # each hash's training row
    signals: Floats  # each hash's out-of-fold signals, or NaN if the row was never held out

    def find(self, values: Floats) -> tuple[Ints, Ints]:
        """Which of the rows are training rows, and their places here."""
        hashes = row_hashes(values)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        rows = np.flatnonzero(self.hashes[places] == hashes)
        return rows, places[rows]


class Judgement(NamedTuple):
    """Of some rows."""

    scores: Floats
    p_values: Floats
    cells: Floats | None  # their surprises, as `surprises` gives them


@dataclass(frozen=True, eq=False)
class Calibration(Stored, kind="outlier_calibration"):
    """All that a model keeps in order to judge rows.

    Attributes:
        gauge: What rows are measured with.
        screen: Which rows have their cells measured: see `surprises`.
        typical: The median of each total over held-out rows.
        complete, partial: The standards for complete rows, and for those with blanks. If the fit could not afford the
            second, the first serves for both.
        own: The training rows' signals.
        quantiles: Of each column, at `blame.LEVELS`.
    """

    gauge: Gauge
    screen: float | None
    typical: Floats
    complete: Standard
    partial: Standard | None
    own: OwnRows
    quantiles: Floats

    def _by_standard(self, blanks: Bools) -> list[tuple[Standard, Ints]]:
        is_partial = blanks.any(axis=1)
        kinds = (
            (self.complete, np.flatnonzero(~is_partial)),
            (self.partial or self.complete, np.flatnonzero(is_partial)),
        )
        return [(standard, rows) for standard, rows in kinds if len(rows)]

    def judge(self, view: View, values: Floats) -> Judgement:
        """Of rows that each have some cell."""
        blanks, (totals, cells) = np.isnan(values), self.gauge.measure(view, values, self.screen)
        signals = np.zeros((len(values), self.own.signals.shape[1]))
        signals[:, : totals.shape[1]] = totals
        for standard, rows in self._by_standard(blanks):
            if cells is not None and standard.cell_limits is not None:
                signals[rows, -1] = worst_cell(cells[rows], standard.cell_limits)

        # A training row has its out-of-fold signals or, if it was never held out, at least loses its own kernel.
        rows, places = self.own.find(values)
        was_held_out = ~np.isnan(self.own.signals[places, 0])
        signals[rows[was_held_out]] = self.own.signals[places[was_held_out]]
        if view.density.kernels and not was_held_out.all():
            rows, numbers = rows[~was_held_out], self.own.numbers[places[~was_held_out]]
            signals[rows, 0] = self.gauge.measure(view, values[rows], None, numbers).totals[:, 0]

        summed = slice(totals.shape[1])
        signals[:, summed] = self.gauge.as_if_complete(view, signals[:, summed], blanks, self.typical)
        scores, p_values = np.empty((2, len(values)))
        for standard, rows in self._by_standard(blanks):
            scores[rows] = standard.scores(signals[rows])
            p_values[rows] = standard.combined.p_values(scores[rows])
        return Judgement(scores, p_values, cells)
