import itertools
import socket
import sys

import pytest

from tests.support.engine import refusing_url
from tests.support.server import Reply, serve


@pytest.fixture
def server():
    """Answers `{}` to anything, until a test gives it other routes."""
    with serve({"*": {}}) as running:
        yield running


@pytest.fixture
def store():
    """A POST makes a thing with the next id; a GET lists what is at or under its path; a DELETE removes it."""
    ids, things = itertools.count(1), {}

    def make(seen):
        number = next(ids)
        things[f"{seen.path}/{number}"] = seen.body
        return Reply(201, {"id": number})

    routes = {
        "POST *": make,
        "DELETE *": lambda seen: Reply(404 if things.pop(seen.path, None) is None else 204),
        "*": lambda seen: [path for path in list(things) if f"{path}/".startswith(f"{seen.path}/")],
    }
    with serve(routes) as running:
        running.things = things
        yield running


@pytest.fixture
def dead_url():
    with socket.socket() as held:
        yield refusing_url(held)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module into the project's folder, and forgets it after the test."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    names = []

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source, encoding="utf-8")
        names.append(name)

    yield write
    for name in names:
        sys.modules.pop(name, None)
