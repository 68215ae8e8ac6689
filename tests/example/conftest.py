import pytest

from tests.support.example import ENVIRONMENT, example_server


@pytest.fixture(scope="module")
def server():
    with example_server() as running:
        yield running


@pytest.fixture
def example(server, monkeypatch):
    """The service, with the variables that the example's settings read."""
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    yield server
    server.set_faults()
