"""Whether a batch still looks like the training rows, by how much it differs, and in which columns.

A model keeps a `Reference` of counts and sums, and no row. A batch is reduced to the same, a block at a time. Each
column is tested by itself (`histograms`) and against the others (`relations`, `misfits`). Its tests are combined by
their harmonic mean p-value, and the columns by Holm's method, so that `rate` is the chance of any false alarm at all.

If the training rows came in groups, a batch is taken to come in groups like them (see `two_sample`).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from densitas.answers import ColumnDrift, Drift
from densitas.arrays import Bools, Floats, Ints
from densitas.columns import Description, Points
from densitas.inference.drift.histograms import Histogram
from densitas.inference.drift.misfits import Misfits
from densitas.inference.drift.relations import Relations, RelationSums
from densitas.inference.drift.two_sample import mean_test, share_sums
from densitas.inference.surprise import BLOCK_CELLS
from densitas.inference.view import View
from densitas.numerics.parallel import SerialBlas
from densitas.numerics.statistics import effective_size
from densitas.schema import NumberColumn, Schema
from densitas.schema.number import FARTHEST
from densitas.stored import Stored

_MAIN_WEIGHT = 5.0  # of the test that most changes of a column show in, against 1 for each of its others
# What the training rows never showed, an unchanged batch almost never shows either. So such a test spends next to none
# of the rate, and has this weight on top of the 1 that a column's other tests share.
_FIRST_SIGHTING_WEIGHT = 0.5
_CLEAR_CHANGE = 0.01  # the p-value, over all columns, at which a column's own change explains its relations'
_OUTSHONE = 2.0  # times a column's log p-value: a related column with this much explains it too
_LEAST_P_VALUE = 1e-300


@dataclass(frozen=True, eq=False)
class Reference(Stored, kind="drift_reference"):
    """What a model keeps of its training rows, to compare batches with.

    Attributes:
        histograms: One for each column.
        relations: Among all columns, and then among the numbers alone, for a batch that has no category.
        misfits: Of the held-out rows, if the density gives them cheaply.
        dropped: The share of the table's rows that the fit left out.
    """

    histograms: tuple[Histogram, ...]
    relations: tuple[Relations, ...]
    misfits: Misfits | None
    dropped: float

    @classmethod
    def of(
        cls,
        schema: Schema,
        values: Floats,
        weights: Floats,
        dropped: float,
        misfits: Misfits | None,
        groups: Ints | None = None,
    ) -> Self:
        """From training rows, their weights in any scale, and their groups' labels if they are not independent."""
        values, weights = _comparable(schema, values), weights * (effective_size(weights) / weights.sum())
        histograms = tuple(
            Histogram.of_number(x, weights, groups)
            if isinstance(column, NumberColumn)
            else Histogram.of_category(x, weights, groups, column.n_states)
            for column, x in zip(schema.columns, values.T, strict=True)
        )
        numbers = tuple(j for j, histogram in enumerate(histograms) if histogram.edges is not None)
        choices = dict.fromkeys([tuple(range(len(histograms))), numbers])
        relations = (Relations.of(histograms, among, values, weights, groups) for among in choices)
        return cls(histograms, tuple(filter(None, relations)), misfits, dropped)

    @property
    def size(self) -> float:
        """The effective number of rows."""
        return float(self.histograms[0].counts.sum())

    @property
    def has_complete_rows_only(self) -> bool:
        """Whether the fit dropped the rows with blanks, whose other cells may well be unlike the complete rows'."""
        return self.dropped > 0 and not any(histogram.counts[-1] for histogram in self.histograms)


def dropped_share(description: Description) -> float:
    """The share of the table's rows that the fit left out."""
    return description.rows_dropped / (description.rows + description.rows_dropped)


def _comparable(schema: Schema, values: Floats) -> Floats:
    """A copy that is quick to read by column, with each periodic column in one turn."""
    values = np.asfortranarray(values.clip(-FARTHEST, FARTHEST))
    for column, x in zip(schema.columns, values.T, strict=True):
        if isinstance(column, NumberColumn) and column.period is not None:
            x[:] = column.period.wrap(x)
    return values


def drift(view: View, reference: Reference, values: Floats, points: Points, rate: float) -> Drift:
    """Compare a batch with the training rows. `values` has all the view's columns, and `points` those sent."""
    sent = np.array([view.columns.index(name) for name in points.columns])
    with SerialBlas():
        p_values, distances = _test_columns(view, reference, values, sent)
    found = {view.columns[j]: (float(p_values[j]), float(distances[j])) for j in sent}
    for name, differs in points.off_constant.items():
        if differs.any():
            shares = share_sums(0, reference.size), share_sums(differs.sum(), len(differs))
            found[name] = float(mean_test(*shares, alternative="greater")), float(differs.mean())
    adjusted = _holm(np.array([p_value for p_value, _ in found.values()])).tolist()
    columns = [
        ColumnDrift(name, p_value <= rate, p_value, min(distance, 1.0))
        for (name, (_, distance)), p_value in zip(found.items(), adjusted, strict=True)
    ]
    return Drift(min(adjusted) <= rate, min(adjusted), max(column.distance for column in columns), columns)


