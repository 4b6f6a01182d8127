import numpy as np
import pytest

import densitas


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("d", [1, 8, 30])
@pytest.mark.parametrize("method", ["auto", "kde", "sme", "ame", "mixture"])
def test_fresh_rows_are_flagged_at_the_rate_asked_for(rng, method, d):
    p_values = densitas.fit(rng.normal(size=(400, d)), method).outliers(rng.normal(size=(4000, d))).p_value
    for rate in (0.02, 0.1, 0.5):
        assert (p_values <= rate).mean() == pytest.approx(
            rate, abs=3 * np.sqrt(rate * (1 - rate) * (1 / 400 + 1 / 4000))
        )


def test_a_fixed_kde_scores_all_of_its_own_rows_out_of_fold(rng):
    x = np.r_[rng.normal(size=(5000, 8)), np.full((1, 8), 50)]
    flagged = densitas.fit(x, "kde", {"bandwidth": 0.3}).outliers(x).is_outlier
    assert flagged[-1]
    assert 0.005 < flagged.mean() < 0.017


def test_p_values_go_below_one_over_the_rows(rng):
    answer = densitas.fit(rng.normal(size=40)).outliers([0, 2, 8, 50, 1e200], rate=1e-3)
    assert (np.diff(answer.p_value) < 0).all()
    assert answer.is_outlier[[0, 1, 3, 4]].tolist() == [False, False, True, True]


def test_the_columns_that_break_a_relation_are_blamed(rng):
    x = rng.normal(size=(400, 4))
    x[:, 2] = x[:, 0] + 0.1 * x[:, 2]
    answer = densitas.fit(x, "mixture").outliers([[1, 0, -1, 0], [0, 9, 0, -20], [0, 0, 0, 0], [0, np.nan, 0, 0]])
    assert sorted(answer.strange_columns[0]) == ["x0", "x2"]
    assert answer.strange_columns[1:] == [["x3", "x1"], [], []]
    assert np.isnan(answer.p_value[3])


def test_a_row_outside_the_bounds_ranks_highest(rng):
    model = densitas.fit(rng.exponential(size=100), "mixture", bounds={"x0": [0, None]})
    scores = model.outliers([1, 1e100, -1e-9]).outlier_score
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()
