"""Splitting the rows into those to train on and those to hold out. Rows of one group stay together."""

from dataclasses import dataclass

import numpy as np

from densitas.arrays import Ints
from densitas.selection.rows import Rows, Stream

FEWEST_SEARCH_ROWS = 5
FEWEST_EFFECTIVE_ROWS = 3  # for a search: with fewer, one fold would hold nearly all of the weight
# A search takes at most this many rows or cells, since the ranking of candidates has settled by then.
_SEARCH_ROWS, _SEARCH_CELLS, _SEARCH_ROWS_IF_WIDE = 12_500, 400_000, 3000
_GRID_ROWS = 50_000  # for a grid of the caller's own, whose best value is not adjusted for the other rows
_WORTH_SUBSAMPLING = 1.6  # times those rows, under which a second stage would cost more than it saved


@dataclass(frozen=True, eq=False)
class Fold:
    """One split."""

    train: Rows
    test: Rows
    test_rows: Ints  # their places among the rows that were split
    share: float  # of the weight, that is held out


def can_search(rows: Rows, folds: int) -> bool:
    """Whether there are rows enough to cross-validate."""
    return len(rows) >= max(FEWEST_SEARCH_ROWS, folds) and rows.effective_size >= FEWEST_EFFECTIVE_ROWS


def searched_rows(n_rows: int, n_columns: int, has_grid: bool) -> int:
    """How many of a table's rows a search takes."""
    most = _GRID_ROWS if has_grid else int(np.clip(_SEARCH_CELLS / n_columns, _SEARCH_ROWS_IF_WIDE, _SEARCH_ROWS))
    return most if n_rows > _WORTH_SUBSAMPLING * most else n_rows


def hold_out(rows: Rows, test_rows: Ints) -> Fold:
    """The split that holds out the rows at those places."""
    train = rows.take(np.delete(np.arange(len(rows)), test_rows))
    return Fold(train, rows.take(test_rows), test_rows, float(rows.weights[test_rows].sum()))


def _group_numbers(rows: Rows) -> Ints:
    groups = rows.groups
    numbers = np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1]
    return numbers if numbers.any() else np.arange(len(rows))  # one group cannot be split


def k_folds(rows: Rows, count: int) -> list[Fold]:
    """Seeded. Groups are dealt out by falling weight, so that the folds weigh alike."""
    numbers = _group_numbers(rows)
    totals = np.bincount(numbers, rows.given_weights)
    order = rows.rng(Stream.FOLDS).permutation(len(totals))
    order = order[np.argsort(-totals[order], kind="stable")]
    folds = np.empty(len(totals), np.int64)
    folds[order] = np.arange(len(totals)) % count
    return [hold_out(rows, np.flatnonzero(folds[numbers] == k)) for k in range(min(count, len(totals)))]


def some_groups(rows: Rows, count: int) -> Ints:
    """The places of the rows of random whole groups, which come to about `count` rows, and are never all of them."""
    numbers = _group_numbers(rows)
    sizes = np.bincount(numbers)
    order = rows.rng(Stream.HELD_OUT_GROUPS).permutation(len(sizes))
    taken = int(np.clip(np.searchsorted(np.cumsum(sizes[order]), count, side="right"), 1, max(len(sizes) - 1, 1)))
    return np.flatnonzero(np.isin(numbers, order[:taken]))
