"""The signals by which a row may be strange: its surprise, its distance from the training rows, and its worst cell."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.warp import Warp
from densitas.inference.outliers.centres import Centres
from densitas.inference.surprise import BLOCK_CELLS, UNREACHED, Surprises, surprises
from densitas.inference.view import View
from densitas.numerics.statistics import log_sum_exp
from densitas.stored import Stored

CONTROL_ROWS = 24  # each pattern of blanks costs this many rows. Their mean is good to a fifth of a row's spread
_UNREMARKABLE = -20.0  # the worst cell of a row whose cells were not measured


class Measures(NamedTuple):
    """For n rows of d columns."""

    totals: Floats  # (n, 1 or 2): the row's surprise, and its squared distance if there are centres
    cells: Floats | None  # (n, d): each cell's surprise given the rest

    def take(self, rows: Ints | Bools) -> Self:
        """Those of some of the rows."""
        return type(self)(self.totals[rows], None if self.cells is None else self.cells[rows])


@dataclass(frozen=True, eq=False)
class Gauge(Stored, kind="outlier_gauge"):
    """What rows are measured with, beside a density.

    Attributes:
        warp: Behind which numbers' surprises are measured.
        centres: From which distances are; or None for no such signal.
        controls: A few ordinary rows, drawn from the model, which show what a pattern of blanks does to the totals.
    """

    warp: Warp | None
    centres: Centres | None
    controls: Floats

    def measure(self, view: View, values: Floats, screen: float | None = None, own: Ints | None = None) -> Measures:
        """The rows' measures under the view's density. `screen` and `own` are as for `surprises`."""
        return self.with_distances(surprises(view, self.warp, values, screen, own), values)

    def with_distances(self, found: Surprises, values: Floats) -> Measures:
        """The measures of rows whose surprises are known."""
        distances = [] if self.centres is None else [self.centres.squared_distance(values)]
        return Measures(np.column_stack([found.rows, *distances]), found.cells)

    def as_if_complete(self, view: View, totals: Floats, blanks: Bools, typical: Floats) -> Floats:
        """What complete rows that were as strange would total, where `typical` is what a held-out one does.

        A total is a sum over the cells, so its spread goes as the root of their number. Its mean depends on which cells
        they are, and is read off the control rows with the same cells blanked.
        """
        partial = np.flatnonzero(blanks.any(axis=1) & (totals[:, 0] < UNREACHED))
        if not len(partial):
            return totals
        d = blanks.shape[1]
        packed, index = np.unique(np.packbits(blanks[partial], axis=1), axis=0, return_inverse=True)
        patterns = np.vstack([np.zeros(d, bool), np.unpackbits(packed, axis=1, count=d).astype(bool)])
        means = []
        for block in view.blocks(len(patterns), BLOCK_CELLS // len(self.controls)):
            blanked = np.where(patterns[block, None], np.nan, self.controls)
            found = self.measure(view, blanked.reshape(-1, d)).totals.reshape(len(blanked), len(self.controls), -1)
            means.append(np.where(found < UNREACHED, found, typical).mean(axis=1))
        whole, expected = np.split(np.concatenate(means), [1])  # the controls' mean totals: complete, and with blanks
        # The share that each pattern leaves of the cells that each total is over.
        spans: list[slice | Ints] = [slice(None)] if self.centres is None else [slice(None), self.centres.columns]
        shares = np.column_stack([1 - patterns[1:, span].mean(axis=1) for span in spans])
        expected += (typical - whole) * shares  # real rows differ from the model's draws, by as much in each cell
        totals = totals.copy()
        deviations = (totals[partial] - expected[index]) / np.sqrt(np.where(shares > 0, shares, np.inf))[index]
        totals[partial] = np.minimum(typical + deviations, UNREACHED)
        return totals


def worst_cell(cells: Floats, limits: Floats) -> Floats:
    """A soft maximum of each row's cells' surprises, over the `limits` that their own columns seldom pass."""
    excess = np.nan_to_num(cells - limits, nan=-np.inf)
    return np.asarray(log_sum_exp(excess.T) - np.log((~np.isnan(cells)).sum(axis=1).clip(1))).clip(_UNREMARKABLE)
