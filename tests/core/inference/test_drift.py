from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import densitas
from densitas.inference.drift.relations import _regress
from densitas.inference.drift.two_sample import design_effects, mean_test, power_sums, share_sums

QUICK = {"components": 6, "covariance": "full", "warp": "power", "tries": 1}
FORMAT_1 = Path(__file__).parents[2] / "service" / "storage" / "format_1"


def orders(n, rng):
    size, hour = rng.normal(size=(2, n))
    return {
        "size": size.round(1),
        "price": size + 0.5 * rng.normal(size=n),
        "hour": hour,
        "queue": hour**2 + 0.2 * rng.normal(size=n),
        "tip": np.where(rng.random(n) < 0.7, 0, rng.lognormal(size=n).round(2)),
        "items": np.where(rng.random(n) < 0.05, np.nan, rng.poisson(1, n)),
        "shop": np.array([f"shop {k}" for k in rng.zipf(1.8, n).clip(max=300)], object),
        "paid": rng.choice(np.array(["card", "cash"], object), n),
    }


@pytest.fixture(scope="module")
def model():
    return densitas.fit(orders(1200, np.random.default_rng(0)), "mixture", QUICK)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def drifted(answer):
    assert answer.drifted == any(column.drifted for column in answer.columns)
    return {column.name for column in answer.columns if column.drifted}


@pytest.mark.parametrize(("n", "batches"), [(1, 20), (400, 60), (6000, 2)])
def test_unchanged_batches_seldom_drift(model, rng, n, batches):
    alarms = sum(model.drift(orders(n, rng), rate=0.02).drifted for _ in range(batches))
    assert alarms <= stats.binom.ppf(0.995, batches, 0.02)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("price", lambda x: x + 0.4),
        ("tip", lambda x: 0 * x),
        ("paid", lambda x: np.r_[["barter"] * 12, x[12:]]),
        ("items", lambda x: np.r_[[np.nan] * 50, x[50:]]),
    ],
)
def test_a_changed_column_is_named_alone(model, rng, name, change):
    batch = orders(400, rng)
    assert drifted(model.drift(batch | {name: change(batch[name])})) == {name}


@pytest.mark.parametrize("pair", [("size", "price"), ("hour", "queue")])
def test_a_broken_relation_shows_though_each_column_is_the_same(model, rng, pair):
    batch = orders(400, rng)
    rng.shuffle(batch[pair[1]][:160])
    assert set() < drifted(model.drift(batch)) <= set(pair)


def test_a_gross_change_leaves_unrelated_columns_alone(model, rng):
    batch = orders(3000, rng)
    answer = model.drift(batch | {"price": np.full(3000, -1e300)})
    assert drifted(answer) == {"price"}
    assert max(column.distance for column in answer.columns if column.name != "price") < 0.1


def test_a_broken_relation_is_named_beside_a_changed_column(model, rng):
    batch = orders(400, rng)
    rng.shuffle(batch["price"])
    assert {"tip"} < drifted(model.drift(batch | {"tip": batch["tip"] + 5})) <= {"tip", "size", "price"}


