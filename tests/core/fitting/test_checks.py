import numpy as np
import pytest

import densitas
from densitas import InputError, LimitError

X = np.random.default_rng(0).normal(size=(30, 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "nope"}, "method"),
        ({"colums": ["x0"]}, "colums: unknown option"),
        ({"method": "sme", "params": {"lambda": 0}}, "params.lambda: must be a positive number"),
        ({"method": "sme", "params": {"s": []}}, "params.s"),
        ({"params": {"bandwidth": 1}}, "set method to kde"),
        ({"method": "kde", "params": {"bandwidth": 1, "bandwidth_matrix": [[1]]}}, "not both"),
        ({"method": "kde", "params": {"bandwidth_matrix": [[1]]}}, "2 × 2"),
        ({"method": "kde", "params": {"bandwidth_matrix": [[1, 2], [2, 1]]}}, "positive definite"),
        ({"method": "mixture", "params": {"components": 31}}, "30 rows"),
        ({"bounds": {"x0": [0, None]}}, "'x0' has the value -2.3.* outside its bounds"),
        ({"bounds": {"x0": [1, 1]}}, "lower bound must be under"),
        ({"bounds": {"price": [0, None]}}, "no column 'price'"),
        ({"method": "kde", "params": {"bandwidth": 1e-18}}, "finer than a float"),
        ({"cv": {"folds": 31}}, "too few rows"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        densitas.fit(X, **options)


def test_a_huge_grid_is_refused():
    with pytest.raises(LimitError, match="10,201 candidates"):
        densitas.fit(X, "sme", {"s": list(range(1, 102)), "lambda": list(range(1, 102))})


def test_centres_past_the_machine_are_refused_up_front():
    with pytest.raises(LimitError, match=r"lower params\.centres"):
        densitas.fit(np.random.default_rng(0).normal(size=(100_001, 20)), "sme", {"centres": 100_000})


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("kde", {"bandwidth": "scott"}),
        ("sme", {"s": 0.1, "lambda": 0.1}),
        ("ame", {"s": 0.1, "lambda": 0.1}),
        ("mixture", {"components": 1}),
    ],
)
def test_two_rows_are_enough_only_when_nothing_is_searched(method, params):
    model = densitas.fit(X[:2], method, params)
    assert np.isfinite(model.log_density(X)).all()
    assert model.metrics().log_likelihood is None
    with pytest.raises(InputError, match="too few rows"):
        densitas.fit(X[:2], method)
