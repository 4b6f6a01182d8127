import io
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

import densitas
from densitas.plots import panels


@pytest.fixture(scope="module")
def model():
    rows = np.random.default_rng(0).normal(size=(300, 3)) @ [[1, 0.8, 0], [0, 0.6, 0], [0, 0, 5]]
    return densitas.fit(rows, "kde", names=["$a_{$", "<script>b</script>", "c\x07"])


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_a_png_is_a_picture(model):
    pixels = imread(io.BytesIO(model.plot(columns=model.columns[:1])))
    assert pixels.shape[1] > 1000 and pixels[..., :3].std() > 0.05


def test_names_stay_text(model):
    svg = model.plot("svg")
    assert {"$a_{$", "<script>b</script>", "95% region"} <= set(texts(svg))
    assert b"<script" not in svg


@pytest.mark.parametrize("count", [1, 2, 3])
def test_hidden_rows_leave_no_trace(model, count):
    scene = panels.scene(model, model.columns[:count], None, show_rows=False)
    assert scene.rows is None and all(curve.histogram is None for curve in scene.curves)
    assert "rows" not in texts(model.plot("svg", columns=model.columns[:count], show_rows=False))


def test_a_conditional_says_so_and_shows_no_rows(model):
    words = texts(model.plot("svg", columns=model.columns[1:2], given={"$a_{$": 1.5}))
    assert "given $a_{$ = 1.5" in words and "rows" not in words


def test_threads_draw_the_same_picture(model):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: model.plot("svg", columns=model.columns[:2]), range(3)))) == 1


def test_a_corner_plots_regions_hold_their_mass(model):
    surface = panels.scene(model, None, None, show_rows=True).surfaces[0, 1]
    x, y = model.sample(5000, seed=1, columns=model.columns[:2]).T
    heights = surface.height[
        np.abs(x[:, None] - surface.x).argmin(axis=1), np.abs(y[:, None] - surface.y).argmin(axis=1)
    ]
    assert (heights[:, None] >= surface.levels).mean(axis=0) == pytest.approx(panels.MASSES, abs=0.02)


def test_a_corner_plot_is_capped():
    wide = densitas.fit(np.random.default_rng(0).normal(size=(50, 12)), "kde", {"bandwidth": 1.0})
    scene = panels.scene(wide, None, None, show_rows=True)
    assert len(scene.frames) == 8 and len(scene.surfaces) == 28 and scene.columns_left_out == 4


def test_a_heavy_tail_is_cut_and_owned_up_to():
    heavy = densitas.fit(np.random.default_rng(0).standard_cauchy(1000), "mixture")
    scene = panels.scene(heavy, None, None, show_rows=True)
    (frame,) = scene.frames
    assert frame.stop - frame.start < 60
    assert scene.beyond == pytest.approx(1 - np.ptp(heavy.cdf([frame.start, frame.stop])), abs=0.005)
    assert any("beyond the frame" in text for text in texts(heavy.plot("svg")))


def test_a_point_mass_is_marked_and_does_not_flatten_the_rest():
    rng = np.random.default_rng(0)
    spiked = densitas.fit(np.c_[np.r_[np.zeros(320), rng.exponential(size=80)], rng.normal(size=400)], "mixture")
    (curve,) = panels.scene(spiked, ["x0"], None, show_rows=True).curves
    assert curve.density.max() < 1 and curve.spike_masses == pytest.approx([0.8], abs=0.03)
    assert "point mass" in texts(spiked.plot("svg"))


def test_rounded_values_make_no_comb():
    rounded = densitas.fit(np.repeat(np.arange(100.0), 5), "kde", {"bandwidth": 3.0})
    heights, _ = panels.scene(rounded, None, None, show_rows=True).curves[0].histogram
    assert np.allclose(heights[:-1], 0.01)


def test_time_is_labelled_with_dates():
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(0, 300, 200)
    dated = densitas.fit({"day": days}, "kde", columns=["day"])
    assert "Jul" in texts(dated.plot("svg"))


@pytest.mark.parametrize(
    ("method", "params", "word"),
    [
        ("kde", {"bandwidth": [0.1, 0.3, 1.0]}, "bandwidth"),
        ("ame", {"s": [0.1, 1.0], "lambda": [0.01, 0.1], "base": {"variance": 4}}, "λ"),
        ("auto", None, "weight"),
    ],
)
def test_the_search_is_drawn_to_suit_the_method(method, params, word):
    searched = densitas.fit(np.random.default_rng(0).normal(size=100), method, params)
    assert word in texts(searched.plot("svg", kind="cv"))


@pytest.mark.parametrize(
    ("question", "message"),
    [({"format": "gif"}, "png or svg"), ({"kind": "pie"}, "density or cv"), ({"kind": "cv"}, "not cross-validated")],
)
def test_a_bad_request_is_refused(question, message):
    with pytest.raises(densitas.InputError, match=message):
        densitas.fit([0.0, 1.0], "kde", {"bandwidth": 1.0}).plot(**question)
