import json
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest

from densitas_service.http import examples
from densitas_service.http.openapi import specification
from tests.harness import Server
from tests.service.http.helpers import answer

FILE = Path(__file__).parents[3] / "openapi" / "openapi.json"
DOCUMENT = specification()
OPERATIONS = [
    (method, path, operation) for path, item in DOCUMENT["paths"].items() for method, operation in item.items()
]
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def validate(value, schema):
    jsonschema_rs.validate({**schema, "components": DOCUMENT["components"]}, value)


def test_the_file_is_up_to_date_and_is_what_the_service_serves(server):
    assert json.loads(FILE.read_text()) == DOCUMENT, "run make openapi"
    assert answer(server.http.get("/openapi.json")) == DOCUMENT


def test_every_json_body_has_an_example_that_fits_its_schema():
    bodies = [
        body["content"]["application/json"]
        for _, _, operation in OPERATIONS
        for body in (operation.get("requestBody", {}), *operation["responses"].values())
        if "application/json" in body.get("content", {}) and "/Problem" not in str(body)
    ]
    assert len(bodies) > 30
    for body in bodies:
        validate(body["example"], body["schema"])


def test_each_questions_example_runs_and_its_answer_has_just_the_documented_members(server):
    model_id = server.fit(**examples.FIT)["id"]
    for method, path, operation in OPERATIONS:
        if operation["tags"] == ["Questions"] and operation["operationId"] != "plot":
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")
            found = answer(server.http.request(method, path.format(id=model_id), json=body))
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            validate(found, schema)
            members = DOCUMENT["components"]["schemas"][schema["$ref"].split("/")[-1]]["properties"].keys()
            if operation["operationId"] == "predict":  # its example is of a number, in rows that do not hold it
                members -= {"levels", "level_probabilities", "log_density", "cdf"}
            assert found.keys() == members


def fuzz(server, folder, *arguments):
    """Aim schemathesis at a ready model. Its alias protects it from deletion, and the alias is not the one fuzzed."""
    answer(server.http.put("/aliases/fuzzed", json={"model_id": server.fit(**examples.FIT)["id"]}))
    (folder / "schemathesis.toml").write_text('[parameters]\n"path.id" = "fuzzed"\n"path.name" = "spare"\n')
    command = [sys.executable, "-m", "schemathesis.cli", "run", FILE, "--url", server.url, "--checks", ",".join(CHECKS)]
    quiet = ["--seed", "0", "--generation-database", "none", "--no-shrink", "--suppress-health-check", "all"]
    run = subprocess.run([*command, *quiet, *arguments], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.system
def test_schemathesis_finds_no_server_error_and_no_answer_off_the_schema(server, tmp_path):
    fuzz(server, tmp_path, "--phases", "fuzzing", "--max-examples", "5", "--exclude-operation-id", "plot")


@pytest.mark.system
def test_a_longer_run_of_schemathesis_finds_none_either(tmp_path):
    with Server(tmp_path / "data", max_points=10_000, max_fit_seconds=5) as server:
        fuzz(server, tmp_path, "--phases", "examples,coverage,fuzzing", "--max-examples", "50")