def visits(n, rng):
    """Ten in a row for each patient, whose pulse alone is new each time."""
    height, weight, town, is_untested = (
        np.repeat(cells, 10)
        for cells in (*rng.normal(size=(2, n // 10)), rng.zipf(2, n // 10).clip(max=40), rng.random(n // 10) < 0.2)
    )
    return {
        "height": height + 0.1 * rng.normal(size=n),
        "weight": height + weight + 0.1 * rng.normal(size=n),
        "town": np.array([f"town {k}" for k in town]),
        "pulse": np.where(is_untested, np.nan, rng.normal(size=n)),
    }


def test_new_subjects_are_no_drift_but_a_change_in_them_is(rng):
    model = densitas.fit(visits(1000, rng), "mixture", QUICK | {"components": 1})
    assert sum(model.drift(visits(400, rng), rate=0.02).drifted for _ in range(25)) <= stats.binom.ppf(0.995, 25, 0.02)
    batch = visits(400, rng)
    for name, shift in ("height", 1.5), ("pulse", 0.5):
        assert drifted(model.drift(batch | {name: batch[name] + shift})) == {name}


def test_the_design_effect_of_copies_is_their_number(rng):
    values = np.c_[rng.normal(size=500).repeat(4), rng.normal(size=2000), np.full(2000, 0.1)]
    assert design_effects(values, np.ones(2000), np.arange(2000) // 4 * 7) == pytest.approx([4, 1, 1], rel=0.15)


def test_the_distance_follows_the_change_and_not_the_rows(model, rng):
    def distance(n, shift):
        batch = orders(n, rng)
        return model.drift(batch | {"price": batch["price"] + shift}).distance

    assert distance(400, 1) == pytest.approx(distance(4000, 1), abs=0.07)
    assert distance(4000, 0) < 0.12 < distance(4000, 1) < distance(400, 100) == pytest.approx(1)


def test_blocks_do_not_change_the_answer(model, rng, monkeypatch):
    batch = orders(400, rng)
    whole = [(column.p_value, column.distance) for column in model.drift(batch | {"tip": 2 * batch["tip"]}).columns]
    monkeypatch.setattr("densitas.inference.drift.BLOCK_CELLS", 1000)
    in_blocks = model.drift(batch | {"tip": 2 * batch["tip"]}).columns
    np.testing.assert_allclose([(column.p_value, column.distance) for column in in_blocks], whole)


def test_a_batch_with_no_category_is_judged_by_its_numbers(model, rng):
    batch = {name: column for name, column in orders(400, rng).items() if name not in ("shop", "paid")}
    answer = model.drift(batch)
    assert not answer.drifted
    assert [column.name for column in answer.columns] == list(batch)


def test_blanks_like_those_that_a_kde_dropped_are_no_drift(rng):
    x = rng.normal(size=(1000, 2))
    x[x[:, 0] > 1, 1] = np.nan
    model = densitas.fit(x[:600], "kde", {"bandwidth": 0.4})
    assert not model.drift(x[600:]).drifted
    x[600:800, 1] = np.nan
    assert drifted(model.drift(x[600:])) == {"x1"}


def test_a_constant_column_that_moves_has_drifted(rng):
    model = densitas.fit(np.c_[rng.normal(size=200), np.ones(200)], "kde", {"bandwidth": 0.4})
    assert drifted(model.drift(np.c_[rng.normal(size=100), np.arange(100) % 2])) == {"x1"}


def test_the_first_releases_models_see_drift(rng):
    batch, paths = np.c_[rng.normal(size=200), rng.lognormal(size=200)], list(FORMAT_1.glob("models/*/*.joblib"))
    assert paths
    for model in map(densitas.load, paths):
        assert not model.drift(batch).drifted
        assert drifted(model.drift(batch + np.array([2, 0]))) == {"x0"}


@pytest.mark.parametrize(("ours", "theirs"), [(0, 3), (0, 10), (20, 25), (200, 120)])
def test_the_test_of_a_share_is_near_fishers(ours, theirs):
    exact = stats.fisher_exact([[theirs, 400 - theirs], [ours, 1000 - ours]], "greater").pvalue
    assert 0.9 * exact < mean_test(share_sums(ours, 1000), share_sums(theirs, 400), alternative="greater") < 10 * exact


def test_the_test_of_a_mean_holds_its_rate_for_a_small_skewed_batch(rng):
    ours, theirs = (power_sums(rng.lognormal(size=(n, 4000)), np.ones(n)) for n in (200, 10))
    assert 0.001 < (mean_test(ours, theirs) < 0.02).mean() < 0.025


def test_residuals_are_those_of_regressions_without_the_row(rng):
    design, columns = np.c_[rng.normal(size=(30, 4)), np.ones(30)], np.array([0, 1, 1, 2])
    residuals = _regress(design, columns, np.ones(30))[1]
    others, target = design[1:, [0, 3, 4]], design[1:, 1]
    slopes = np.linalg.solve(others.T @ others + 1.03 * np.eye(3), others.T @ target)
    assert residuals[0, 1] == pytest.approx(design[0, 1] - design[0, [0, 3, 4]] @ slopes)
