"""Learning, from held-out rows, what ordinary rows' outlier signals are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.densities.warp import Warp
from densitas.inference.outliers.blame import column_quantiles
from densitas.inference.outliers.calibration import Calibration, OwnRows, Standard
from densitas.inference.outliers.centres import Centres
from densitas.inference.outliers.signals import CONTROL_ROWS, Gauge, Measures, worst_cell
from densitas.inference.prediction import impute
from densitas.inference.surprise import Surprises, surprises
from densitas.inference.view import View
from densitas.numerics.parallel import parallel_map
from densitas.numerics.statistics import row_hashes, systematic
from densitas.schema.number import FARTHEST
from densitas.selection.folds import Fold
from densitas.selection.rows import Rows, Stream

_CLUSTERED_ROWS = 3000  # at most: their 1,000 centres cost a row about as much as a small mixture does
_CLUSTERED_BESIDE_KERNELS = 600  # a sum over rows is itself much like a distance, and its fit should be quick
_CELL_LEVEL = 0.99  # the quantile of a column's surprises that is its limit
# At least so many rows lie past a limit. One that rested on fewer would suit those very rows better than fresh ones.
_ROWS_PAST_LIMIT = 5
_CONTROL_DRAWS, _ORDINARY_SHARE = 4 * CONTROL_ROWS, 0.9  # controls are picked among the least surprising of these
_FEWEST_COMPLETE = 100  # rows, or half of them, for complete rows to have a standard of their own
# Failing that, up to this many rows have their blanks drawn, within this much work.
_COMPLETED_ROWS, _COMPLETING_NS = 1000, 2e8
# Rows with blanks are judged against up to this many held-out rows, in which this many patterns of cells are blanked.
_BLANKED_ROWS, _PATTERNS = 1500, 30
_FEWEST_BLANKED_FOLDS, _BLANKED_SHARE = 5, 0.4  # of many small folds, only some are used, since each builds marginals
_MOST_BLANK_SHARE, _MOST_BLANKS = 0.7, 16  # in a pattern. A row's cost grows as the cube of its blanks
_NATURAL_ROWS = 400  # of those that have blanks already, at most, since each may have a pattern of its own
_KEPT_NATURAL = 0.7  # the share of those that lose no more cells
_MOST_ROWS_PER_UNIT = 10  # a group's rows are strange together, and count as one; but a long run of rows varies within
_MARGINALS_NS = 1e8  # that the patterns may cost in marginals, beyond which complete rows' standard has to serve


@dataclass(frozen=True, eq=False)
class ScoredFold:
    """A fold's held-out rows, under the density that was fitted without them."""

    fold: Fold
    view: View
    values: Floats
    surprises: Surprises

    @property
    def weights(self) -> Floats:
        """The rows' shares of all the training rows' weight."""
        return self.fold.test.weights * self.fold.share


@dataclass(frozen=True, eq=False)
class _Sample:
    """Held-out rows of all the folds."""

    values: Floats
    measures: Measures
    weights: Floats

    @classmethod
    def join(cls, parts: Sequence["_Sample"]) -> "_Sample":
        """One part after another."""
        cells = [part.measures.cells for part in parts if part.measures.cells is not None]
        totals = np.concatenate([part.measures.totals for part in parts])
        values, weights = np.concatenate([p.values for p in parts]), np.concatenate([p.weights for p in parts])
        return cls(values, Measures(totals, np.concatenate(cells) if cells else None), weights)

    def take(self, rows: Ints | Bools) -> "_Sample":
        """Some of the rows."""
        return _Sample(self.values[rows], self.measures.take(rows), self.weights[rows])

    def signals(self, cell_limits: Floats | None) -> Floats:
        """The rows' signals, as `Standard` takes them.

        Equal rows get equal signals, whichever folds they fell in, or a common row could outrank most of itself.
        """
        totals, cells = self.measures
        signals = totals if cells is None or cell_limits is None else np.c_[totals, worst_cell(cells, cell_limits)]
        copies = np.unique(row_hashes(self.values), return_inverse=True)[1]
        return np.column_stack([(np.bincount(copies, signal) / np.bincount(copies))[copies] for signal in signals.T])

    def standard(self, most_units: float) -> Standard:
        """The standard that these rows set, which are worth that many independent ones at most."""
        level = float(np.clip(1 - _ROWS_PAST_LIMIT / len(self.weights), 0.5, _CELL_LEVEL))
        limits = None if self.measures.cells is None else cell_quantiles(self.measures.cells, self.weights, level)
        return Standard.of(limits, self.signals(limits), self.weights, most_units)


