import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity
from sklearn.utils.estimator_checks import check_estimator

import densitas
from densitas.sklearn import DensityEstimator

ROWS = np.random.default_rng(0).normal(size=(120, 2)) * [1, 2]


@pytest.mark.parametrize(
    "estimator", [DensityEstimator(bandwidth=1.0), pytest.param(DensityEstimator(), marks=pytest.mark.system)], ids=repr
)
def test_it_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 30
    assert {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"} == {}


def test_a_bandwidth_gives_kernel_densitys_answers_even_with_a_constant_column():
    rows, weights = np.insert(ROWS, 1, 7.0, axis=1), np.linspace(1, 3, len(ROWS))
    ours, theirs = (kind(bandwidth=0.7).fit(rows, sample_weight=weights) for kind in (DensityEstimator, KernelDensity))
    assert np.allclose(ours.score_samples(rows + 0.3), theirs.score_samples(rows + 0.3))
    assert ours.score(rows) == pytest.approx(theirs.score(rows))
    assert ours.sample(4000, 0).std(axis=0) == pytest.approx(theirs.sample(4000, 0).std(axis=0), rel=0.06)


def test_a_grid_search_chooses_as_it_does_for_kernel_density():
    grid = {"bandwidth": [0.1, 0.7, 3.0]}
    ours, theirs = (GridSearchCV(kind(), grid, cv=3).fit(ROWS) for kind in (DensityEstimator, KernelDensity))
    assert ours.best_params_ == theirs.best_params_ == {"bandwidth": 0.7}


def test_bounds_go_by_a_frames_names_and_survive_pickling():
    frame = pd.DataFrame(np.abs(ROWS), columns=["a", "b"])
    fitted = pickle.loads(pickle.dumps(DensityEstimator("mixture", bounds={"b": (0, None)}).fit(frame)))
    assert fitted.model_.columns == ["a", "b"] and fitted.sample(500, random_state=1)[:, 1].min() >= 0
    assert np.array_equal(fitted.sample(3, random_state=1), fitted.sample(3, random_state=1))


def test_every_feature_is_modelled_even_one_that_looks_like_an_index():
    frame = pd.DataFrame({"Unnamed: 0": np.arange(len(ROWS)), " padded ": ROWS[:, 0]})
    ours, theirs = (kind(bandwidth=0.7).fit(frame) for kind in (DensityEstimator, KernelDensity))
    assert np.allclose(ours.score_samples(frame), theirs.score_samples(frame))


@pytest.mark.parametrize("kernel", ["tophat", "linear", "epanechnikov"])
def test_a_compact_kernel_has_kernel_densitys_name_and_radius(kernel):
    rows, points = ROWS[:, :1], np.linspace(-2, 2, 41)[:, None]
    ours, theirs = (kind(bandwidth=0.7, kernel=kernel).fit(rows) for kind in (DensityEstimator, KernelDensity))
    assert np.allclose(np.exp(ours.score_samples(points)), np.exp(theirs.score_samples(points)))


def test_a_compact_kernel_spreads_a_constant_column_over_its_radius():
    fitted = DensityEstimator(bandwidth=0.5, kernel="tophat").fit(np.insert(ROWS[:, :1], 1, 7.0, axis=1))
    inside, outside = fitted.score_samples([[0, 7.4], [0, 7.6]])
    assert (inside, outside) == (pytest.approx(fitted.model_.log_density([0.0])[0]), -np.inf)
    assert 0.45 < np.abs(fitted.sample(200, 0)[:, 1] - 7).max() <= 0.5


def test_another_kernel_is_refused():
    with pytest.raises(ValueError, match="tophat"):
        DensityEstimator(kernel="cosine").fit(ROWS)


@pytest.mark.parametrize("as_given", [lambda frame: frame, lambda frame: frame.to_numpy()], ids=["frame", "objects"])
def test_a_mixed_table_with_blanks_gets_the_librarys_model(as_given):
    frame = pd.DataFrame(ROWS, columns=["a", "b"]).assign(side=np.where(ROWS[:, 0] > 0, "right", "left"), site="A")
    frame.loc[::7, "b"] = frame.loc[::9, "side"] = None
    fitted = DensityEstimator("mixture", params={"components": 2}).fit(as_given(frame))
    expected = densitas.fit(frame, "mixture", {"components": 2}).log_density(frame, marginalize_missing=True)
    assert np.isfinite(expected).all() and np.allclose(fitted.score_samples(as_given(frame)), expected)
    drawn = fitted.sample(50, 0)
    assert (set(drawn[:, 2]), set(drawn[:, 3])) == ({"left", "right"}, {"A"})


def test_only_the_methods_that_model_blanks_take_them():
    rows = np.where(np.eye(*ROWS.shape), np.nan, ROWS)
    fitted = DensityEstimator("mixture", params={"components": 1}).fit(rows)
    assert fitted.score_samples(rows[:1]) == pytest.approx(fitted.model_.log_density(rows[:1, 1], columns="x1"))
    with pytest.raises(ValueError, match="NaN"):
        DensityEstimator(bandwidth=1.0).fit(rows)


def test_a_mixed_frame_may_have_numbers_for_labels_and_durations_for_cells():
    frame = pd.DataFrame({5: ROWS[:, 0], 6: pd.to_timedelta(np.abs(ROWS[:, 1]), "s")})
    fitted = DensityEstimator("mixture", params={"components": 1, "warp": "linear"}).fit(frame)
    in_seconds = np.c_[ROWS[:, 0], frame[6].dt.total_seconds()]
    assert fitted.score_samples(frame) == pytest.approx(fitted.model_.log_density(in_seconds), abs=1e-4)
