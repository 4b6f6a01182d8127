import io
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

import densitas
from densitas.plots.words import label, number_texts, percent, text_width, value_text
from densitas.questions import PLOT, Query
from tests.core.shapes import quick, rides

NAMES = ["$a_{$", "<script>b</script>", "身長\x07"]


@pytest.fixture(scope="module")
def model():
    rows = np.random.default_rng(0).normal(size=(300, 3)) @ [[1, 0.8, 0], [0, 0.6, 0], [0, 0, 5]]
    return densitas.fit(rows, "kde", {"bandwidth": 0.4}, names=NAMES)


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_a_png_is_a_picture_of_the_size_asked_for(model):
    pixels = imread(io.BytesIO(model.plot(columns=model.columns[2:], size=(333, 217))))
    assert pixels.shape[:2] == (217, 333) and pixels[..., :3].std() > 0.05


def test_names_stay_text(model):
    svg = model.plot("svg", size=(640, 600))
    assert {"$a_{$", "<script>b</script>", "95% region"} <= set(texts(svg))
    assert any("身長" in text for text in texts(svg))
    assert b"<script" not in svg and b"sans-serif" in svg
    assert [ElementTree.fromstring(svg).get(side) for side in ("width", "height")] == ["640", "600"]


def test_a_wide_table_shows_every_column_and_its_related_pairs():
    words = texts(rides().plot("svg"))
    assert {*rides().columns} - {"zone"} <= set(words) and "The most closely related pairs" in words
    assert {"$cash$", "<card>", "95% region"} <= set(words)
    assert any("top 8 of 120" in text for text in words) and any(text.endswith("% at 0") for text in words)


@pytest.mark.parametrize(
    ("columns", "meaning"),
    [
        (["payment", "riders"], "probability"),
        (["tip", "payment"], "density within each level"),
        (["tip", "km"], "density"),
    ],
)
def test_any_two_columns_make_a_heat_map(columns, meaning):
    assert meaning in texts(rides().plot("svg", kind="heatmap", columns=columns))


@pytest.mark.system
@pytest.mark.parametrize(
    "columns",
    [None, ["tip"], ["zone"], ["riders"], ["tip", "km"], ["payment", "tip"], ["payment", "riders", "km", "tip"]],
)
def test_hidden_rows_leave_no_trace(columns, monkeypatch):
    model = rides()
    hidden = model.plot("svg", columns=columns, show_rows=False, size=(200, 200))
    monkeypatch.setattr(model, "sample_rows", model.sample_rows[:5] * 0)
    assert hidden == model.plot("svg", columns=columns, show_rows=False, size=(200, 200))
    assert "rows" not in texts(hidden)


def test_a_conditional_says_so_and_shows_no_rows():
    words = texts(rides().plot("svg", columns=["km"], given={"payment": "$cash$", "riders": 2}))
    assert any("given payment = $cash$, riders = 2" in text for text in words) and "rows" not in words


def test_threads_draw_the_same_picture(model):
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(lambda _: model.plot("svg", columns=model.columns[:1]), range(2)))) == 1


def test_time_is_labelled_with_dates():
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(0, 300, 200)
    words = texts(quick({"day": days}, columns=["day"]).plot("svg", range={"day": ("2024-05-20", "2024-09-10")}))
    assert {"Jul", "2024"} <= set(words) and "Mar" not in words


def test_options_may_be_written_as_text(model):
    options = PLOT.options.model_validate(
        {"range": {NAMES[0]: "0.1,"}, "log": NAMES[:1], "size": ["400x300"], "columns": NAMES[:1]}
    )
    expected = model.plot(columns=NAMES[:1], range={NAMES[0]: (0.1, None)}, log=NAMES[0], size=(400, 300))
    assert PLOT.ask(Query.of(model, options)) == expected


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


@pytest.mark.filterwarnings("error")
def test_long_names_of_candidates_leave_room_for_their_scores():
    searched = densitas.fit(np.random.default_rng(0).normal(size=40), "mixture", {"components": 2, "tries": 1})
    assert any("…" in text for text in texts(searched.plot("svg", kind="cv", size=(300, 200))))


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"format": "gif"}, "png or svg"),
        ({"kind": "pie"}, "density, heatmap or cv"),
        ({"kind": "heatmap"}, "two columns, not 7"),
        ({"kind": "cv", "log": "km"}, "leave them out"),
        ({"range": {"km": (5, 1)}}, "below its upper end"),
        ({"range": {"km": (0, "far")}}, "range of 'km': 'far' is not a finite number"),
        ({"range": {"km": (1e17, None)}}, "give ends nearer"),
        ({"range": {"km": 5}}, "a lower and an upper end"),
        ({"range": (0, 5)}, "each column"),
        ({"range": {"miles": (0, 5)}}, "no column 'miles'"),
        ({"range": {"payment": (0, 1)}}, "is a category"),
        ({"log": "payment"}, "is a category"),
        ({"log": True}, "must name the columns"),
        ({"log": "km", "range": {"km": (-2, -1)}, "columns": ["km"]}, "no positive values"),
        ({"size": (800,)}, "a width and a height"),
        ({"size": (800, 10)}, "at least 200"),
        ({"size": (800, 10**9)}, "at most 4,000"),
    ],
)
def test_a_bad_request_is_refused(question, message):
    with pytest.raises(densitas.InputError, match=message):
        rides().plot(**question)


def test_a_model_with_no_search_has_no_picture_of_one():
    with pytest.raises(densitas.InputError, match="not cross-validated"):
        densitas.fit([0.0, 1.0], "kde", {"bandwidth": 1.0}).plot(kind="cv")


@pytest.mark.parametrize(
    "text", ["average monthly spend " * 5 + "2023", "東京都の平均気温" * 9 + "2023", "x" * 99 + "2023"]
)
def test_a_long_name_is_wrapped_and_keeps_its_end(text):
    lines = label(text, 20, lines=2).split("\n")
    assert len(lines) == 2 and max(map(text_width, lines)) <= 20
    assert text.startswith(lines[0]) and lines[1].endswith("2023")


def test_figures_are_written_for_people():
    assert [percent(share) for share in (0, 0.0042, 0.36, 0.996, 1)] == ["0%", "0.42%", "36%", "99.6%", "100%"]
    assert [value_text(x) for x in (-0.0, 0.1 + 0.2, 2024, -25_000, 1e38)] == ["0", "0.3", "2024", "−25,000", "1e38"]


def test_an_axis_keeps_to_one_notation():
    assert number_texts([0, 5e-5, 1e-4, 1.5e-4]) == ["0", "5e−5", "1e−4", "1.5e−4"]
    assert number_texts([5000, 10_000]) == ["5,000", "10,000"] and number_texts([1990, 2020]) == ["1990", "2020"]
