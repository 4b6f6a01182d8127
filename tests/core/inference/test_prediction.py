"""`predict` and `impute`, against one conditional for each row, and against brute-force sums."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import densitas
from densitas.columns import Points
from densitas.inference import prediction

LEVELS = [0.02, 0.3, 0.5, 0.9]
ROWS = [
    {"km": 3.1, "tip": 0.0, "riders": 1, "bearing": 358.0, "payment": "cash"},
    {"km": 9.4, "tip": 2.35, "riders": 3, "bearing": 20.0, "payment": "card"},
    {"km": None, "tip": 1.1, "riders": None, "bearing": 3.0, "payment": "voucher"},
    {"km": 0.4, "tip": None, "riders": 2, "bearing": None, "payment": None},
    {"km": None, "tip": None, "riders": None, "bearing": None, "payment": None},
]


@pytest.fixture(scope="module")
def rides():
    """A bounded number, one with a point mass, one of few values, one that wraps round, and a category."""
    rng, n = np.random.default_rng(0), 600
    km = rng.gamma(3, 2, n)
    payment = rng.choice(["cash", "card", "voucher"], n, p=[0.3, 0.6, 0.1])
    table = {
        "km": km,
        "tip": np.where(payment == "card", (0.3 * km * rng.lognormal(0, 0.3, n)).round(2), 0)
        + (rng.random(n) < 0.1) * km,
        "riders": 1 + rng.binomial(2, 1 / (1 + np.exp(5 - km))),
        "bearing": (40 * km + rng.normal(0, 25, n)) % 360,
        "payment": payment,
        "fleet": ["yellow"] * n,
    }
    options = {"bounds": {"km": [0, None]}, "periods": {"bearing": [0, 360]}}
    return densitas.fit(table, "mixture", {"components": 6, "covariance": "full"}, **options)


def others(row, column):
    return {name: cell for name, cell in row.items() if name != column and cell is not None}


def assert_agrees_with_each_conditional(model, rows, column, tolerance):
    found = model.predict(rows, column, LEVELS)
    for i, row in enumerate(rows):
        view = {"columns": [column], "given": others(row, column)}
        # Compared as probabilities, since a quantile is ill-defined where the density is near 0.
        expected = model.cdf(model.quantile(LEVELS, **view), **view)
        assert_allclose(model.cdf(found.quantiles[i], **view), expected, atol=tolerance)
        own = [np.nan if row[column] is None else row[column]]
        assert_allclose(found.cdf[i], model.cdf(own, **view)[0], atol=tolerance)
        assert_allclose(found.log_density[i], model.log_density(own, **view)[0], atol=10 * tolerance)
    return found


@pytest.mark.parametrize("column", ["km", "tip", "riders", "bearing"])
def test_a_number_gets_each_rows_own_conditional(rides, column):
    found = assert_agrees_with_each_conditional(rides, ROWS, column, 3e-4)
    if column != "bearing":
        assert_array_equal(found.prediction, found.quantiles[:, LEVELS.index(0.5)])


def test_quantiles_are_values_that_the_column_can_hold(rides):
    tips, riders = (rides.predict(ROWS, column, LEVELS).quantiles for column in ("tip", "riders"))
    assert tips[0, 1] == 0 < tips[1, 1] and tips.min() == 0 and set(riders.flat) == {1, 2, 3}
    assert_array_equal(rides.predict(ROWS, "km", [0, 1]).quantiles, [[0, np.inf]] * len(ROWS))


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("kde", {"bandwidth": 0.4}),
        ("kde", {"bandwidth": 0.05}),
        ("kde", {"bandwidth": 0.6, "kernel": "epanechnikov"}),
        pytest.param("sme", {"s": 0.3, "lambda": 0.01}, marks=pytest.mark.system),
        pytest.param("ame", {"s": 0.3, "lambda": 0.01}, marks=pytest.mark.system),
        ("mixture", {"components": 30}),
        pytest.param("auto", {}, marks=pytest.mark.system),
    ],
)
def test_every_method_agrees_with_its_conditionals(method, params):
    rng = np.random.default_rng(0)
    a = rng.normal(size=150)
    model = densitas.fit({"a": a, "b": np.sin(2 * a) + rng.normal(0, 0.3, 150)}, method, params)
    rows = [{"a": -1.0, "b": -0.8}, {"a": 0.5, "b": None}, {"a": None, "b": 0.2}]
    found = assert_agrees_with_each_conditional(model, rows, "b", 2e-3)
    assert model.impute(rows).rows[1] == pytest.approx([0.5, found.prediction[1]], abs=1e-10)  # BLAS rounds by batch


def test_a_categorys_probabilities_are_the_joint_density_normalised(rides):
    found = rides.predict(ROWS, "payment")
    joint = np.array(
        [rides.density([row | {"payment": level} for row in ROWS], marginalize_missing=True) for level in found.levels]
    )
    assert_allclose(found.level_probabilities, (joint / joint.sum(axis=0)).T, atol=1e-9)
    assert list(found.prediction) == [found.levels[at] for at in joint.argmax(axis=0)]
    assert_allclose(np.exp(found.log_density[:3]), found.level_probabilities[[0, 1, 2], [1, 0, 2]], rtol=0.01)
    assert found.quantiles is None and found.cdf is None and np.isnan(found.log_density[3:]).all()


def test_an_angles_prediction_lies_amid_its_probability_wherever_the_circle_was_cut():
    rng = np.random.default_rng(0)
    turn = rng.uniform(0, 360, 600)
    table = {"turn": turn, "bearing": (turn + rng.normal(0, 15, 600)) % 360}
    model = densitas.fit(table, "mixture", {"components": 8, "covariance": "full"}, periods={"bearing": [0, 360]})
    turns = np.arange(10.0, 350, 2)
    misses = (model.predict({"turn": turns}, "bearing").prediction - turns + 180) % 360 - 180
    assert np.abs(misses).max() < 20


def test_an_unseen_level_tells_nothing_and_is_kept(rides):
    unseen, blank = ([ROWS[1] | {"tip": None, "payment": level}] for level in ("cheque", None))
    assert_array_equal(rides.predict(unseen, "tip").quantiles, rides.predict(blank, "tip").quantiles)
    assert list(rides.impute(unseen).rows[0]) == [9.4, rides.predict(blank, "tip").prediction[0], 3, 20, "cheque"]
    assert -np.inf < rides.predict(unseen, "payment").log_density[0] < np.log(0.01)


def test_a_cell_outside_the_bounds_has_no_conditional_but_its_row_is_still_filled(rides):
    rows = [ROWS[3] | {"km": -1.0}, ROWS[3]]
    assert_array_equal(np.isnan(rides.predict(rows, "tip").prediction), [True, False])
    assert rides.predict(rows, "payment").prediction[0] is None
    own = rides.predict(rows, "km")
    assert (own.log_density[0], own.cdf[0]) == (-np.inf, 0)
    assert rides.impute(rows).rows[0, 0] == -1 and None not in rides.impute(rows).rows


def test_rows_need_hold_neither_the_column_nor_the_categories(rides):
    row = others(ROWS[1], "tip")
    found, blank = rides.predict([row], "tip"), rides.predict([row | {"tip": None}], "tip")
    assert_array_equal(found.quantiles, blank.quantiles)
    assert found.log_density is None and found.cdf is None
    numbers, no_level = rides.predict([others(row, "payment")], "tip"), rides.predict([row | {"payment": None}], "tip")
    assert_array_equal(numbers.quantiles, no_level.quantiles)


def test_a_column_that_was_left_out_is_refused_with_the_reason(rides):
    with pytest.raises(densitas.InputError, match="'fleet' was left out"):
        rides.predict(ROWS, "fleet")


def test_no_rows_give_an_empty_answer(rides):
    nothing = Points(np.empty((0, 5)), rides.columns)
    assert rides.predict(nothing, "tip").quantiles.shape == (0, 3) and rides.impute(nothing).rows.shape == (0, 5)


def test_each_blank_gets_its_prediction_and_the_rest_is_untouched(rides):
    filled = rides.impute(ROWS)
    for j, name in enumerate(filled.columns):
        predicted = rides.predict(ROWS, name).prediction
        expected = [guess if row[name] is None else row[name] for row, guess in zip(ROWS, predicted, strict=True)]
        assert list(filled.rows[:, j]) == [cell if type(cell) is str else pytest.approx(cell) for cell in expected]


def test_draws_are_those_of_the_joint_conditional(rides):
    n, given = 3000, {"riders": 2, "bearing": 200.0}
    rows = {name: [given.get(name)] * n for name in rides.columns}
    drawn, expected = rides.impute(rows, seed=0).rows[:, [0, 1, 4]], rides.sample(n, 1, given=given)

    def events(rows):
        far, tipped, by_card = rows[:, 0] > np.median(expected[:, 0]), rows[:, 1] > 1.5, rows[:, 2] == "card"
        return np.mean([far, tipped, by_card, far & tipped, (rows[:, 1] == 0) & by_card, tipped & ~by_card], axis=1)

    assert_allclose(events(drawn), events(expected), atol=0.045)  # 3.5 standard errors
    assert_array_equal(rides.impute(ROWS, seed=1).rows, rides.impute(ROWS, seed=1).rows)


def test_blocks_change_no_answer_and_bound_the_memory(rides, monkeypatch):
    rows = rides.sample(4000, 0)
    rows[np.random.default_rng(0).random(rows.shape) < 0.3] = None
    points = densitas.columns.read_points(rows, rides.description)

    def predicted():
        tracemalloc.start()
        found, peak = rides.predict(points, "tip"), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.column_stack([found.quantiles, found.cdf, found.log_density]), peak

    whole, whole_peak = predicted()
    monkeypatch.setattr(prediction, "_MOST_BLOCK_CELLS", 300)
    in_blocks, peak = predicted()
    assert_allclose(in_blocks, whole, atol=1e-6)
    assert peak < whole_peak / 3
