import json
from pathlib import Path

import pytest

from tests.support.server import Reply, serve
from tests.support.specs_to_diff import content, document, thing

NOTE = thing("id", "text", id={"type": "integer"}, text={"type": "string"})
TAGS = {"name": "tags", "in": "query", "explode": False, "schema": {"type": "array"}}
FORM = content(thing(word={"type": "string"}), "application/x-www-form-urlencoded")
NOTES = document(
    {
        "/notes": {
            "get": {"parameters": [TAGS], "responses": {"200": content({"type": "array", "items": NOTE})}},
            "post": {
                "requestBody": content(thing("text", text={"type": "string"})),
                "responses": {"201": content(NOTE)},
            },
        },
        "/notes/{id}": {
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}],
            "get": {"summary": "Read a note", "responses": {"200": content(NOTE), "404": content(thing("message"))}},
            "delete": {"responses": {"204": {"description": ""}}},
        },
        "/search": {"post": {"requestBody": FORM, "responses": {"200": {"description": ""}}}},
        "/ping": {"get": {"responses": {"200": {"description": ""}}}},
    },
    components={"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "pass"}}},
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, with a small spec. `tmp_path` is outside it."""
    folder = tmp_path / "project"
    folder.mkdir()
    (tmp_path / ".git").mkdir()  # so that only the server's own bound keeps a spec from what lies beside the folder
    monkeypatch.chdir(folder)
    monkeypatch.setenv("no_proxy", "*")
    Path("notes.json").write_text(json.dumps(NOTES))
    return folder


@pytest.fixture
def api():
    note = {"id": 1, "text": "a"}
    routes = {
        "GET /notes": [note],
        "POST /notes": lambda seen: Reply(201, note | (seen.json if seen.body else {})),
        "GET /notes/*": note,
        "DELETE /notes/*": Reply(204),
        "POST /search": Reply(200),
        "GET /ping": Reply(200),
        "GET /openapi.json": NOTES,
    }
    with serve(routes) as server:
        yield server


@pytest.fixture
def other():
    """A second API, which is not the configured one."""
    with serve({"GET /openapi.json": NOTES, "*": Reply(200)}) as server:
        yield server