@dataclass(frozen=True, eq=False)
class _Judge:
    """Measures a fold's held-out rows as the model, which is better by `gain` nats a row, would measure fresh ones."""

    scored: ScoredFold
    gauge: Gauge
    screen: float | None
    gain: float

    def as_sent(self) -> _Sample:
        """The rows as they are."""
        values = self.scored.values
        return self._sample(values, self.gauge.with_distances(self.scored.surprises, values), self.scored.weights)

    def altered(self, values: Floats, weights: Floats) -> _Sample:
        """Some of the rows, with cells blanked or filled."""
        return self._sample(values, self.gauge.measure(self.scored.view, values, self.screen), weights)

    def _sample(self, values: Floats, measures: Measures, weights: Floats) -> _Sample:
        measures.totals[:, 0] -= self.gain * (~np.isnan(values)).mean(axis=1)
        return _Sample(values, measures, weights)


def cell_quantiles(cells: Floats, weights: Floats, level: float) -> Floats:
    """Each column's weighted quantile, passing over NaN. A column with too few gets −log(1 − level)."""
    ordered = np.sort(cells[systematic(weights, min(len(cells), _CLUSTERED_ROWS))], axis=0)
    places = level * ((~np.isnan(ordered)).sum(axis=0) - 1).clip(0)
    found = np.take_along_axis(ordered, places.astype(np.int64)[None], axis=0)[0]
    return np.asarray(np.where(np.isfinite(found), found, -np.log1p(-level)))


def calibrate(
    rows: Rows, whole: View, warp: Warp | None, screen: float | None, folds: Sequence[ScoredFold], gain: float
) -> Calibration:
    """For the model `whole`, which beats the folds' densities by `gain` nats a row."""
    usual = _some_values(rows, _CLUSTERED_ROWS)
    n_clustered = _CLUSTERED_BESIDE_KERNELS if whole.density.kernels else _CLUSTERED_ROWS
    unfitted = Centres.scaled_to(whole.schema, usual)
    controls = _controls(whole, warp, rows.rng(Stream.OUTLIER_CENTRES))

    def judge(one: ScoredFold) -> _Judge:
        centres = unfitted and unfitted.fitted(_some_values(one.fold.train, n_clustered))
        return _Judge(one, Gauge(warp, centres, controls), screen, gain)

    judges = parallel_map(judge, folds)
    sent = _Sample.join(parallel_map(_Judge.as_sent, judges))
    is_complete = np.asarray(~np.isnan(sent.values).any(axis=1))
    if is_complete.sum() >= min(_FEWEST_COMPLETE, len(is_complete) / 2):
        complete = sent.take(is_complete)
    else:
        complete = _completed(judges, rows)
    units = np.inf if rows.groups is None else max(len(np.unique(rows.groups)), len(rows) / _MOST_ROWS_PER_UNIT)
    typical, standard, partial = np.median(complete.measures.totals, axis=0), complete.standard(units), None
    if len(whole.columns) > 1 and (screen is not None or _PATTERNS * whole.density.view_cost < _MARGINALS_NS):
        blanked = _with_blanks(judges, rows, typical)
        partial = blanked.standard(units) if len(blanked.values) else None

    signals = sent.signals(standard.cell_limits)
    if partial is not None and not is_complete.all():
        signals[~is_complete] = sent.take(~is_complete).signals(partial.cell_limits)
    own = _own_rows(rows, np.concatenate([one.fold.test.index for one in folds]), signals, bool(whole.density.kernels))
    # The model keeps one fold's centres. Those of all the rows would be closer together than the calibration expects.
    return Calibration(judges[0].gauge, screen, typical, standard, partial, own, column_quantiles(usual))


def _some_values(rows: Rows, most: int) -> Floats:
    return rows.source.values[rows.index[rows.draw(most)[0]]].clip(-FARTHEST, FARTHEST)


