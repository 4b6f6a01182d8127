import io
import shutil
import sys

import pytest

from densitas_service.command import main
from densitas_service.registry import Registry
from densitas_service.settings import Settings
from densitas_service.storage.setup import prepare
from tests.harness import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One live server with default settings, shared by the tests, so none may count on being its only user."""
    with Server(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture(scope="session")
def empty_deployment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    prepare(Settings(data_dir=folder))
    return folder


@pytest.fixture
def idle_settings(empty_deployment, tmp_path):
    """The settings of a new embedded deployment, which no server runs."""
    return Settings(data_dir=shutil.copytree(empty_deployment, tmp_path / "data"), max_queued_fits=3)


@pytest.fixture
def idle_registry(idle_settings):
    """A registry with no worker, so its fits stay queued."""
    registry = Registry(idle_settings)
    yield registry
    registry.stores.engine.dispose()


@pytest.fixture
def run(monkeypatch, capsysbinary):
    """Run the command in this process, and return its exit code or message, its output, and its standard error."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["densitas", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsysbinary.readouterr()
        return stop.value.code, out, err.decode()

    return run
