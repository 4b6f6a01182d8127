import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import densitas
from densitas.questions.options import ViewOptions
from densitas.questions.shape import PlotOptions
from densitas_service.command.flags import read_flags
from tests.harness import COMMAND

TABLE = Path(__file__).parents[2] / "examples" / "deliveries.csv"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("command") / "model.joblib"
    densitas.fit(TABLE, "mixture", {"components": [1, 2]}, bounds={"weight_kg": [0, None]}).save(path)
    return path


def cells(outcome):
    code, out, _ = outcome
    assert code == 0
    return list(csv.reader(io.StringIO(out.decode())))


def numbers(outcome):
    return np.array(cells(outcome)[1:], dtype=float)


def test_fit_gives_the_librarys_model_and_says_what_it_read(run, tmp_path):
    flags = "-m kde -p bandwidth=1,2.5 -c minutes,distance_km --weights weight_kg --bounds minutes=0: --folds 3"
    code, out, err = run("fit", TABLE, "-o", tmp_path / "m", *flags.split())
    options = {"columns": ["minutes", "distance_km"], "weights": "weight_kg", "bounds": {"minutes": [0, None]}}
    expected = densitas.fit(TABLE, "kde", {"bandwidth": [1, 2.5]}, cv={"folds": 3}, **options)
    assert (code, out) == (0, b"") and "400 rows" in err and "bounds: minutes in [0, inf]" in err
    assert np.array_equal(densitas.load(tmp_path / "m").log_density(TABLE), expected.log_density(TABLE))


def test_fit_takes_kinds_periods_groups_and_labels_and_can_be_repeated_like_a_model(run, tmp_path):
    rows = "".join(f"{n // 3},{n * 37 % 360},{n % 4 + 10},{np.sin(n):.3f}\n" for n in range(90))
    (table := tmp_path / "winds.csv").write_text("mast,bearing,zip,speed\n" + rows)
    flags = "-m mixture -p components=1 --kinds zip=category --periods bearing=0:360 --groups mast --tag year=2024"
    err = run("fit", table, "-o", tmp_path / "first", "--label", "Winds", *flags.split())[2]
    assert err.startswith("Winds, year=2024\n") and "category: zip: 10, 11, 12, 13" in err
    assert "period: bearing from 0 to 360" in err
    run("fit", table, "-o", tmp_path / "second", "--like", tmp_path / "first", "--seed", 4)
    first, second = (densitas.load(tmp_path / name) for name in ("first", "second"))
    assert (first.options.periods, first.options.cv.groups) == ({"bearing": (0, 360)}, "mast")
    assert second.options == first.options.model_copy(update={"seed": 4}) and second.tags == {"year": "2024"}


def test_fit_reads_a_pipe_with_the_readers_options(run, tmp_path):
    flags = "-q -m kde -p bandwidth=1 --missing -200 --names a,b --decimal , --header false"
    assert run("fit", "-o", tmp_path / "m", *flags.split(), stdin=b"1,5;2\n-200;3\n2,5;7\n") == (0, b"", "")
    read = densitas.load(tmp_path / "m").description
    assert (read.names, read.rows_dropped, read.columns[0].mean) == (["a", "b"], 1, 2.0)


def test_show_describes_the_model(run, saved):
    text = run("show", saved)[1].decode()
    assert "category: depot: " in text and "components 2" in text
    shown = json.loads(run("show", saved, "-f", "json")[1])
    assert shown["rows"] == 400 and shown["metrics"] == densitas.load(saved).metrics().model_dump(mode="json")


def test_answers_are_the_librarys_to_the_last_digit(run, saved):
    model, view = densitas.load(saved), {"columns": ["minutes"], "given": {"distance_km": 20}}
    flags = ["-c", "minutes", "-g", "distance_km=20"]
    assert np.array_equal(numbers(run("density", saved, TABLE))[:, 0], model.log_density(TABLE))
    assert np.array_equal(numbers(run("score", saved, TABLE)), np.column_stack(model.derivatives(TABLE)))
    assert np.array_equal(numbers(run("cdf", saved, TABLE, *flags))[:, 0], model.cdf(TABLE, **view))
    assert np.array_equal(numbers(run("quantile", saved, 0.1, 0.9, *flags))[:, 1], model.quantile([0.1, 0.9], **view))
    drawn = cells(run("sample", saved, "-n", 10_000, "--seed", 3))[1:]
    assert drawn == model.sample(10_000, 3).astype(str).tolist()
    assert np.array_equal(numbers(run("modes", saved))[:, :3], [mode.point for mode in model.modes()])


