"""Telling columns that identify rows from those that describe them."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from densitas.arrays import Floats, Ints

_PEOPLE = "patient|subject|participant|respondent|user|customer|client|person|member|employee|student"
_THINGS = (
    "cust|emp|order|row|record|case|sample|item|product|account|transaction|invoice|session|store|passenger|ticket"
)
_SERIALS = "uid|uuid|guid|identifier|ssn|isbn|iban|imei|barcode|sku|(tele)?phone( no| number)?"
_NUMBERED = "no|nr|num|number|key|code|#"
_ID = re.compile(rf"(.* )?(id|{_SERIALS}|({_PEOPLE}|{_THINGS})(id| ?({_NUMBERED})))( [0-9]+)?|id (?!card|type).*")
_PERSON = re.compile(rf"(.* )?({_PEOPLE})( ?(id|uuid|{_NUMBERED}))?")
_COUNTER = re.compile(rf"(.* )?(index|idx|{_NUMBERED})|row|record|serial|obs|seq|order|{_PEOPLE}")
_YEARS, _RECENT = (1000, 2200), 1900  # a run of years lies within these, and reaches modern times
_LEAST_DENSITY = 0.8  # the share of its range that a counter still fills once some rows are removed
_MOST_MEAN_GAP = 20  # a filtered export may keep one row in so many
_EXPECTED_TIES = 7  # n draws from a span have n² / 2·span ties. With so many due, there are none once in a thousand

_GLANCE = 64  # the first values, which settle most questions without a pass over the rest
_FEWEST_GROUPS = 5  # one for each fold of a default cross-validation
_FEWEST_PEOPLE = 10  # with this many, the rows to come are probably of other people
_ROWS_PER_LEVEL = 30  # enough to learn something of each store or site
_NEW_SHARE = 0.5  # of rows whose level no other row has, which is the chance that the next row's is new (Good–Turing)
_FEWEST_TESTED = 30  # with fewer rows, even a strong dependence may not show
_MOST_TESTED = 4096  # finds a correlation of 0.07, in a millisecond a column
_FALSE_ALARMS = 1e-3  # how often a running number that tells nothing is kept


@lru_cache(maxsize=1024)
def _words(name: str) -> str:
    """A name as small words with spaces between, so that PassengerId and passenger_id are alike."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+|#", parted.lower()))


def is_id_name(name: str) -> bool:
    """Whether a column is named like an id: order_id, PassengerId, customer no or subject."""
    return bool(_ID.fullmatch(_words(name)) or re.fullmatch(_PEOPLE, _words(name)))


def is_counter_name(name: str) -> bool:
    """Whether a name fits a running number, though it might also be a measure's: index, no or order."""
    return bool(_COUNTER.fullmatch(_words(name)))


def identifies(name: str, places: Ints, has_digits: bool) -> bool:
    """Whether a column named like an id is one, given each row's place among its distinct values (-1 for a blank).

    It is not if a few values have many rows each, as stores do, or school subjects.
    """
    counts = np.bincount(places[places >= 0])
    rows, distinct = int(counts.sum()), int(np.count_nonzero(counts))
    if rows == distinct:
        return distinct > 2
    if distinct < _FEWEST_GROUPS or not (has_digits or _ID.fullmatch(_words(name)) or distinct > _ROWS_PER_LEVEL):
        return False
    is_people = distinct >= _FEWEST_PEOPLE and _PERSON.fullmatch(_words(name))
    # In a small table, the values are few if each has twice as many rows as there are values.
    return bool(is_people or rows / distinct <= min(_ROWS_PER_LEVEL, 2 * distinct))


def are_nearly_unique(codes: Floats, repeats: Floats | None) -> bool:
    """Whether most rows have a level to themselves. `repeats` is the number of rows that each stands for."""
    present = ~np.isnan(codes)
    counts = np.bincount(codes[present].astype(np.intp), None if repeats is None else repeats[present])
    return bool(np.count_nonzero(counts == 1) > _NEW_SHARE * counts.sum())


def is_whole(values: Floats) -> bool:
    """Whether every number is whole."""
    return all(np.array_equal(part, np.trunc(part), equal_nan=True) for part in (values[:_GLANCE], values))


def is_running(values: Floats, strictly: bool) -> bool:
    """Whether these count the rows: `strictly` one by one, or else perhaps shuffled or with rows removed."""
    head = values[:_GLANCE].tolist()
    if len(values) < 3 or len(set(head)) < len(head) or not is_whole(values):
        return False
    steps = np.diff(np.nan_to_num(values.astype(np.float64), nan=np.nan, posinf=np.nan, neginf=np.nan))
    if strictly:
        return bool((steps == 1).all())
    span = float(values.max()) - float(values.min()) + 1
    if (steps > 0).all() or (steps < 0).all():
        # So many sorted measurements would have had ties. Even steps of more than 1 are a grid, and not a count.
        has_gaps = span <= min(_MOST_MEAN_GAP, len(values) / 2 / _EXPECTED_TIES) * len(values) and np.ptp(steps) > 0
        return bool(span * _LEAST_DENSITY <= len(values) or has_gaps)
    return span == len(values) and len(np.unique(values)) == len(values)


def are_years(name: str, values: Floats) -> bool:
    """Whether a run of whole numbers is one of years."""
    first, last = _YEARS
    return "year" in _words(name) or bool(first < values.min() and values.max() <= last and values.max() >= _RECENT)


def tells_nothing(running: Floats, others: Iterable[Floats]) -> bool:
    """Whether no other column's level, spread or blanks vary with a running number.

    Each column's ranks are taken in the order of the running number and expanded in cosines. If the two are independent
    every coefficient is about standard normal, while a trend, a step or a season makes one of them large. The k-th gets
    a share 1 / k(k + 1) of the false alarms, as slow changes are the likeliest.
    """
    if len(running) < _FEWEST_TESTED:
        return False
    rows = np.argsort(running)[:: -(-len(running) // _MOST_TESTED)]
    signals = []
    for values in others:
        _, places, counts = np.unique(values[rows], return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2)[places]
        signals += [signal for signal in (ranks, np.abs(ranks - ranks.mean())) if np.ptp(signal) > 1e-6]
    if not signals:
        return False
    standard = np.array([(signal - signal.mean()) / signal.std() for signal in signals])
    squares = np.abs(np.fft.rfft(np.hstack([standard, standard[:, ::-1]]))[:, 1:]) ** 2 / (2 * len(rows))
    k = np.arange(1.0, squares.shape[1] + 1)
    chance = _FALSE_ALARMS / (len(signals) * k * (k + 1))
    tail = -2 * np.log(chance)
    return not (squares > tail - np.log(tail * np.pi / 2)).any()  # the upper quantile of χ² with one degree of freedom


def as_groups(places: Ints) -> Ints:
    """Group numbers from 0, in order of first appearance. Each blank (-1) is a group to itself."""
    places = np.where(places < 0, -1 - np.arange(len(places)), places)
    _, firsts, places = np.unique(places, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[places].astype(np.int64)


def can_group(places: Ints) -> bool:
    """Whether an id's values repeat, and are enough to deal into folds."""
    counts = np.bincount(places[places >= 0])
    return bool(np.count_nonzero(counts) >= _FEWEST_GROUPS and counts.max() > 1)
