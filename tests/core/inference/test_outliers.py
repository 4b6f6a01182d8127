import io

import numpy as np
import pytest

import densitas
from densitas.inference.outliers.centres import Centres
from densitas.inference.surprise import EVERY_ROW, surprises
from densitas.schema import NumberColumn, Schema

QUICK = {"components": 4, "covariance": "full", "warp": "power", "tries": 1}


def assert_calibrated(p_values, rows):
    for rate in (0.02, 0.1, 0.5):
        error = np.sqrt(rate * (1 - rate) * (1 / rows + 1 / len(p_values)))
        assert (p_values <= rate).mean() == pytest.approx(rate, abs=3 * error)


def rides(n, seed):
    """Like New York's taxis: nobody who pays cash is known to tip, and the total is a sum."""
    rng = np.random.default_rng(seed)
    distance, is_card, zone = rng.lognormal(0.6, 0.8, n), rng.random(n) < 0.7, rng.integers(0, 12, n)
    fare = np.round(2 * (3 + 2.5 * distance + rng.gamma(2, 1, n))) / 2
    tip = np.where(is_card & (rng.random(n) < 0.9), fare * rng.uniform(0.1, 0.3, n), 0).round(2)
    return {
        "passengers": rng.choice([1, 2, 3, 5], n, p=[0.7, 0.15, 0.1, 0.05]),
        "distance": distance.round(2),
        "fare": fare,
        "tip": tip,
        "total": (fare + tip + rng.uniform(0.5, 3.5, n)).round(2),
        "payment": np.where(is_card, "card", "cash"),
        "zone": np.array(list("ABCDEFGHIJKL"))[zone],
        "borough": np.where(zone < 9, "Manhattan", "Queens"),
    }


@pytest.fixture(scope="module")
def taxis():
    return densitas.fit(rides(1500, 0), "mixture", QUICK)


def test_a_level_never_seen_is_flagged_in_an_otherwise_ordinary_row(rng):
    table = rides(1500, 0) | {"street": [f"{k}th" for k in rng.integers(0, 150, 1500)]}
    rows = {name: column[:40] for name, column in table.items()} | {"borough": ["Atlantis"] * 40}
    answer = densitas.fit(table, "mixture", QUICK).outliers(rows)
    assert answer.is_outlier.all() and all("borough" in names for names in answer.strange_columns)


@pytest.mark.parametrize(
    ("method", "d"),
    [
        pytest.param(method, d, marks=[] if (method, d) in (("mixture", 8), ("kde", 1)) else pytest.mark.system)
        for method in ("auto", "kde", "sme", "ame", "mixture")
        for d in (1, 8, 30)
    ],
)
def test_fresh_rows_are_flagged_at_the_rate_asked_for(rng, method, d):
    model = densitas.fit(rng.normal(size=(400, d)), method)
    assert_calibrated(model.outliers(rng.normal(size=(4000, d))).p_value, 400)


@pytest.mark.parametrize("blank", [[], ["distance"], ["zone"], ["fare", "total"], ["distance", "tip", "zone"]])
def test_rows_with_blanks_are_flagged_at_the_rate_asked_for(taxis, blank):
    p_values = taxis.outliers(rides(3000, 1) | {name: [None] * 3000 for name in blank}).p_value
    assert 0.003 < (p_values <= 0.01).mean() < 0.025
    assert 0.06 < (p_values <= 0.1).mean() < 0.15


def test_a_table_in_which_most_rows_have_blanks_holds_its_rate(rng):
    x = rng.normal(size=(2600, 1)) + rng.normal(size=(2600, 6))
    x[rng.random(x.shape) < 0.3] = np.nan
    p_values = densitas.fit(x[:600], "mixture", QUICK | {"components": 1}).outliers(x[600:]).p_value
    assert_calibrated(p_values[~np.isnan(p_values)], 600)


