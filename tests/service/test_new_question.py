"""One declaration, in this file alone, is a route, a subcommand and a client's call."""

import json
import socket
import sys
import threading
from types import SimpleNamespace
from typing import ClassVar

import httpx
import numpy as np
import pytest
import typer
import uvicorn
from fastapi import APIRouter
from pydantic import BaseModel
from typer.testing import CliRunner

import densitas
from densitas.questions import Question
from densitas.questions.cost import Work
from densitas.questions.writing import whole_rows
from densitas.tables import ReadOptions
from densitas_service.cache import Loaded
from densitas_service.client import Client
from densitas_service.command.asking import subcommand
from densitas_service.http.app import create_app
from densitas_service.http.routes.questions import add_question
from densitas_service.settings import Settings

ROWS = "a,b\n0,0\n5,1\n"


class LikelierOptions(ReadOptions, frozen=True):
    against: str
    in_capitals: bool = False


class LikelierAnswer(BaseModel):
    rows: list[list[float | str]]


class Likelier(Question):
    """Which of two models finds each row likelier."""

    name = "likelier"
    options = LikelierOptions
    takes_rows = True
    model_options = ("against",)
    answer = LikelierAnswer
    has_array = True
    example_answer: ClassVar = {"rows": [[1.0, "this"]]}

    def ask(self, query):
        other, points = query.others["against"]
        this_wins = query.model.log_density(query.points) > other.log_density(points)
        words = ["OTHER", "THIS"] if query.options.in_capitals else ["other", "this"]
        return np.array([[row + 0.5, words[wins]] for row, wins in enumerate(this_wins.tolist())], dtype=object)

    def work(self, query):
        return Work(evaluations=query.n_points)

    def to_json(self, result, query):
        return {"rows": result}

    def from_json(self, members):
        return whole_rows(members["rows"])

    def to_table(self, result, query):
        return [("place", result[:, 0]), ("winner", result[:, 1])]


@pytest.fixture(scope="module")
def models():
    """The second has its columns the other way round, so the rows must be read for each."""
    noise = np.random.default_rng(0).normal(size=(50, 2))
    return {
        "near": densitas.fit(noise, "kde", {"bandwidth": 1.0}, names=["a", "b"]),
        "far": densitas.fit(noise + np.array([1, 5]), "kde", {"bandwidth": 1.0}, names=["b", "a"]),
    }


@pytest.fixture(scope="module")
def url(models):
    """The application with the new route, on loopback, over these models in place of a database."""
    interval = sys.getswitchinterval()
    app = create_app(
        Settings(), SimpleNamespace(cached=lambda name: None, model=lambda name: Loaded(name, models[name], True))
    )
    add_question(router := APIRouter(), Likelier())
    app.router.routes.extend(router.routes)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()
    sys.setswitchinterval(interval)


def test_it_is_a_route_with_json_and_csv(url):
    path = f"{url}/models/near/likelier?against=far"
    assert httpx.post(path, content=ROWS).json() == {"model_id": "near", "rows": [[0.5, "this"], [1.5, "other"]]}
    assert httpx.post(path, content=ROWS, headers={"Accept": "text/csv"}).text == "place,winner\n0.5,this\n1.5,other\n"


def test_the_client_takes_json_when_the_answer_is_no_array_of_floats(url):
    with Client(url) as client:
        found = client.model("near")._ask(Likelier(), {"a": [0, 5], "b": [0, 1]}, against=client.model("far"))
    assert found.tolist() == [[0.5, "this"], [1.5, "other"]]


def test_it_is_a_subcommand(models, tmp_path):
    for name, model in models.items():
        model.save(tmp_path / name)
    (app := typer.Typer()).command()(subcommand(Likelier()))
    arguments = [str(tmp_path / "near"), "--against", str(tmp_path / "far"), "--in-capitals", "-f", "json"]
    assert json.loads(CliRunner().invoke(app, arguments, input=ROWS).stdout) == {
        "rows": [[0.5, "THIS"], [1.5, "OTHER"]]
    }
