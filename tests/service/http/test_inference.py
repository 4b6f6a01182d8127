import json

import numpy as np
import pytest
import tritonclient.http as triton
from numpy.testing import assert_array_equal
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service.http.helpers import answer, detail

POINTS = np.array([[5.0, -2.0], [4.0, -1.5], [7.0, 0.0]])


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        yield client


def tensor(points, binary=True, name="points"):
    return triton.InferInput(name, points.shape, np_to_triton_dtype(points.dtype)).set_data_from_numpy(points, binary)


def test_tritons_client_reads_health_and_metadata(client, kde):
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(kde.id)
    assert not client.is_model_ready("nothing")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    metadata = client.get_model_metadata(kde.id)
    assert metadata["inputs"] == [{"name": "points", "datatype": "FP64", "shape": [-1, 2]}]
    assert [output["name"] for output in metadata["outputs"]] == ["log_density", "score"]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.int64])
@pytest.mark.parametrize("binary", [True, False])
def test_tritons_client_gets_both_outputs_by_default(client, kde, dtype, binary):
    points = POINTS.astype(dtype)
    result = client.infer(kde.id, [tensor(points, binary)], request_id="seven")
    assert_array_equal(result.as_numpy("log_density"), kde.local.log_density(points))
    assert_array_equal(result.as_numpy("score"), kde.local.score(points))
    assert result.get_response()["id"] == "seven"


def test_each_output_comes_as_it_was_asked_for(client, kde):
    points = np.random.default_rng(0).normal(size=(30_000, 2))
    outputs = [triton.InferRequestedOutput("score", binary_data=False), triton.InferRequestedOutput("log_density")]
    result = client.infer(kde.id, [tensor(points)], outputs=outputs, request_compression_algorithm="gzip")
    assert ["data" in output for output in result.get_response()["outputs"]] == [True, False]
    assert_array_equal(result.as_numpy("score"), kde.local.score(points))
    assert_array_equal(result.as_numpy("log_density"), kde.local.log_density(points))


@pytest.mark.parametrize("binary", [True, False])
def test_a_mixed_model_takes_the_tensors_that_its_metadata_lists(client, rides, binary):
    columns = {
        "km": np.array([2.5, 9.0, 4.0]),
        "fare": np.array([[8.0], [22.0], [11.0]]),
        "payment": np.array(["cash", "crédit", "=card"], dtype=object),
        "night": np.array([True, False, False]),
    }
    listed = client.get_model_metadata(rides.id)["inputs"]
    assert {one["name"]: one["datatype"] for one in listed} == {
        "km": "FP64",
        "fare": "FP64",
        "payment": "BYTES",
        "night": "BYTES",
    }
    result = client.infer(rides.id, [tensor(cells, binary, name) for name, cells in reversed(columns.items())])
    rows = {name: cells.ravel() for name, cells in columns.items()}
    assert_array_equal(result.as_numpy("log_density"), rides.local.log_density(rows))
    assert_array_equal(result.as_numpy("score"), rides.local.score(rows))


@pytest.mark.parametrize("binary", [True, False])
def test_a_mixed_model_takes_one_tensor_of_text_or_of_its_numbers(client, rides, binary):
    texts = np.array([["2.5", "8", "cash", "true"], ["2.5", "8", "", "true"]], dtype=object)
    found = client.infer(rides.id, [tensor(texts, binary)]).as_numpy("log_density")
    assert_array_equal(found, [rides.local.log_density([[2.5, 8, "cash", True]])[0], np.nan])
    found = client.infer(rides.id, [tensor(np.array([[2.5, 8.0]]), binary)]).as_numpy("log_density")
    assert_array_equal(found, rides.local.log_density([[2.5, 8.0]], columns=["km", "fare"]))


def test_the_probes_have_the_members_that_kserves_client_reads(server):
    assert answer(server.http.get("/v2/health/live")) == {"status": "ok", "live": True}
    assert answer(server.http.get("/v2/health/ready")) == {"status": "ok", "ready": True}


def test_plain_json_may_nest_its_data(server, kde):
    inputs = [{"name": "points", "shape": [3, 2], "datatype": "FP64", "data": POINTS.tolist()}]
    found = answer(server.http.post(f"/v2{kde.path}/infer", json={"inputs": inputs, "outputs": [{"name": "score"}]}))
    data = kde.local.score(POINTS).ravel().tolist()
    assert found["outputs"] == [{"name": "score", "datatype": "FP64", "shape": [3, 2], "data": data}]


def test_tritons_client_raises_the_services_message(client, kde):
    with pytest.raises(InferenceServerException, match=r"^\[422\] .*column"):
        client.infer(kde.id, [tensor(np.zeros((2, 5)))])


@pytest.mark.parametrize(
    ("changes", "raw", "cause"),
    [
        ({"name": "x", "data": [1, 2]}, b"", "'points'"),
        ({"datatype": "FP8"}, b"", "FP64"),
        ({"datatype": "BYTES", "data": ["1", {}]}, b"", "2 strings"),
        ({"datatype": "BYTES", "parameters": {"binary_data_size": 8}}, b"\1" + bytes(7), "not 2 strings"),
        ({"datatype": "BYTES", "shape": [2**30, 2], "parameters": {"binary_data_size": 8}}, bytes(8), "strings"),
        ({"data": [1, 2]}, bytes(16), "16 more bytes"),
        ({"data": [1, 2, 3]}, b"", "2 numbers"),
        ({"data": [1, {}]}, b"", "2 numbers"),
        ({"data": "rows.csv"}, b"", "2 numbers"),
        ({"parameters": {"binary_data_size": 16}}, bytes(15), "16 bytes"),
        ({"shape": [2**30, 2], "parameters": {"binary_data_size": 16}}, bytes(16), "bytes"),
    ],
)
def test_a_bad_tensor_is_refused_with_its_cause(server, kde, changes, raw, cause):
    head = json.dumps({"inputs": [{"name": "points", "shape": [1, 2], "datatype": "FP64", **changes}]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    assert cause in detail(server.http.post(f"/v2{kde.path}/infer", content=head + raw, headers=headers), 422)
