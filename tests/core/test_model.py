"""Every method's answers, against a known distribution and against one another."""

import io
import pickle

import joblib
import numpy as np
import pytest
from scipy import stats

import densitas
from densitas import InputError, ModelFileError
from densitas.model_file import FORMAT_VERSION

SD = 0.6  # of b given a, whose mean is 0.8·a


def draw(n, seed):
    a, b, c = np.random.default_rng(seed).normal(size=(3, n))
    return np.column_stack([a, 0.8 * a + SD * b, stats.gamma.ppf(stats.norm.cdf(c), 2)])


@pytest.fixture(scope="module", params=["auto", "kde", "sme", "ame", "mixture"])
def model(request):
    return densitas.fit(draw(600, 0), request.param, names=["a", "b", "c"], bounds={"c": [0, None]})


def test_it_integrates_to_one(model):
    proposal = stats.multivariate_t([0, 0, 2], [[1, 0.8, 0], [0.8, 1, 0], [0, 0, 2]], df=3, seed=0)
    points = proposal.rvs(100_000)
    assert np.exp(model.log_density(points) - proposal.logpdf(points)).mean() == pytest.approx(1, abs=0.01)


def test_the_score_and_laplacian_match_finite_differences(model):
    x, step = draw(20, 1), 1e-4
    ahead, behind = (np.array([model.log_density(x + sign * step * axis) for axis in np.eye(3)]).T for sign in (1, -1))
    assert model.score(x) == pytest.approx((ahead - behind) / (2 * step), abs=1e-4)
    assert model.laplacian(x) == pytest.approx(
        (ahead + behind - 2 * model.log_density(x)[:, None]).sum(1) / step**2, abs=0.01
    )


def test_samples_follow_its_own_cdf_and_keep_to_the_bounds(model):
    samples = model.sample(5000, seed=0)
    assert samples[:, 2].min() >= 0
    for j, name in enumerate(model.columns):
        assert stats.kstest(samples[:, j], lambda x, name=name: model.cdf(x, columns=[name])).pvalue > 0.003


def test_a_marginal_matches_the_truth(model):
    axis = np.linspace(0, 40, 8001)
    assert np.trapezoid(model.density(axis, columns=["C"]), axis) == pytest.approx(1, abs=0.005)
    assert model.cdf(axis, columns="c") == pytest.approx(stats.gamma.cdf(axis, 2), abs=0.06)
    assert model.quantile([0, 1], columns="c").tolist() == [0, np.inf]


def test_a_conditional_matches_the_truth(model):
    question, axis, levels = {"columns": ["b"], "given": {"a": 1}}, np.linspace(-9, 9, 2001), [0.1, 0.5, 0.9]
    assert np.trapezoid(model.density(axis, **question), axis) == pytest.approx(1, abs=0.005)
    assert model.quantile(levels, **question) == pytest.approx(stats.norm.ppf(levels, 0.8, SD), abs=0.2)
    assert stats.kstest(model.sample(3000, 0, **question)[:, 0], lambda x: model.cdf(x, **question)).pvalue > 0.003


def test_a_large_batch_agrees_with_a_small_one(model):
    points = np.r_[-1, 0, 1e30, np.nan, np.linspace(0, 12, 6000)]
    large, small = model.log_density(points, columns="c")[:999], model.log_density(points[:999], columns="c")
    assert large == pytest.approx(small, abs=1e-8, rel=1e-12, nan_ok=True)


def test_it_is_the_same_after_saving(model, tmp_path):
    model.save(tmp_path / "model.joblib")
    x = draw(50, 1)
    for copy in (densitas.load(tmp_path / "model.joblib"), pickle.loads(pickle.dumps(model))):
        assert copy.log_density(x).tolist() == model.log_density(x).tolist()
        assert copy.outliers(x).p_value.tolist() == model.outliers(x).p_value.tolist()
        assert copy.sample(5, 1).tolist() == model.sample(5, 1).tolist()
        assert (copy.metrics(), copy.summary, copy.description) == (model.metrics(), model.summary, model.description)


