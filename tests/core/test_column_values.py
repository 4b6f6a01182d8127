"""Answers keep to the values that a column can hold: exact zeros, whole numbers, levels, angles."""

import numpy as np
import pytest

import densitas


def test_exact_zeros_beside_amounts_in_cents(rng):
    model = densitas.fit(np.r_[np.zeros(680), rng.lognormal(3, 1, 320).round(2)])
    samples = model.sample(5000, seed=0)
    assert model.cdf([-0.01, 0]) == pytest.approx([0, 0.68], abs=0.005)
    assert np.mean(samples == 0) == pytest.approx(0.68, abs=0.02)
    assert samples.min() == 0
    assert (samples == samples.round(2)).all()


def test_counts(rng):
    model = densitas.fit(rng.poisson(1.1, 1000))
    assert set(model.sample(5000, seed=0).ravel()) <= set(range(12))
    assert model.cdf([0])[0] == pytest.approx(0.33, abs=0.03)
    assert model.density(np.arange(50)).sum() == pytest.approx(1, abs=0.002)


def test_ratings(rng):
    assert set(densitas.fit(rng.integers(1, 6, 800)).sample(5000, seed=0).ravel()) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("method", ["auto", "kde"])
def test_nothing_passes_a_cap(rng, method):
    samples = densitas.fit(rng.normal(40, 10, 400).round(1).clip(max=50), method).sample(5000, seed=0)
    assert samples.max() == 50


def test_a_few_irregular_values_keep_their_order_and_their_own_probabilities(rng):
    days = rng.choice([1, 3, 7, 14, 28, 56, 90, 180, 365], 300)
    model = densitas.fit({"days": days, "strength": np.log(days) + rng.normal(0, 0.3, 300)}, "mixture")
    seen, counts = np.unique(days, return_counts=True)
    assert set(model.sample(2000, seed=0)[:, 0]) == set(seen)
    assert model.density(seen, columns="days") == pytest.approx(counts / 300, abs=0.04)


@pytest.mark.system
def test_a_passenger_list_gives_passengers(rng):
    pclass, is_male = rng.choice([1, 2, 3], 500, p=[0.25, 0.2, 0.55]), rng.random(500) < 0.65
    survived = (rng.random(500) < np.where(is_male, 0.2, 0.75)).astype(int)
    table = {
        "survived": survived,
        "pclass": pclass,
        "sex": np.where(is_male, "male", "female"),
        "age": np.where(rng.random(500) < 0.2, np.nan, rng.gamma(5, 6, 500).round()),
        "fare": rng.lognormal(5 - pclass, 0.7).round(2),
        "class": np.array(["", "First", "Second", "Third"])[pclass],
        "deck": np.where(pclass == 1, rng.choice(list("ABC"), 500), None),
    }
    model = densitas.fit(table)
    drawn = dict(zip(model.columns, model.sample(5000, seed=0).T, strict=True))
    assert (model.columns, model.description.rows) == (list(table), 500)
    assert set(drawn["survived"]) == {0, 1}
    assert min(drawn["age"].min(), drawn["fare"].min()) >= 0
    assert drawn["fare"].astype(float).std() == pytest.approx(table["fare"].std(), rel=0.25)
    assert np.mean(np.array(["", "First", "Second", "Third"])[drawn["pclass"].astype(int)] == drawn["class"]) > 0.98


def test_a_catalogue_with_blanks_uses_every_row(rng):
    is_transit = rng.random(500) < 0.45
    period = rng.lognormal(np.where(is_transit, 1.5, 5.5), 1.5)
    mass = np.where(is_transit, np.nan, rng.lognormal(0, 1.5, 500))
    model = densitas.fit({"method": np.where(is_transit, "transit", "radial"), "period": period, "mass": mass})
    assert model.description.rows == 500
    assert model.quantile([0.5], columns="period")[0] == pytest.approx(np.median(period), rel=0.2)


def test_a_running_id_is_left_out(rng):
    def orders(first):
        return {"order_id": np.arange(first, first + 1000), "amount": rng.lognormal(3, 1, 1000).round(2)}

    model = densitas.fit(orders(10_001))
    assert model.columns == ["amount"]
    assert 0.002 <= model.outliers(orders(11_001)).is_outlier.mean() < 0.025


@pytest.mark.parametrize("method", ["auto", "kde"])
def test_bearings_wrap_round(rng, method):
    model = densitas.fit(rng.normal(0, 30, 1000) % 360, method, periods={"x0": [0, 360]})
    north, again = model.density([0, 360])
    assert north == again == pytest.approx(0.0133, rel=0.1)
    assert model.density(np.arange(360)).sum() == pytest.approx(1, abs=0.002)


def test_blanks_that_depend_on_another_column_do_not_bias_a_table_with_a_category():
    """The category splits the rows among components, and those at high x see hardly any y."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=1500)
    y, side = x + rng.normal(0, 0.5, 1500), np.where(x + rng.normal(0, 0.5, 1500) > 0, "high", "low")
    table = {"x": x, "y": np.where(rng.random(1500) < 1 / (1 + np.exp(-3 * x)), np.nan, y), "side": side}
    model = densitas.fit(table, "mixture", {"components": 8, "covariance": "full", "warp": "linear", "restarts": 6})
    assert model.quantile([0.1, 0.5, 0.9], columns="y") == pytest.approx(np.quantile(y, [0.1, 0.5, 0.9]), abs=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_values_that_drive_another_column_keep_their_order_among_clusters(seed):
    rng, ages = np.random.default_rng(seed), [1, 3, 7, 14, 28, 56, 90, 180, 365]
    recipes, which, habits = rng.normal(size=(30, 3)), rng.integers(0, 30, 600), rng.dirichlet(np.full(9, 0.15), 30)
    days = np.array([rng.choice(ages, p=habits[recipe]) for recipe in which])  # each recipe is tested at a few ages
    rows = np.c_[recipes[which] + rng.normal(0, 0.1, (600, 3)), days, np.log(days) + rng.normal(0, 0.7, 600)]
    model, rows[:, 3] = densitas.fit(rows, "mixture"), rng.choice(ages, 600)
    assert np.abs(model.predict(rows, "x4").prediction - np.log(rows[:, 3])).mean() < 0.6
