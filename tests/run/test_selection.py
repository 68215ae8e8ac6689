"""Filters, reruns and shards."""

import pytest

from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.settings import Settings, parse_shard
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.selection import select
from pytest_lingtest.spec.load import parse_spec
from pytest_lingtest.text.store import write_artifact
from pytest_lingtest.workflows.run import run
from tests.support.engine import step, suite

SUITE = suite(
    [
        step("GET /users", id="list", tags=["users", "smoke"], operation="GET /users"),
        step("GET /users/${var.id}", id="get", tags=["users"]),
        step("POST /users", id="bad", tags=["users"], kind="negative"),
        step("DELETE /admin/hooks/1", id="drop", tags=["admin"], operation="DELETE /admin/hooks/{id}"),
    ]
)
PATHS = {"/users": {"get": {"operationId": "listUsers"}}, "/users/{id}": {"get": {"operationId": "getUser"}}}
SPEC = parse_spec({"openapi": "3.1.0", "info": {}, "paths": PATHS})


def chosen(warn=None, **given):
    return " ".join(case.id for _, case in select([SUITE], Settings(**given), lambda _: SPEC, warn))


@pytest.mark.parametrize(
    ("given", "ids"),
    [
        ({}, "list get bad drop"),
        ({"tag": ("smoke", "admin")}, "list drop"),
        ({"tag": ("users",), "method": ("get",), "exclude_tag": ("smoke",)}, "get"),
        ({"operation": ("getUser", "POST /users")}, "get bad"),
        ({"exclude_operation": ("list*", "GET /users/{id}")}, "bad drop"),
        ({"path": ("/users",)}, "list bad"),
        ({"path": ("/admin/hooks/{id}",)}, "drop"),
        ({"exclude_path": ("/users*",)}, "drop"),
        ({"kind": ("negative",)}, "bad"),
        ({"kind": ("all",), "exclude_kind": ("negative",), "exclude_method": ("DELETE",)}, "list get"),
    ],
)
def test_filters(given, ids):
    assert chosen(**given) == ids


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"tag": ("usres",)}, 'tag "usres" matches no case. Did you mean "users"'),
        ({"kind": ("auth",)}, "The cases have: happy, negative"),
        ({"exclude_kind": ("sad",)}, "not a kind"),
        ({"tag": ("admin",), "method": ("GET",)}, "together"),
    ],
)
def test_filters_that_leave_nothing_say_why(given, said):
    with pytest.raises(InputError, match=said):
        chosen(**given)


def test_an_idle_filter_beside_one_that_matches_is_a_warning():
    warnings = []
    assert chosen(warnings.append, tag=("admin", "smok"), exclude_path=("/nowhere",)) == "drop"
    assert [warning.partition(" matches")[0] for warning in warnings] == [
        'the filter tag "smok"',
        'the filter exclude_path "/nowhere"',
    ]


@pytest.fixture
def two_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_artifact(tmp_path / f"{name}.json", suite([step(f"GET /{name}/{n}") for n in range(5)]).file)
    return load_suites([tmp_path / "a.json", tmp_path / "b.json"])


def test_shards_are_even_disjoint_and_whole_however_the_files_are_listed(two_files):
    listings = [two_files, two_files[::-1], two_files]
    shards = [select(suites, Settings(shard=(index + 1, 3))) for index, suites in enumerate(listings)]
    assert [len(shard) for shard in shards] == [4, 3, 3]
    assert len({case.path for shard in shards for _, case in shard}) == 10


@pytest.mark.parametrize("text", ["0/3", "4/3", "1", "a/b", "1/0"])
def test_a_bad_shard(text):
    with pytest.raises(ValueError, match="2/5"):
        parse_shard(text)


def test_a_rerun_takes_what_was_red_by_file_and_id(two_files, server, tmp_path):
    server.routes = {"GET /a/*": {}, "GET /b/[012]": {}}
    write_artifact(tmp_path / "red.json", run(two_files, Settings(base_url=server.url)))
    server.routes, server.seen = {"*": {}}, []
    write_artifact(tmp_path / "green.json", run(two_files, Settings(base_url=server.url, rerun_failed="red.json")))
    assert server.lines == ["GET /b/3", "GET /b/4"]
    with pytest.raises(InputError, match="nothing to run again"):
        select(two_files, Settings(rerun_failed="green.json"))
