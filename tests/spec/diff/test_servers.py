"""Changes to the servers of a path or an operation."""

import pytest

from tests.support.specs_to_diff import changes, document, verdicts

API = "https://api.example/v1"
CHANGED, MOVED = ("server-changed", "breaking"), ("server-host-changed", "warning")
ADDED, REMOVED = ("server-added", "safe"), ("server-removed", "warning")


def served(*own, of_path=(), top=(API,), path="/notes"):
    def servers(urls):
        return {"servers": [{"url": url} if isinstance(url, str) else url for url in urls]}

    return document({path: {"get": servers(own)} | servers(of_path)}, **servers(top))


def versions(default, *others):
    return {"url": "/{version}", "variables": {"version": {"default": default, "enum": [default, *others]}}}


def swagger(**operation):
    top = {"swagger": "2.0", "host": "api.example", "basePath": "/v1", "schemes": ["http", "https"]}
    return top | {"paths": {"/notes": {"get": operation}}}


# old, new, then the rule and level for the edit and for undoing it
EDITS = {
    "a path's": (served(of_path=["/files"]), served(of_path=["/blobs"]), CHANGED, CHANGED),
    "an operation's": (served("/files", of_path=["/files"]), served("/blobs", of_path=["/files"]), CHANGED, CHANGED),
    "its first": (served(), served("/files"), CHANGED, CHANGED),
    "a host": (served(), served("https://uploads.example/v1"), MOVED, MOVED),
    "a second": (served("/files"), served("/blobs", "/files"), ADDED, REMOVED),
    "a variable": (served(versions("v1")), served(versions("v2", "v1")), ADDED, REMOVED),
    "Swagger's schemes": (swagger(schemes=["https"]), swagger(), ADDED, REMOVED),
}
REWRITES = {
    "the same as the spec's": (served(), served("https://API.example:443/v1/")),
    "relative to the spec's": (served(), served("/v1")),
    "moved to the operation": (served(of_path=["/files"]), served("/files")),
    "overridden": (served("/files", of_path=["/a"]), served("/files", of_path=["/b"])),
    "order": (served("/a", "/b"), served("/b", "/a")),
    "a prefix moved to the path": (served("/files/v1"), served("/files", path="/v1/notes")),
    "a prefix of the others moved": (served("/files"), served("/", top=["https://api.example"], path="/files/notes")),
    "the API's host": (
        served("https://api.example/files"),
        served("https://b.example/files", top=["https://b.example/v1"]),
    ),
}


@pytest.mark.parametrize(("old", "new", "made", "undone"), EDITS.values(), ids=EDITS)
def test_an_edit_and_its_undoing(old, new, made, undone):
    assert verdicts(old, new) == {made}
    assert verdicts(new, old) == {undone}


@pytest.mark.parametrize(("old", "new"), REWRITES.values(), ids=REWRITES)
def test_the_same_urls_are_no_change(old, new):
    assert changes(old, new) == changes(new, old) == []


def test_an_operation_that_keeps_the_old_base_path_has_not_moved():
    assert [change.operation for change in changes(served(), served(API, top=["https://api.example/v2"]))] == ["*"]