def test_saving_over_a_private_file_keeps_it_private(model, tmp_path):
    path = tmp_path / "model.joblib"
    path.touch(0o600)
    model.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.fixture(scope="module")
def small():
    return densitas.fit(draw(40, 0), "kde", {"bandwidth": 0.5}, bounds={"x2": [0, None]})


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.cdf([0]), "one column"),
        (lambda m: m.quantile([1.5], columns="x0"), "between 0 and 1"),
        (lambda m: m.sample(1, columns=["x0", "X0"]), "named twice"),
        (lambda m: m.sample(1, columns=["x0"], given={"x0": 1}), "named twice"),
        (lambda m: m.sample(1, given={"x0": 1, "x1": 1, "x2": 1}), "no column is left"),
        (lambda m: m.sample(1, given={"x2": -1}), r"within \[0, inf\]"),
        (lambda m: m.sample(1, given={"x2": "tall"}), "'tall' is not a finite number"),
        (lambda m: m.sample(1, given={"x2": 1e17}), "too far from the data"),
        (lambda m: m.sample(-1), "n must be a whole number"),
        (lambda m: m.outliers([0, 0, 1], rate=1), "rate"),
        (lambda m: m.metrics([[0, 0, 1]], [1, 2]), "true_density"),
    ],
)
def test_a_bad_question_is_explained(small, ask, message):
    with pytest.raises(InputError, match=message):
        ask(small)


def test_a_bound_too_far_to_matter_is_open():
    model = densitas.fit(draw(40, 0)[:, 0], "kde", {"bandwidth": 0.5}, bounds={"x0": [None, 1e300]})
    assert model.cdf(model.quantile([0.3])) == pytest.approx(0.3)


def test_the_library_takes_any_number_of_points():
    assert len(densitas.fit([0, 1], "kde", {"bandwidth": 1}).log_density(np.zeros(1_000_001))) == 1_000_001


def test_the_callers_array_may_change_after_the_fit():
    x = draw(40, 0)
    model = densitas.fit(x, "kde", {"bandwidth": 0.5})
    x[:] = 0
    assert model.log_density([9, 9, 9]) == densitas.fit(draw(40, 0), "kde", {"bandwidth": 0.5}).log_density([9, 9, 9])


def saved(model):
    stream = io.BytesIO()
    model.save(stream)
    return stream.getvalue()


def test_a_flipped_bit_in_the_rows_or_a_cut_file_is_refused(small):
    content = saved(small)
    flipped = bytearray(content)
    flipped[content.index(small.sample_rows.tobytes())] ^= 1
    for damaged in (flipped, content[:-99], b"a,b\n1,2\n"):
        with pytest.raises(ModelFileError, match="damaged"):
            densitas.load(io.BytesIO(damaged))


def test_a_later_format_is_refused(small, tmp_path):
    joblib.dump(joblib.load(io.BytesIO(saved(small))) | {"format_version": FORMAT_VERSION + 1}, tmp_path / "later")
    with pytest.raises(ModelFileError, match="upgrade"):
        densitas.load(tmp_path / "later")


def test_the_file_names_no_class_of_ours(small):
    assert b"densitas." not in saved(small)


def test_every_export_exists():
    assert all(getattr(densitas, name) for name in densitas.__all__)


def test_its_params_given_back_to_a_fit_are_reported_again(model):
    summary = model.summary
    again = densitas.fit(draw(600, 0), summary.method, summary.params, names=model.columns, bounds=summary.bounds)
    assert again.summary.params == summary.params


def test_a_fit_like_another_takes_its_options_and_tags(tmp_path):
    first = densitas.fit(draw(40, 0), "kde", {"bandwidth": 0.5}, label="pumps", tags={"team": "plant"})
    first.save(tmp_path / "first.joblib")
    second = densitas.fit(draw(40, 1), like=tmp_path / "first.joblib")
    assert (second.options, second.label, second.tags) == (first.options, "pumps", {"team": "plant"})
