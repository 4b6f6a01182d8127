"""Marginals and conditionals against brute-force sums of the joint, through `Model`."""

import itertools

import numpy as np
import pytest

import densitas

QUICK = {"components": 4, "covariance": "full", "warp": "quantile", "restarts": 2}
# Every value that each column can take, and the share of the line that each stands for.
AXES = {
    "kind": (["a", "b", "c", "never seen"], 1.0),
    "paid": (["card", "cash", "never seen"], 1.0),
    "stars": ([1.0, 2.0], 1.0),
    "tip": (np.arange(-100, 400) / 10, 0.1),
    "angle": (np.arange(0, 360, 10.0), 10.0),
}


@pytest.fixture(scope="module")
def model():
    r, n = np.random.default_rng(0), 500
    kind = r.integers(3, size=n)
    is_cash = r.random(n) < 0.2 + 0.2 * kind
    table = {
        "kind": np.array(list("abc"))[kind],
        "paid": np.where(r.random(n) < 0.1, None, np.where(is_cash, "cash", "card")),
        "stars": 1 + (r.random(n) < 0.3 + 0.4 * is_cash),
        "tip": np.where(is_cash, 0, r.normal(8 + 2 * kind, 1.5).round(1)),
        "angle": np.where(r.random(n) < 0.1, np.nan, r.normal(60 * kind, 40).round(-1) % 360),
    }
    return densitas.fit(table, "mixture", QUICK, periods={"angle": [0, 360]})


def probabilities(model, names, given=None):
    """Of every combination of those columns' values."""
    places = np.indices([len(AXES[name][0]) for name in names])
    points = {name: np.asarray(AXES[name][0])[at.ravel()] for name, at in zip(names, places, strict=True)}
    density = model.density(points, columns=names, given=given)
    return density.reshape(places.shape[1:]) * np.prod([AXES[name][1] for name in names])


@pytest.fixture(scope="module")
def joint(model):
    return probabilities(model, list(AXES))


def test_the_joint_sums_to_one_with_a_little_for_unseen_levels(joint):
    assert joint.sum() == pytest.approx(1, abs=2e-3)
    assert 0 < joint[-1].sum() < 1e-3


@pytest.mark.parametrize("names", [*itertools.combinations(AXES, 1), *itertools.permutations(AXES, 2)], ids=str)
def test_a_marginal_is_a_sum_of_the_joint(model, joint, names):
    expected = np.einsum(joint, range(5), [list(AXES).index(name) for name in names])
    assert probabilities(model, list(names)) == pytest.approx(expected, rel=0.01, abs=1e-5)


@pytest.mark.parametrize(
    "given",
    [
        {"kind": "b"},
        {"tip": 0.0},
        {"tip": 9.5, "stars": 2.0},
        {"angle": 350.0, "paid": "card"},
        {"angle": 230.0, "tip": 0.0, "kind": "c"},
    ],
    ids=str,
)
def test_a_conditional_is_a_slice_of_the_joint(model, joint, given):
    rest = [name for name in AXES if name not in given]
    part = joint[tuple(list(AXES[name][0]).index(given[name]) if name in given else slice(None) for name in AXES)]
    part = part / part.sum()
    assert probabilities(model, rest, given) == pytest.approx(part, rel=0.01, abs=1e-9)
    samples = model.sample(4000, seed=0, given=given)
    for at, name in enumerate(rest):
        values, expected = AXES[name][0], np.einsum(part, range(len(rest)), [at])
        assert [np.mean(samples[:, at] == value) for value in values] == pytest.approx(expected, abs=0.03)
        if not isinstance(values[0], str):
            assert model.cdf(values, columns=name, given=given) == pytest.approx(expected.cumsum(), abs=0.01)


def test_a_blank_cell_is_summed_out(model):
    row = {"kind": ["a"], "paid": [None], "stars": [2], "tip": [np.nan], "angle": [20]}
    marginal = model.log_density(row, columns=["kind", "stars", "angle"])
    assert model.log_density(row, marginalize_missing=True) == pytest.approx(marginal)


@pytest.mark.system
def test_blanks_that_depend_on_other_columns_bias_nothing():
    r, n = np.random.default_rng(0), 3000
    age = r.normal(size=n)
    income, is_owner = age + r.normal(0, 0.5, n), r.random(n) < 1 / (1 + np.exp(-2 * age))
    debt = np.where(r.random(n) < 0.1 + 0.6 / (1 + np.exp(-2 * age)), 0, r.lognormal(size=n))
    is_blank = r.random((3, n)) < np.where(age > 0, 0.7, 0.0)
    table = {
        "age": age,
        "income": np.where(is_blank[0], np.nan, income),
        "home": np.where(is_blank[1], None, np.where(is_owner, "owns", "rents")),
        "debt": np.where(is_blank[2], np.nan, debt),
    }
    model = densitas.fit(table, "mixture")
    assert np.nanmedian(table["income"]) < -0.35  # what dropping the blanks would give
    levels = [0.1, 0.5, 0.9]
    assert model.quantile(levels, columns="income") == pytest.approx(np.quantile(income, levels), abs=0.07)
    assert model.density(["owns"], columns="home")[0] == pytest.approx(is_owner.mean(), abs=0.03)
    assert model.cdf([0], columns="debt")[0] == pytest.approx(np.mean(debt == 0), abs=0.03)