def test_complete_rows_hold_their_rate_though_no_training_row_was_complete(rng):
    x = 1.5 * rng.normal(size=(4600, 1)) + rng.normal(size=(4600, 4))
    train = np.where((rng.random((600, 4)) < 0.3) | (rng.integers(0, 4, (600, 1)) == np.arange(4)), np.nan, x[:600])
    assert_calibrated(densitas.fit(train, "mixture", QUICK | {"components": 1}).outliers(x[600:]).p_value, 600)


def test_a_wild_fare_is_flagged_beside_a_blank(taxis):
    answer = taxis.outliers(rides(5, 1) | {"fare": [5000] * 5, "passengers": [None] * 5})
    assert answer.is_outlier.all()
    assert answer.strange_columns == [["fare"]] * 5


def test_a_tip_paid_in_cash_is_flagged_and_named(taxis):
    fresh = rides(500, 1)
    answer = taxis.outliers(fresh | {"payment": ["cash"] * 500})
    named = [bool({"tip", "payment"} & set(names)) for names in answer.strange_columns]
    assert np.mean(named, where=fresh["tip"] > 0) > 0.95


def test_a_new_level_is_flagged_and_named(taxis):
    assert taxis.outliers(rides(3, 1) | {"payment": ["barter"] * 3}).strange_columns == [["payment"]] * 3


def test_zeros_do_not_hide_a_low_reading(rng):
    pressure = rng.normal(120, 10, 1000).round(1)
    pressure[:200] = 0
    answer = densitas.fit({"bp": pressure, "age": rng.integers(20, 80, 1000)}).outliers([[50, 40], [0, 40]])
    assert answer.p_value[0] < 0.001
    assert answer.strange_columns == [["bp"], []]


def test_a_rare_point_mass_is_rare(rng):
    temperature = rng.normal(15, 5, 1000).round(1)
    temperature[:2] = -9999
    table = np.c_[temperature, rng.uniform(20, 90, 1000).round()]
    answer = densitas.fit(table, "mixture", QUICK).outliers(np.r_[[[-9999, 50]], table])
    assert answer.p_value[0] < 0.01
    assert answer.p_value.max() <= 1


def test_three_strays_outrank_the_ordinary_rows_of_their_own_table(rng):
    x = np.r_[np.full(15, 2.5), rng.uniform(2, 3, 40), 40, 75, 130]
    assert set(np.argsort(densitas.fit(x).outliers(x).outlier_score)[-3:]) == {55, 56, 57}


def test_a_common_level_is_never_flagged(rng):
    model = densitas.fit({"level": rng.choice(list("abc"), 600, p=[0.6, 0.35, 0.05])}, "mixture")
    assert model.outliers({"level": list("abcd")}).is_outlier.tolist() == [False, False, False, True]


def test_blocks_do_not_change_the_answer(taxis, monkeypatch):
    fresh = rides(60, 1)
    fresh["distance"][::3], fresh["fare"][::7] = np.nan, 900
    whole = taxis.outliers(fresh)
    for module in ("", ".signals"):
        monkeypatch.setattr(f"densitas.inference.outliers{module}.BLOCK_CELLS", 100)
    in_blocks = taxis.outliers(fresh)
    assert in_blocks.outlier_score == pytest.approx(whole.outlier_score, abs=1e-3)
    assert in_blocks.strange_columns == whole.strange_columns


def test_a_rows_answer_does_not_depend_on_its_batch(taxis):
    fresh = rides(300, 1)
    fresh["distance"][::3] = np.nan
    first = {name: column[:4] for name, column in fresh.items()}
    assert taxis.outliers(first).outlier_score == pytest.approx(taxis.outliers(fresh).outlier_score[:4], abs=1e-3)


def test_each_cells_surprise_is_what_blanking_it_takes_from_its_rows(taxis):
    view, values = taxis._whole, taxis._read_whole(rides(20, 1))[1]
    warp, places = taxis._assessment.calibration.gauge.warp, view.schema.places
    found = surprises(view, warp, values, EVERY_ROW)
    for j in np.flatnonzero(places.min(axis=1) < 0):  # a column with both a number and a state sums their surprises
        rest = surprises(view, warp, np.where(np.arange(8) == j, np.nan, values)).rows
        assert found.cells[:, j] == pytest.approx(found.rows - rest, abs=0.01)


