import numpy as np
import pytest

from densitas.selection.folds import k_folds, some_groups
from densitas.selection.select import HeldOut
from tests.core.selection.helpers import training_rows


@pytest.fixture(scope="module")
def rows():
    r = np.random.default_rng(0)
    return training_rows({"x": r.normal(size=400), "who": r.geometric(0.03, 400)}, cv={"groups": "who"})


def test_folds_hold_out_each_row_once_split_no_group_and_weigh_alike(rows):
    folds = k_folds(rows, 5)
    assert sorted(np.concatenate([fold.test.index for fold in folds])) == list(range(400))
    assert not any(set(fold.train.groups) & set(fold.test.groups) for fold in folds)
    assert [fold.share for fold in folds] == pytest.approx([0.2] * 5, abs=0.02)


def test_a_single_split_takes_whole_groups(rows):
    taken = some_groups(rows, 100)
    assert 80 <= len(taken) <= 100
    assert not set(rows.groups[taken]) & set(np.delete(rows.groups, taken))


def test_the_standard_error_counts_groups_and_not_rows(rows):
    held_out, r = HeldOut(k_folds(rows, 5), [], gain=2.0), np.random.default_rng(1)
    groups = np.concatenate([fold.test.groups for fold in held_out.folds])
    means, errors = np.transpose([held_out.log_likelihood(r.normal(size=400)[groups]) for _ in range(300)])
    assert means.mean() == pytest.approx(2, abs=0.03)
    assert errors.mean() == pytest.approx(means.std(), rel=0.15)