def _controls(whole: View, warp: Warp | None, rng: np.random.Generator) -> Floats:
    """Draws from the model, evenly spread over all but the strangest tenth, one of which could sway their mean."""
    draws = whole.sample(_CONTROL_DRAWS, rng)
    order = np.argsort(surprises(whole, warp, draws).rows)
    return draws[order[np.linspace(0, _ORDINARY_SHARE * len(draws), CONTROL_ROWS).astype(np.int64)]]


def _completed(judges: Sequence[_Judge], rows: Rows) -> _Sample:
    """For a table with few complete rows: each fold's fullest rows, with their blanks drawn from its density."""

    def complete(k: int) -> _Sample:
        fold = judges[k].scored
        blanks = np.isnan(fold.values).sum(axis=1)
        fullest = np.argsort(blanks, kind="stable")[: max(_COMPLETED_ROWS // len(judges), 1)]
        affordable = (
            np.cumsum(blanks[fullest]) * fold.view.density.derivatives_cost < _COMPLETING_NS / len(judges)
        ).sum()
        some = fullest[: max(affordable, _FEWEST_COMPLETE // len(judges), 1)]
        return judges[k].altered(
            impute(fold.view, fold.values[some], rows.rng(Stream.BLANKS, len(judges) + k)), fold.weights[some]
        )

    return _Sample.join(parallel_map(complete, range(len(judges))))


def _with_blanks(judges: Sequence[_Judge], rows: Rows, typical: Floats) -> _Sample:
    """Held-out rows with some cells blanked, and with the totals that complete rows as strange would have."""
    count = max(min(len(judges), _FEWEST_BLANKED_FOLDS), int(len(judges) * _BLANKED_SHARE))
    available = sum(len(judge.scored.values) for judge in judges[:count])

    def blank(k: int) -> _Sample:
        judge, fold = judges[k], judges[k].scored
        sample = judge.altered(*_blanked(fold, len(fold.values) / available, k / count, rows.rng(Stream.BLANKS, k)))
        totals = judge.gauge.as_if_complete(fold.view, sample.measures.totals, np.isnan(sample.values), typical)
        return replace(sample, measures=sample.measures._replace(totals=totals))

    return _Sample.join(parallel_map(blank, range(count)))


def _blanked(fold: ScoredFold, share: float, phase: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Some of a fold's rows, with blanks, and their weights.

    Rows that came with blanks are the best guide to those that will come, so most of them stay as they are. The others
    lose from one cell to most of them. The fold has this `share` of all rows, and its `phase` staggers its patterns.
    """
    (n, d), natural = fold.values.shape, np.asarray(np.isnan(fold.values).any(axis=1))
    most = min(_BLANKED_ROWS, _NATURAL_ROWS / natural.mean()) if _has_many_patterns(fold) else _BLANKED_ROWS
    rows = rng.permutation(n)[: int(np.ceil(share * most))]
    count = int(np.ceil(share * _PATTERNS))
    shares = _MOST_BLANK_SHARE * ((np.arange(count) + phase) / count) ** 2  # a few blanks are commoner than many
    sizes = np.ceil(shares * min(d, _MOST_BLANKS / _MOST_BLANK_SHARE)).clip(1, d - 1)
    patterns = rng.random((count, d)).argsort(axis=1) < sizes[:, None]
    is_kept = natural[rows] & (rng.random(len(rows)) < _KEPT_NATURAL)
    values = np.where(patterns[np.arange(len(rows)) % count] & ~is_kept[:, None], np.nan, fold.values[rows])
    has_cell = ~np.isnan(values).all(axis=1)
    return values[has_cell], fold.weights[rows][has_cell]


def _has_many_patterns(fold: ScoredFold) -> bool:
    return len(np.unique(row_hashes(np.isnan(fold.values).astype(np.float64)))) > _PATTERNS


def _own_rows(rows: Rows, held_out: Ints, signals: Floats, has_kernels: bool) -> OwnRows:
    """`signals` are those of the rows numbered `held_out`. Other rows matter only if they have kernels to lose."""
    values = rows.source.values
    numbers = np.r_[held_out, np.delete(np.arange(len(values)), held_out)] if has_kernels else held_out
    hashes, firsts = np.unique(row_hashes(values[numbers]), return_index=True)
    own = np.full((len(hashes), signals.shape[1]), np.nan)
    own[firsts < len(held_out)] = signals[firsts[firsts < len(held_out)]]
    return OwnRows(hashes, numbers[firsts], own)
