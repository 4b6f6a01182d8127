from types import SimpleNamespace

import pytest

from densitas.columns import Column, Description
from densitas_service.succession import obstacle

A, B = Column(name="a", unit="km"), Column(name="b")
C, D = (Column(name=name, kind="category", levels=["x", "y"]) for name in "cd")


def record(columns, withholds=False):
    return SimpleNamespace(description=Description(rows=9, columns=columns), withholds_answers=withholds)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ([A, B, C], [A, B, C.model_copy(update={"levels": ["z", "x"]})], None),
        ([A, B], [A, C, B], None),
        ([A, B], [A], "no column"),
        ([A, C], [A], "no column"),
        ([A], [A, B], "also needs"),
        ([A, C], [A, C, D], "also needs"),
        ([A, B], [B, A], "another order"),
        ([A, C], [C, A], "another order"),
        ([A, C], [A, Column(name="c")], "is a number, not a category"),
        ([A], [Column(name="a", unit="mi")], "is in"),
    ],
)
def test_a_successor_must_take_the_same_rows(old, new, reason):
    found = obstacle(record(old), record(new), has_query_key=True)
    assert reason in found if reason else found is None


def test_a_closed_model_is_an_obstacle_only_if_a_query_key_loses_by_it():
    closed = record([A], withholds=True)
    assert "expose_rows" in obstacle(record([A]), closed, has_query_key=True)
    assert obstacle(record([A]), closed, has_query_key=False) is None
    assert obstacle(closed, closed, has_query_key=True) is None
