import json

import pytest

from pytest_lingtest.spec.load import parse_spec
from tests.support.isolation import bubblewrap, no_docker  # noqa: F401
from tests.support.item_api import ITEM_SPEC
from tests.support.server import Reply, serve


@pytest.fixture(scope="session")
def spec():
    return parse_spec(ITEM_SPEC, "items.json")


@pytest.fixture
def api():
    """A server that keeps the item spec, until a test changes a route."""
    item = {"id": 7, "name": "pen"}
    with serve(
        {
            "POST /items": Reply(201, item),
            "GET /items/7": item,
            "DELETE /items/7": Reply(204),
        }
    ) as server:
        yield server


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the spec in it."""
    (tmp_path / "spec.json").write_text(json.dumps(ITEM_SPEC))
    monkeypatch.chdir(tmp_path)
    return tmp_path
