import pytest

from tests.harness import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One live server with default settings, shared by the tests, so none may count on being its only user."""
    with Server(tmp_path_factory.mktemp("data")) as running:
        yield running