def _test_columns(view: View, reference: Reference, values: Floats, sent: Ints) -> tuple[Floats, Floats]:
    """Each column's p-value, before Holm's adjustment, and its distance. Those not `sent` get 1 and 0."""
    histograms, d = reference.histograms, len(view.columns)
    relations = next((one for one in reference.relations if np.isin(one.columns, sent).all()), None)
    counts, blanks, sums = _summarise(view, reference, relations, values, sent)

    own, n_tests, sightings, distances = np.zeros((4, d))  # `own` is the weighted sum of 1/p over a column's own tests
    for j in sent.tolist():
        main, others = histograms[j].value_tests(counts[j])
        of_blanks, gap = histograms[j].blanks_test(blanks[j], len(values), reference.dropped)
        own[j], n_tests[j] = _MAIN_WEIGHT * _evidence([main]) + _evidence([*others, of_blanks])
        sightings[j] = _evidence(histograms[j].first_sightings(counts[j], reference.dropped))[0]
        distances[j] = max(histograms[j].value_distance(counts[j]), gap)

    # Of each column's pairs; and of its fit to all the other columns, by regression and under the density.
    of_pairs, of_fit = np.full((d, 1), np.nan), np.full((d, 3), np.nan)
    gaps, rises, related = np.zeros(d), np.zeros(d), np.zeros((d, d), bool)
    if relations is not None and sums is not None:
        of_pairs[:, 0], gaps = relations.compare_pairs(histograms, sums)
        of_fit[:, :2], related = relations.compare_residuals(sums, d), relations.related(d)
    if reference.misfits is not None and len(sent) == d and not (reference.has_complete_rows_only and blanks.any()):
        of_fit[:, 2], rises = reference.misfits.compare(view, values)
    (pairs, n_pairs), (fit, n_fit) = _evidence(of_pairs), _evidence(of_fit)

    # From here on, each kind of evidence is its part of the mean of 1/p over all of a column's tests.
    own, pairs, fit = np.array([own, pairs, fit]) / np.maximum(n_tests + n_pairs + n_fit, 1)
    own += _FIRST_SIGHTING_WEIGHT * sightings
    strengths, is_clear, total = np.log(np.maximum(own + pairs + fit, 1)), own > d / _CLEAR_CHANGE, own.copy()
    # A column's fit rests a little on every other column, so a clear change in any of them may upset it.
    for evidence, sizes, links in (pairs, gaps, related), (fit, rises, related | is_clear):
        culprits, blamed = _culprits(strengths, is_clear, links), np.zeros(d)
        np.maximum.at(blamed, culprits, evidence)
        np.maximum.at(distances, culprits, sizes)
        total += blamed
    return 1 / np.maximum(total, 1), distances


def _summarise(
    view: View, reference: Reference, relations: Relations | None, values: Floats, sent: Ints
) -> tuple[list[Floats], Floats, RelationSums | None]:
    """A batch's counts in each histogram, its number of blanks in each column, and its sums for `relations`."""
    histograms, sums = reference.histograms, None
    counts, blanks = [np.zeros(len(histogram.counts)) for histogram in histograms], np.zeros(len(histograms))
    for rows in view.blocks(len(values), BLOCK_CELLS):
        block = _comparable(view.schema, values[rows])
        is_blank = np.isnan(block)
        blanks += is_blank.sum(axis=0)
        if reference.has_complete_rows_only:
            block = block[~is_blank[:, sent].any(axis=1)]
        for j in sent.tolist():
            counts[j] += histograms[j].count(block[:, j])
        if relations is not None:
            more = relations.sums(histograms, block)
            sums = more if sums is None else RelationSums(*map(np.add, sums, more))
    return counts, blanks, sums


def _evidence(p_values: ArrayLike) -> Floats:
    """Along the last axis: the sum of 1/p, and the number of tests. Their ratio is the harmonic mean."""
    inverses = 1 / np.maximum(p_values, _LEAST_P_VALUE)
    return np.array([np.nansum(inverses, axis=-1), (~np.isnan(inverses)).sum(axis=-1)])


def _culprits(strengths: Floats, is_clear: Bools, links: Bools) -> Ints:
    """For each column, the one that takes the blame for a change in its relations.

    A change in one column upsets the relations of every column that it has `links` with. So the blame passes to such a
    column that has clearly changed by itself, or whose evidence is far stronger.
    """
    explains = links & ~is_clear[:, None] & (is_clear | (strengths > _OUTSHONE * strengths[:, None]))
    return np.where(explains.any(axis=1), np.where(explains, strengths, -1).argmax(axis=1), np.arange(len(links)))


def _holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values: the chance that any unchanged column's is at most α is at most α."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(_LEAST_P_VALUE, 1)