def test_distances_match_a_plain_loop_and_no_centre_is_a_row(rng):
    x = np.r_[rng.normal(size=(300, 3)), [[50, 50, 50]]]
    centres = Centres.scaled_to(Schema((NumberColumn(),) * 3), x).fitted(x)
    x[::4, 1] = np.nan
    offsets = np.arcsinh((x - centres.origins) / centres.scales)[:, None] - centres.points
    gaps = np.sqrt(np.nansum(offsets**2 + centres.variances[:, None], axis=2))
    assert centres.squared_distance(x) == pytest.approx(gaps.min(axis=1) ** 2)
    assert np.nansum(offsets**2, axis=2).min() > 1e-6


def test_a_fixed_kde_scores_all_of_its_own_rows_out_of_fold(rng):
    x = np.r_[rng.normal(size=(5000, 8)), np.full((1, 8), 50)]
    flagged = densitas.fit(x, "kde", {"bandwidth": 0.3}).outliers(x).is_outlier
    assert flagged[-1]
    assert 0.005 < flagged.mean() < 0.017


def test_a_far_row_is_flagged_though_ordinary_ones_lie_between_compact_kernels(rng):
    model = densitas.fit(rng.normal(size=(300, 2)), "kde", {"kernel": "uniform", "bandwidth": 0.15})
    assert model.outliers([[9, 9], [0, 0]]).is_outlier.tolist() == [True, False]


def test_calibrating_a_tilt_builds_no_marginal(rng):
    model = densitas.fit(rng.normal(size=(60, 2)), "sme", {"s": 1.0, "lambda": 1.0})
    assert model.outliers([[0, 9]]).strange_columns == [["x1"]]
    assert model._assessment.calibration.screen is None


def test_p_values_go_below_one_over_the_rows(rng):
    answer = densitas.fit(rng.normal(size=40)).outliers([0, 2, 8, 50, 1e200], rate=1e-3)
    assert (np.diff(answer.p_value) < 0).all()
    assert answer.is_outlier[[0, 1, 3, 4]].tolist() == [False, False, True, True]


@pytest.mark.parametrize("method", ["mixture", "kde"])
def test_the_columns_that_break_a_relation_are_blamed(rng, method):
    x = rng.normal(size=(400, 4))
    x[:, 2] = x[:, 0] + 0.1 * x[:, 2]
    points = [[1, 0, -1, 0], [0, 9, 0, -20], [0, 0, 0, 0], [0, np.nan, 0, 0], [np.nan] * 4]
    answer = densitas.fit(x, method).outliers(points)
    assert sorted(answer.strange_columns[0]) == ["x0", "x2"]
    assert answer.strange_columns[1:] == [["x3", "x1"], [], [], []]
    assert answer.p_value[3] > 0.5
    assert np.isnan(answer.p_value[4])


def test_a_row_outside_the_bounds_ranks_highest(rng):
    model = densitas.fit(rng.exponential(size=100), "mixture", bounds={"x0": [0, None]})
    scores = model.outliers([1, 1e100, -1e-9]).outlier_score
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


def test_a_mixed_model_is_the_same_after_saving(taxis):
    stream, fresh = io.BytesIO(), rides(100, 1)
    fresh["fare"][::5] = np.nan
    taxis.save(stream)
    copy = densitas.load(io.BytesIO(stream.getvalue()))
    np.testing.assert_equal(vars(copy.outliers(fresh, 0.1)), vars(taxis.outliers(fresh, 0.1)))
    np.testing.assert_equal(copy.log_density(fresh), taxis.log_density(fresh))
    assert copy.drift(fresh) == taxis.drift(fresh)
    assert copy.sample(5, 1).tolist() == taxis.sample(5, 1).tolist()
    assert (copy.summary, copy.description, copy.options) == (taxis.summary, taxis.description, taxis.options)