def test_every_row_gets_a_line(run, saved):
    rows = b"distance_km,minutes,weight_kg\n5,25,-1\n5,,2\n"
    assert cells(run("density", saved, stdin=rows))[1:] == [["-inf", "0.0"], ["nan", "nan"]]
    answer = json.loads(run("density", saved, "-", "-f", "json", stdin=rows)[1])
    assert answer == {"log_density": [None, None], "density": [0, None]}


def test_outliers_can_list_the_flagged_rows_alone(run, saved):
    rows = b"distance_km,minutes,weight_kg\n5,25,2\n5,500,2\n"
    header, (row, _, _, flagged, blamed) = cells(run("outliers", saved, "--flagged", stdin=rows))
    assert (header[0], row, flagged, blamed.split("|")[0]) == ("row", "2", "true", "minutes")


def test_predictions_and_filled_blanks_are_the_librarys(run, saved):
    model, rows = densitas.load(saved), b"distance_km,minutes,weight_kg,depot\n5,,2,city\n25,50,,\n"
    found = model.predict(rows, "minutes", [0.1, 0.9])
    expected = np.column_stack([found.prediction, found.quantiles, found.log_density, found.cdf])
    flags = ["--column", "minutes", "--probabilities", "0.1,0.9"]
    assert np.array_equal(numbers(run("predict", saved, *flags, stdin=rows)), expected, equal_nan=True)
    assert cells(run("impute", saved, "--seed", 1, stdin=rows))[1:] == model.impute(rows, 1).rows.astype(str).tolist()
    densities = numbers(run("density", saved, "--marginalize-missing", stdin=rows))[:, 0]
    assert np.array_equal(densities, model.log_density(rows, marginalize_missing=True))


def test_with_input_keeps_each_flagged_rows_own_cells(run, saved):
    rows = b"parcel;distance_km;minutes;weight_kg;note\n006;5,0;25;2;\n007;5,0;500;2;@home\n"
    header, row = cells(run("outliers", saved, "--flagged", "--with-input", stdin=rows))
    assert header[:6] == ["parcel", "distance_km", "minutes", "weight_kg", "note", "row"]
    assert row[:6] == ["007", "5,0", "500", "2", "'@home", "2"]


def test_with_input_names_the_cells_that_were_filled(run, saved):
    rows = b"distance_km,minutes,weight_kg,depot\n5,n/a,2,?\n25,50,1,rural\n"
    filled = [row[-1] for row in cells(run("impute", saved, "--with-input", stdin=rows))]
    assert filled == ["filled_columns", "minutes|depot", ""]


def test_a_model_is_compared_against_another_file(run, saved):
    figures = dict(zip(*cells(run("metrics", saved, TABLE, "--against", saved)), strict=True))
    assert (figures["rows"], figures["difference"]) == ("400", "0.0")


def test_flagged_rows_keep_their_numbers_in_json(run, saved):
    rows = b"distance_km,minutes,weight_kg\n5,25,2\n5,500,2\n"
    answer = json.loads(run("outliers", saved, "--flagged", "-f", "json", stdin=rows)[1])
    assert (answer["row"], answer["is_outlier"], answer["strange_columns"][0][0]) == ([2], [True], "minutes")


@pytest.mark.parametrize(
    "names", [["a b", 'c,"d"'], ["-1", "<=50K"], ["2020", "2021"], ["größe;", "a=b"], ["=1+1", "-log p"]]
)
def test_samples_can_be_piped_back_in(run, tmp_path, names):
    model = densitas.fit(np.eye(4, 2), "kde", {"bandwidth": 1.0}, names=names)
    model.save(tmp_path / "m")
    drawn = run("sample", tmp_path / "m", "--seed", 0)[1]
    assert np.array_equal(
        numbers(run("density", tmp_path / "m", stdin=drawn))[:, 0], model.log_density(model.sample(10, 0))
    )


def test_a_model_of_one_column_reads_its_own_samples(run, tmp_path):
    densitas.fit([1.0, 2.0, 4.0], "kde", {"bandwidth": 1.0}, names=["credit card"]).save(tmp_path / "m")
    assert len(numbers(run("density", tmp_path / "m", stdin=run("sample", tmp_path / "m")[1]))) == 10


