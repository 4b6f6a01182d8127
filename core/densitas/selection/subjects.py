"""Subjects whose rows are anywhere in the table, and repeat some cells exactly, as a patient's age and height do.

Cells that go together may also be a station's or a product's, which fresh rows will hold too. The difference is in the
counts. Independent draws give each station a Poisson number of rows, or a more uneven one. A study gives each subject
about the same number of visits.
"""

from collections.abc import Mapping

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.statistics import row_hashes
from densitas.schema.learning import NumberEvidence

_FEWEST_SUBJECTS = 30  # from which the evenness of their counts is no chance
_MOST_ROWS_PER_VALUE = 50  # in a column that might tell subjects apart, on average
_MOST_KEYS, _JUDGED_ROWS = 8, 2000  # the columns that are tried as that one, and the rows on which each is
_MOST_SPLITTING = 0.5  # of the splits that a column would make by chance, if it is the same on all of a subject's rows
_LARGEST_COUNT = 1.5  # times the usual one, to which a count is cut: two subjects may share their cells by chance
_MOST_VARIANCE = 0.5  # of the subjects' counts, over that of Poisson counts


def find_subjects(values: Floats, numbers: Mapping[int, NumberEvidence]) -> Ints | None:
    """A label for each row, which a subject's rows share; None if the table shows no subjects."""
    n_values = {j: number.n_values for j, number in numbers.items() if number.ties and not number.is_few_valued}
    keys = [j for j, count in n_values.items() if 2 <= len(values) / count <= _MOST_ROWS_PER_VALUE]
    for key in sorted(keys, key=lambda j: -n_values[j])[:_MOST_KEYS]:
        rows = _whole_values(values[:, key])
        if len(fixed := _fixed_columns(values[rows], key)) > 1 and _are_even(values[rows][:, fixed]):
            # A column with blanks would split a subject's rows, so it is passed over. A row with no key stays alone.
            cells = np.where(np.isnan(values[:, fixed]).any(axis=0), 0, values[:, fixed])
            own = np.where(np.isnan(values[:, key]), -1.0 - np.arange(len(values)), 0)
            labels = row_hashes(np.column_stack([cells, values[:, key], own]))
            return np.unique(labels, return_inverse=True)[1]
    return None


def _whole_values(column: Floats) -> Ints:
    """All the rows at evenly spaced ones of a column's values, so that there are about `_JUDGED_ROWS`."""
    present = np.flatnonzero(~np.isnan(column))
    ranks = np.unique(column[present], return_inverse=True)[1]
    return np.compress(ranks % (1 + len(present) // _JUDGED_ROWS) == 0, present)


def _fixed_columns(values: Floats, key: int) -> list[int]:
    """The key, and the columns that split the rows at each of its values far less than they would if shuffled."""
    fixed, rng = [key], np.random.default_rng(0)
    for j in np.delete(np.arange(values.shape[1]), key).tolist():
        keys, cells = values[~np.isnan(values[:, j])][:, [key, j]].T
        alone, own, by_chance = (
            len(np.unique(row_hashes(np.column_stack([keys, other]))))
            for other in (keys, cells, rng.permutation(cells))
        )
        if own - alone < _MOST_SPLITTING * (by_chance - alone - np.sqrt(by_chance)):
            fixed.append(j)
    return fixed


def _are_even(cells: Floats) -> bool:
    """Whether each distinct, complete row of `cells` occurs more nearly equally often than independent draws would."""
    counts = np.unique(row_hashes(cells[~np.isnan(cells).any(axis=1)]), return_counts=True)[1]
    if len(counts) < _FEWEST_SUBJECTS:
        return False
    usual = np.median(counts)
    return bool(np.minimum(counts, _LARGEST_COUNT * usual).var() < _MOST_VARIANCE * (usual - 1))
