"""Other people's clients, as they are published, against a live server.

Each pins versions that clash with the project's, so they get an environment of their own, and run in it as programs.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from densitas_service.http import examples
from densitas_service.http.openapi import specification
from tests.harness import Server

pytestmark = pytest.mark.system

PROGRAMS = Path(__file__).with_name("clients")
OPENAPI = Path(__file__).parents[2] / "openapi" / "openapi.json"
KEY = "the-key"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Run a program of the clients' environment, and return what it prints."""
    folder = tmp_path_factory.mktemp("clients")
    uv = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run(
        [uv, "pip", "install", "--quiet", "--python", folder, "-r", PROGRAMS / "requirements.txt"], check=True
    )

    def run(program, *arguments, **variables):
        variables = os.environ | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}", **variables}
        done = subprocess.run([folder / "bin" / program, *arguments], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), api_key=KEY) as running:
        yield running


def test_a_generated_client_has_every_route_and_each_works(run, server, tmp_path):
    report = run(
        "openapi-python-client", "generate", "--path", OPENAPI, "--meta=none", "--output-path", tmp_path / "api"
    )
    assert "will not be generated" not in report and "will be omitted" not in report
    requests = {
        operation["operationId"]: operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        for item in specification()["paths"].values()
        for operation in item.values()
    }
    assert {module.stem for module in tmp_path.glob("api/api/*/[a-z]*.py")} == requests.keys()

    bodies = json.dumps({name: body.get("example") for name, body in requests.items()})
    output = run("python", PROGRAMS / "generated.py", server.url, KEY, bodies, examples.CSV, PYTHONPATH=str(tmp_path))
    found = json.loads(output)
    assert found.keys() >= requests.keys()
    path = f"/models/{found['fit']['id']}"
    assert found["get_model"]["status"] == "ready" and found["fit from a file"]["rows"] == 12
    expected = server.http.post(f"{path}/density", json=requests["density"]["example"]).json()
    assert found["density"] == expected
    assert found["infer"]["outputs"][0]["data"] == expected["log_density"]
    assert (
        found["density of a file"]
        == found["density of a part"]
        == server.http.post(f"{path}/density", content=examples.CSV).json()
    )
    for way in ("density of objects", "density of columns"):
        assert found[way]["log_density"] == expected["log_density"][:1]
    assert found["searched fit"]["bounds"] == {"minutes": [0, None]} and found["searched metrics"]["cv"]["folds"] == 3
    assert found["conditional grid"]["columns"] == ["minutes"]
    assert bytes.fromhex(found["plot"]) == b"\x89PNG"
    assert found["cancel"]["status"] == 409 and "nothing" in found["unknown model"]["detail"]


def test_kserves_client_sees_the_server_infers_and_shows_errors(run, server):
    model_id = server.fit(**examples.FIT)["id"]
    points = [[5.0, 22.0], [5.0, 60.0]]
    columns = {"minutes": [14.2, 19.5, 18.1, 41.3, 49.2, 46.8, 24.9, 54.8], "depot": ["city", "rural"] * 4}
    fit = {"data": columns, "method": "mixture", "params": {"components": 1}}
    mixed_id = server.http.post("/models", json=fit, headers={"Prefer": "wait=120"}).json()["id"]
    arguments = (server.url, KEY, model_id, json.dumps(points), mixed_id, json.dumps(columns))
    found = json.loads(run("python", PROGRAMS / "with_kserve.py", *arguments))
    assert (found["live"], found["ready"], found["model ready"], found["absent ready"]) == (True, True, True, False)
    for way in ("json", "binary"):
        for output, question in (("log_density", "density"), ("score", "score")):
            expected = server.http.post(f"/models/{model_id}/{question}", json=points).json()[output]
            np.testing.assert_array_equal(found[way][output], expected)
            expected = server.http.post(f"/models/{mixed_id}/{question}", json=columns).json()[output]
            np.testing.assert_array_equal(found[f"{way} columns"][output], expected)
    assert "2 columns" in found["wrong width"] and "'nothing'" in found["absent"] and "needs a key" in found["no key"]
