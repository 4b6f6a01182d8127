"""From a row's signals to one score and its p-value, by what held-out rows gave."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.inference.outliers.signals import Gauge, worst_cell
from densitas.inference.outliers.tails import ScoreTail
from densitas.inference.surprise import IMPOSSIBLE
from densitas.inference.view import View
from densitas.numerics.statistics import log_sum_exp, row_hashes
from densitas.stored import Stored

# Among mild rows, distance is the surest signal, and the worst cell is mostly noise; among gross ones it is the other
# way round. So all three count alike only at a p-value of e⁻⁶, and the density's two rise more steeply through it.
_TELLING_NATS, _SURPRISE_SLOPE, _CELL_SLOPE = 6.0, 1.5, 2.0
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
        columns = _in_nats(signals, cell_limits is not None) if signals.shape[1] > 1 else []
        tails = tuple(ScoreTail.of(column, weights) for column in columns)
        return cls(
            cell_limits, tails, ScoreTail.of(_combine(tails, signals, cell_limits is not None), weights, most_units)
        )

    def scores(self, signals: Floats) -> Floats:
        """−log of the harmonic mean of the signals' p-values, so that any one of them can flag a row."""
        return _combine(self.tails, signals, self.cell_limits is not None)


def _in_nats(signals: Floats, has_cells: bool) -> list[Floats]:
    """Each signal, on a scale where its tail is about exponential."""
    columns = list(signals.T)
    if len(columns) - has_cells > 1:
        columns[1] = np.arcsinh(columns[1] / _LEAST_DISTANCE)
    return columns


def _combine(tails: tuple[ScoreTail, ...], signals: Floats, has_cells: bool) -> Floats:
    if not tails:
        return signals[:, 0]
    nats = np.array([tail.nats(column) for tail, column in zip(tails, _in_nats(signals, has_cells), strict=True)])
    slopes = np.array([_SURPRISE_SLOPE, *[1.0] * (len(tails) - 1 - has_cells), *[_CELL_SLOPE] * has_cells])
    nats = _TELLING_NATS + slopes[:, None] * (nats - _TELLING_NATS)
    return np.where(signals[:, 0] < IMPOSSIBLE, log_sum_exp(nats), IMPOSSIBLE)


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

    def judge(self, view: View, values: Floats) -> tuple[Floats, Floats]:
        """The scores and p-values of rows that each have some cell."""
        blanks, (totals, cells) = np.isnan(values), self.gauge.measure(view, values, self.screen)
        signals = np.zeros((len(values), self.own.signals.shape[1]))
        signals[:, : totals.shape[1]] = totals
        for standard, rows in self._by_standard(blanks):
            if cells is not None and standard.cell_limits is not None:
                signals[rows, -1] = worst_cell(cells[rows], standard.cell_limits)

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
        return scores, p_values
