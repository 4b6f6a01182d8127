import gzip
import json
import socket
import zlib

import numpy as np
import pytest

from tests.core.tables.helpers import npy
from tests.service.http.helpers import answer, csv, detail

POINTS = [[5.0, -2.0], [4.0, -1.5]]
OBJECTS = [{"b": b, "a": a} for a, b in POINTS]
ENVELOPE = json.dumps({"points": POINTS}).encode()
CURL = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}
WAYS = {
    "bare rows": {"json": POINTS},
    "bare objects": {"json": OBJECTS},
    "bare columns": {"json": {"a": [5.0, 4.0], "b": [-2.0, -1.5]}},
    "pandas' split form": {"json": {"columns": ["a", "b"], "index": [7, 8], "data": POINTS}},
    "curl -d": {"content": ENVELOPE, "headers": CURL},
    "a byte order mark": {"content": b"\xef\xbb\xbf\n" + ENVELOPE},
    "curl --data-binary": {"content": csv(POINTS), "headers": CURL},
    "json lines": {"content": "\n".join(map(json.dumps, OBJECTS)), "headers": CURL},
    "npy": {"content": npy(np.array(POINTS)), "headers": {"Content-Type": "application/x-npy"}},
    "npy with names": {"content": npy(np.array(POINTS)[:, ::-1]), "params": {"names": ["b", "a"]}},
    "multipart": {"files": {"file": ("points.csv", csv(POINTS))}},
    "multipart with no filename": {"files": {"file": (None, csv(POINTS))}},
    "gzip": {"content": gzip.compress(ENVELOPE), "headers": {"Content-Encoding": "gzip"}},
    "deflate": {"content": zlib.compress(ENVELOPE), "headers": {"Content-Encoding": "deflate"}},
    "chunked": {"content": [ENVELOPE[:9], ENVELOPE[9:]]},
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_sending_points_gives_the_same_answer(server, kde, way):
    found = answer(server.http.post(f"{kde.path}/density", **WAYS[way]))
    assert found["log_density"] == kde.local.log_density(POINTS).tolist()


def test_options_beside_a_file_give_the_same_model_as_in_json(server, rows):
    def outcome(**request):
        model = server.http.post("/models", headers={"Prefer": "wait=60"}, **request).json()
        cv = answer(server.http.get(f"/models/{model['id']}/metrics"))["cv"]
        assert (cv["folds"], model["bounds"], len(cv["candidates"])) == (3, {"a": [0, None]}, 2)
        return cv

    weights = np.linspace(1, 2, len(rows)).tolist()
    nested = {"params": {"bandwidth": [0.3, 0.6]}, "bounds": {"a": [0, None]}, "cv": {"folds": 3}, "weights": weights}
    texts = {name: json.dumps(value) for name, value in nested.items()}
    dotted = {"params.bandwidth": "[0.3,0.6]", "bounds": "a:[0,null]", "cv.folds": 3, "weights": weights}
    expected = outcome(json={"data": rows.tolist(), "names": ["a", "b"], "method": "kde", **nested})
    assert outcome(content=csv(rows), params={"method": "kde", **dotted}) == expected
    assert outcome(files={"file": csv(rows)}, data=texts, params={"method": "kde"}) == expected


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "the file is empty"),
        ({"files": {"file": ("points.csv", b"")}}, "the file is empty"),
        ({"content": gzip.compress(b""), "headers": {"Content-Encoding": "gzip"}}, "the file is empty"),
        ({"json": {}}, "points: required"),
        ({"json": {"points": None}}, "points: required"),
        ({"content": b'{"points": [[1, 2]', "headers": JSON}, "JSON"),
        ({"content": b'{"points": [[1, 2]', "headers": CURL}, "JSON"),
        ({"json": {"points": [1], "columns": ["a"]}, "params": {"columns": "a"}}, "twice"),
        ({"content": csv(POINTS), "params": {"colums": "a"}}, "did you mean columns"),
        ({"files": {"table": csv(POINTS)}}, "part called file"),
        ({"files": [("file", csv(POINTS)), ("file", csv(POINTS))]}, "more than one"),
        ({"content": b"--x\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, "multipart"),
        ({"content": b"--x\r\n", "headers": {"Content-Type": "multipart/form-data"}}, "multipart"),
        ({"content": gzip.compress(ENVELOPE)[:-3], "headers": {"Content-Encoding": "gzip"}}, "gzip"),
        ({"content": ENVELOPE, "headers": {"Content-Encoding": "gzip"}}, "gzip"),
        ({"content": ENVELOPE, "headers": {"Content-Encoding": "br"}}, "Content-Encoding"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(server, kde, request_, cause):
    assert cause in detail(server.http.post(f"{kde.path}/density", **request_), 422)


def test_an_empty_file_is_said_to_be_empty(server):
    assert "the file is empty" in detail(server.http.post("/models", content=b""), 422)


def test_a_column_named_like_an_option_is_data_or_is_named_in_the_error(server, rows):
    a, b = rows.T.tolist()
    assert '"weights" is named like an option' in detail(server.http.post("/models", json={"a": a, "weights": b}), 422)
    assert '"data" is another' in detail(server.http.post("/models", json={"data": a, "b": b}), 422)
    for first, second in [("rate", "names"), ("rate", "points")]:
        model = server.fit({first: a, second: b}, method="kde", params={"bandwidth": 0.5})
        path = f"/models/{model['id']}/density"
        expected = answer(server.http.post(path, json={"points": [[5, -2]]}))
        assert answer(server.http.post(path, json={first: [5], second: [-2]})) == expected


def test_text_in_place_of_rows_is_never_opened_as_a_file(server, kde, rows, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(csv(rows))
    for route, body in [("/models", {"data": str(path)}), ("/models", str(path))]:
        assert "not text" in detail(server.http.post(route, json=body), 422)
    assert "not text" in detail(server.http.post(f"{kde.path}/density", json={"points": str(path)}), 422)


def test_deeply_nested_json_is_refused(server):
    nested = b"[" * 100_000 + b"]" * 100_000
    for body in (nested, b'{"data": [1, 2], "params": ' + nested[99_500:-99_500] + b"}"):
        assert server.http.post("/models", content=body, headers=JSON).status_code in (413, 422)


def test_a_body_past_the_limit_is_refused_however_it_comes(guarded):
    large = b"1\n" * 60_000
    packed = {"content": gzip.compress(large), "headers": {"Content-Encoding": "gzip"}}
    for request in ({"content": large}, {"content": [large[:70_000], large[70_000:]]}, packed):
        assert "DENSITAS_MAX_BODY_BYTES" in detail(guarded.http.post("/models", **request), 413)


def test_a_declared_length_past_the_limit_is_refused_before_the_body_is_sent(server):
    with socket.create_connection(("127.0.0.1", int(server.settings["port"])), timeout=30) as connection:
        connection.sendall(b"POST /models HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999999\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_rows_points_and_samples_are_served_up_to_their_limits_and_no_further(guarded, guarded_kde):
    def post(question, **body):
        return guarded.http.post(f"/models/{guarded_kde}/{question}", json=body)

    assert "500" in detail(guarded.http.post("/models", json={"data": list(range(501))}), 413)
    for ask in (
        lambda count: post("density", points=[[5, -2]] * count),
        lambda count: post("sample", n=count),
        lambda count: post("quantile", probabilities=[0.5] * count, columns=["a"]),
        lambda count: guarded.http.get(f"/models/{guarded_kde}/grid?columns=a&size={count}"),
    ):
        answer(ask(100))
        assert "100" in detail(ask(101), 413)
