import numpy as np
import pytest

from tests.core.selection.helpers import training_rows


def test_repeats_that_rounding_or_chance_explains_are_kept(rng):
    design = np.indices((4, 5, 3)).reshape(3, -1).T
    for x in (rng.normal(0, 2, (500, 2)).round(), rng.random((500, 10)) < 0.2, np.tile(design, (3, 1))):
        assert len(training_rows(x)) == len(x)
    assert len(training_rows({"digit": list("abcdefghijkl") * 30})) == 360


def test_copied_rows_become_weights_even_when_their_columns_are_rounded(rng):
    x = rng.normal(size=(300, 6)).round(1)
    rows = training_rows(np.r_[x, x[:40]])
    assert rows.source.values.tolist() == x.tolist()
    assert rows.weights * 340 == pytest.approx([2] * 40 + [1] * 260)


def test_a_table_of_categories_stacked_on_itself_counts_once(rng):
    x = rng.random((300, 30)) < 0.5
    assert len(training_rows(np.r_[x, x])) == len(training_rows(np.r_[x, x[:100]])) == 300


def test_a_few_rows_copied_many_times_are_not_few_valued_columns(rng):
    assert len(training_rows(np.repeat(rng.normal(size=(30, 3)), 10, axis=0))) == 30


def test_populations_as_weights_are_not_a_billion_rows(rng):
    rows = training_rows(rng.normal(size=150).round(2), weights=rng.integers(10**8, 10**9, 150))
    assert len(rows) <= 150


def test_counts_are_the_repeated_rows(rng):
    values, counts = np.unique(rng.normal(0, 4, 2900).round(), return_counts=True)
    assert training_rows(values, weights=counts).x.tolist() == training_rows(values.repeat(counts)).x.tolist()
