import numpy as np

from densitas.columns import read_dataset
from densitas.options import FitOptions
from densitas.retraining import plan_like

RNG = np.random.default_rng(0)
TABLE = {
    "a": RNG.normal(size=60),
    "shop": ["x", "y"] * 30,
    "note": [f"remark {chr(65 + row // 8)}{chr(65 + row % 8)}" for row in range(60)],
    "patient_id": [f"P{row // 2:03}" for row in range(60)],
    "site": [7] * 60,
}


def plan(earlier, **given):
    options = FitOptions.parse(earlier)
    read = read_dataset(TABLE, options, whole_table=options.method != "kde").description
    return plan_like(options, read, given)


def test_given_options_win_entry_by_entry_and_an_empty_object_clears():
    earlier = {"method": "kde", "params": {"bandwidth": 1, "adaptive": True}, "cv": {"folds": 3}, "seed": 4}
    options = plan(earlier, params={"bandwidth": 2}, cv={"criterion": "score_objective"}, seed=None).options
    assert (options.params, options.cv.folds, options.seed) == ({"bandwidth": 2, "adaptive": True}, 3, 4)
    assert plan(earlier, params={}).options.params == {}
    assert plan(earlier, method="kde").options == FitOptions.parse(earlier)


def test_another_method_inherits_no_params_and_may_model_what_was_left_out():
    options, usual_kinds = plan({"method": "kde", "params": {"bandwidth": 1}}, method="auto")
    assert (options.params, usual_kinds) == ({}, {"a": "number"})


def test_a_weights_column_is_inherited_and_a_list_is_not():
    assert plan({"weights": "site"}).options.weights == "site"
    assert plan({"weights": [1] * 60}).options.weights is None


def test_kinds_are_kept_but_ids_and_constants_are_judged_afresh():
    assert plan({}).usual_kinds == {"a": "number", "shop": "category", "note": "ignore"}
    assert plan({}, kinds={}).usual_kinds == {}
    options, usual_kinds = plan({"kinds": {"shop": "ignore"}}, columns=["a", "shop"])
    assert (options.kinds, usual_kinds) == ({}, {"a": "number"})