def test_given_values_keep_their_type_and_may_hold_an_equals_sign():
    given = ["income=<=50K", "a=b=2", "paid=true", "pickup=2024-01-05T10:30", "zip=007", 'size="1.50"', "x=-1.5"]
    options = read_flags(ViewOptions, {"given": given}, ["income", "a", "a=b"])
    assert list(options.given.items()) == [
        ("income", "<=50K"),
        ("a=b", 2),
        ("paid", True),
        ("pickup", "2024-01-05T10:30"),
        ("zip", "007"),
        ("size", "1.50"),
        ("x", -1.5),
    ]


@pytest.mark.parametrize(
    ("text", "ends"),
    [("t=5:", [5, None]), ("t=2024-01-05T10:30,", ["2024-01-05T10:30", None]), ("t=:2024-01-05", [None, "2024-01-05"])],
)
def test_a_range_is_parted_by_a_colon_or_for_times_by_a_comma(text, ends):
    assert read_flags(PlotOptions, {"range": [text]}).range == {"t": ends}


def test_the_outputs_name_chooses_the_format(run, saved, tmp_path):
    run("sample", saved, "-n", 2, "-o", tmp_path / "rows.json")
    run("plot", saved, "-c", "minutes", "-o", tmp_path / "curve.svg")
    assert np.shape(json.loads((tmp_path / "rows.json").read_bytes())["samples"]) == (2, 4)
    assert b"<svg" in (tmp_path / "curve.svg").read_bytes()


def test_a_picture_takes_its_kind_range_axes_and_size(run, saved):
    flags = "-c minutes,weight_kg --kind heatmap --range minutes=10: --log weight_kg --size 400x300 -f png"
    layout = {"kind": "heatmap", "range": {"minutes": (10, None)}, "log": ["weight_kg"], "size": (400, 300)}
    expected = densitas.load(saved).plot(columns=["minutes", "weight_kg"], **layout)
    assert run("plot", saved, *flags.split())[:2] == (0, expected)


def test_a_picture_can_leave_the_rows_out(run, saved):
    expected = densitas.load(saved).plot(columns="depot", show_rows=False, size=(200, 200))
    assert run("plot", saved, "-c", "depot", "--no-rows", "--size", "200x200")[:2] == (0, expected)


def test_names_cannot_become_formulas_or_terminal_codes(run, tmp_path):
    names = ["=1+1", '@a,"b"', "c\x1b[2J"]
    densitas.fit(np.eye(4, 3), "kde", {"bandwidth": 1.0}, names=names).save(tmp_path / "m")
    outcome = run("sample", tmp_path / "m")
    assert cells(outcome)[0][:2] == ["'=1+1", '\'@a,"b"']
    assert b"\x1b" not in outcome[1] + run("show", tmp_path / "m")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.csv -o m", "absent.csv: No such file"),
        ("fit TABLE -o nowhere/m", "a folder that exists"),
        ("fit TABLE -o m -p bandwidth", "NAME=VALUE"),
        ("fit TABLE -o m -m kde -p bandwidth=-1", "params.bandwidth"),
        ("fit TABLE -o m --bounds minutes=0", "LOWER:UPPER"),
        ("fit TABLE -o m --decimal x", "decimal"),
        ("show TABLE", "model"),
        ("sample MODEL -o MODEL", "also an input"),
        ("sample MODEL -g minutes=soon", "given 'minutes'"),
        ("density MODEL TABLE -c speed", "no column 'speed'"),
        ("impute MODEL TABLE --with-input -o rows.json", "writes CSV"),
        ("predict MODEL TABLE --column speed", "no column 'speed'"),
        ("plot MODEL -o picture.gif", "png or svg"),
        ("plot MODEL -o picture.png --size 800", "a width and a height"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(run, saved, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    code, out, _ = run(*({"TABLE": TABLE, "MODEL": saved}.get(word, word) for word in arguments.split()))
    assert code.startswith("densitas: ") and message in code and "\n" not in code
    assert out == b"" and not list(tmp_path.iterdir())


def test_the_limits_come_from_the_environment(run, tmp_path, monkeypatch):
    monkeypatch.setenv("DENSITAS_MAX_ROWS", "100")
    assert "100" in run("fit", TABLE, "-o", tmp_path / "m")[0]


def test_a_closed_pipe_ends_it_quietly(saved):
    command = [COMMAND, "sample", saved, "-n", "100000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == TABLE.read_bytes().splitlines(keepends=True)[0]
        process.stdout.close()
        assert process.stderr.read() == b""


def test_starting_imports_nothing_heavy():
    script = "import sys, densitas_service.command, densitas_service.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "scipy", "matplotlib", "pyarrow", "fastapi", "sqlalchemy"} & set(loaded)
