"""Whether a batch still looks like the training rows, by how much it differs, and in which columns.

A model keeps a `Reference` of counts and sums, and no row. A batch is reduced to the same, a block at a time. Each
column is tested by itself (`histograms`) and against the others (`relations`, `misfits`). Its tests are combined by
their harmonic mean p-value, and the columns by Holm's method, so that `rate` is the chance of any false alarm at all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.answers import ColumnDrift, Drift
from densitas.arrays import Bools, Floats, Ints
from densitas.columns import Description, Points
from densitas.inference.drift.histograms import Histogram
from densitas.inference.drift.misfits import Misfits
from densitas.inference.drift.relations import Relations, RelationSums
from densitas.inference.drift.two_sample import mean_test, share_sums
from densitas.inference.view import View
from densitas.numerics.parallel import SerialBlas
from densitas.numerics.statistics import effective_size
from densitas.schema import NumberColumn, Schema
from densitas.schema.number import FARTHEST
from densitas.stored import Stored

_BLOCK_CELLS = 200_000  # of a batch that are summed at once, which bounds the memory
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
    def of(cls, schema: Schema, values: Floats, weights: Floats, dropped: float, misfits: Misfits | None) -> Self:
        """From training rows, and their weights in any scale."""
        values, weights = _comparable(schema, values), weights * (effective_size(weights) / weights.sum())
        histograms = tuple(
            Histogram.of_number(x, weights)
            if isinstance(column, NumberColumn)
            else Histogram.of_category(x, weights, column.n_states)
            for column, x in zip(schema.columns, values.T, strict=True)
        )
        numbers = tuple(j for j, histogram in enumerate(histograms) if histogram.edges is not None)
        choices = dict.fromkeys([tuple(range(len(histograms))), numbers])
        relations = (Relations.of(histograms, among, values, weights) for among in choices)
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
    histograms, d = reference.histograms, len(view.columns)
    sent = np.array([view.columns.index(name) for name in points.columns])
    relations = next((one for one in reference.relations if np.isin(one.columns, sent).all()), None)
    with SerialBlas():
        counts, blanks, sums = _summarise(view, reference, relations, values, sent)

    own, distances = np.zeros((2, d)), np.zeros(d)  # `own` and `joint` hold each column's `_evidence`
    sightings = np.zeros(d)
    for j in sent.tolist():
        sightings[j] = _evidence(np.array(histograms[j].first_sightings(counts[j], reference.dropped)))[0]
        main, others = histograms[j].value_tests(counts[j])
        of_blanks, gap = histograms[j].blanks(np.array([len(values) - blanks[j], blanks[j]]), reference.dropped)
        own[:, j] = _MAIN_WEIGHT * _evidence(np.array([main])) + _evidence(np.array([*others, of_blanks]))
        distances[j] = max(histograms[j].value_distance(counts[j]), gap)
    joint, joint_distances, related = np.zeros((2, d)), np.zeros(d), np.zeros((d, d), bool)
    if relations is not None and sums is not None:
        tests, joint_distances = relations.compare(sums, d)
        joint, related = _evidence(tests), relations.related(d)
    if reference.misfits is not None and len(sent) == d and not (reference.has_complete_rows_only and blanks.any()):
        with SerialBlas():
            of_misfits, rises = reference.misfits.compare(view, values)
        joint, joint_distances = joint + _evidence(of_misfits[:, None]), np.maximum(joint_distances, rises)

    tested = np.maximum(own[1] + joint[1], 1)
    p_values, culprits = _attribute(own[0] / tested + _FIRST_SIGHTING_WEIGHT * sightings, joint[0] / tested, related)
    np.maximum.at(distances, culprits, joint_distances)
    found = {view.columns[j]: (float(p_values[j]), float(distances[j])) for j in sent}
    for name, differs in points.off_constant.items():
        off = mean_test(share_sums(0, reference.size), share_sums(differs.sum(), len(differs)), "greater")
        if differs.any():
            found[name] = float(off), float(differs.mean())
    adjusted = _holm(np.array([p_value for p_value, _ in found.values()])).tolist()
    columns = [
        ColumnDrift(name, p_value <= rate, p_value, min(distance, 1.0))
        for (name, (_, distance)), p_value in zip(found.items(), adjusted, strict=True)
    ]
    return Drift(min(adjusted) <= rate, min(adjusted), max(column.distance for column in columns), columns)


def _summarise(
    view: View, reference: Reference, relations: Relations | None, values: Floats, sent: Ints
) -> tuple[list[Floats], Floats, RelationSums | None]:
    """A batch's counts in each histogram, its number of blanks in each column, and its sums for `relations`."""
    histograms, sums = reference.histograms, None
    counts, blanks = [np.zeros(len(histogram.counts)) for histogram in histograms], np.zeros(len(histograms))
    for rows in view.blocks(len(values), _BLOCK_CELLS):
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


def _evidence(p_values: Floats) -> Floats:
    """Along the last axis: the sum of 1/p, and the number of tests. Their ratio is the harmonic mean."""
    return np.array([np.nansum(1 / np.maximum(p_values, _LEAST_P_VALUE), axis=-1), (~np.isnan(p_values)).sum(axis=-1)])


def _attribute(own: Floats, joint: Floats, related: Bools) -> tuple[Floats, Ints]:
    """Each column's p-value, from its `own` and its `joint` share of the mean of 1/p; and the latter's culprit.

    A change in one column upsets the relations of every column that goes with it. So a column's joint evidence passes
    to a related column that has clearly changed by itself, or that has far more evidence.
    """
    d, total = len(own), np.log(np.maximum(own + joint, 1))
    is_clear = own > d / _CLEAR_CHANGE
    explains = related & ~is_clear[:, None] & (is_clear | (total > _OUTSHONE * total[:, None]))
    culprits = np.where(explains.any(axis=1), np.where(explains, total, -1).argmax(axis=1), np.arange(d))
    blamed = np.zeros(d)
    np.maximum.at(blamed, culprits, joint)
    return 1 / np.maximum(own + blamed, 1), culprits


def _holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values: the chance that any unchanged column's is at most α is at most α."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(_LEAST_P_VALUE, 1)
