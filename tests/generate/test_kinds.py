"""Derived cases. That they catch the example's seeded faults is tested with the example."""

from urllib.parse import unquote

import pytest

from pytest_lingtest.cases.format import KINDS, Resource, TestCase
from pytest_lingtest.cases.suite import suite_of
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.binding import graph_of
from pytest_lingtest.generate.oracles import derive_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.load import parse_spec
from pytest_lingtest.workflows.generate import build_cases
from pytest_lingtest.workflows.run import run
from tests.support.server import Reply, serve

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
RESOURCES = {
    "made": Resource(method="POST", path="/things", capture={"id": "$.id", "name": "$.name"}),
    "found": Resource(method="GET", path="/things", capture={"id": "$[0].id"}),
}


def spec_of(paths, **keys):
    return parse_spec({"openapi": "3.1.0", "info": {"title": "t", "version": "1"}, "paths": paths, **keys}, "spec")


def content(properties, required=()):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"description": "", "content": {"application/json": {"schema": schema}}}


def operation(*statuses, body=None, required=(), shows=None, query=None, **keys):
    responses = {str(status): content(shows or {}) for status in statuses or [200]}
    parameters = [{"name": name, "in": "query", "schema": schema} for name, schema in (query or {}).items()]
    sent = {"requestBody": content(body, required)} if body else {}
    return {"responses": responses, "parameters": parameters, **sent, **keys}


def keyed(schema=NUMBER, name="id", **operations):
    return {"parameters": [{"name": name, "in": "path", "required": True, "schema": schema}], **operations}


def derive(paths, request, spec_keys=None, **keys):
    method, path = request.split()
    happy = TestCase.model_validate({"id": "it", "title": "It", "method": method, "path": path, **keys})
    model = ApiModel(spec_of(paths, **spec_keys or {}), Settings())
    cases = derive_cases([happy], graph_of(RESOURCES, model), KINDS)
    return {case.id.removeprefix("it__"): case for case in cases}


def test_each_limit_is_tried_on_it_and_just_beyond():
    body = {
        "size": {"type": "integer", "minimum": 1, "exclusiveMaximum": 10},
        "ratio": {"type": "number", "exclusiveMinimum": 0, "maximum": 0.5},
    }
    cases = derive({"/render": {"post": operation(body=body)}}, "POST /render", body={})
    sent = {name: (case.body, case.expected_status) for name, case in cases.items() if "max" in name or "min" in name}
    assert sent == {
        "max_size": ({"size": 9}, "2XX"),
        "max_ratio": ({"ratio": 0.5}, "2XX"),
        "min_size": ({"size": 1}, "2XX"),
        "size_above_max": ({"size": 10}, "4XX"),
        "ratio_above_max": ({"ratio": 1}, "4XX"),
        "size_below_min": ({"size": 0}, "4XX"),
        "ratio_below_min": ({"ratio": 0}, "4XX"),
    }


@pytest.mark.parametrize(
    ("name", "schema", "value"),
    [
        ("email", TEXT | {"maxLength": 99}, "a@example.com"),
        ("homepage", TEXT | {"maxLength": 99, "format": "uri"}, "https://example.com"),
        ("currency", TEXT | {"minLength": 3, "maxLength": 3}, "EUR"),
        ("zip", TEXT | {"maxLength": 9, "pattern": "^[0-9]+$"}, "1234"),
        ("owner_id", NUMBER | {"minimum": 1}, 7),
        ("name", TEXT | {"minLength": 2}, "${unique}"),
        ("size", NUMBER | {"maximum": 2**63 - 1}, 7),
    ],
)
def test_no_boundary_where_a_server_could_rightly_refuse_it(name, schema, value):
    cases = derive({"/things": {"post": operation(201, body={name: schema})}}, "POST /things", body={name: value})
    assert [case.id for case in cases.values() if case.kind == "boundary"] == []


def test_a_refusal_is_expected_only_where_it_is_promised():
    query = {"stars": NUMBER | {"maximum": 5}, "limit": NUMBER | {"maximum": 50}, "page": NUMBER}
    silent = derive({"/things": {"get": operation(query=query)}}, "GET /things")
    strict = derive({"/things": {"get": operation(200, 422, query=query)}}, "GET /things")
    assert [it["stars_above_max"].expected_status for it in (silent, strict)] == [["2XX", "4XX"], "4XX"]
    assert strict["limit_above_max"].expected_status == ["2XX", "4XX"]  # it may be clamped
    assert (strict["page_overflow"].query, strict["page_overflow"].expected_status) == ({"page": 2**63}, ["2XX", "4XX"])


def test_what_the_spec_allows_is_never_a_negative_case():
    body = {"a": {"anyOf": [TEXT, {"type": "null"}]}, "b": {}, "c": NUMBER | {"default": 1}}
    paths = {"/render": {"post": operation(body=body, required="abc")}}
    cases = derive(paths, "POST /render", body={"a": "x", "b": 1, "c": 1})
    refused = {name for name, case in cases.items() if case.expected_status == "4XX"}
    assert refused == {"missing_a", "missing_b", "wrong_type_a", "wrong_type_c"}
    assert cases["wrong_type_a"].body["a"] == {"not": "text"}  # a number would be taken for text


@pytest.mark.parametrize("position", [0, 10, 20])
@pytest.mark.parametrize("schema", [NUMBER | {"minimum": 1, "maximum": 9}, TEXT | {"enum": ["a"]}, {"type": "boolean"}])
def test_a_new_field_adds_its_own_cases_and_changes_no_other(position, schema):
    def cases_of(fields):
        paths = {"/render": {"post": operation(body=dict(fields), required=["fielda"])}}
        return derive(paths, "POST /render", body={"fielda": 5})

    fields = [(f"field{letter}", NUMBER | {"minimum": 1, "maximum": 9}) for letter in "abcdefghijklmnopqrst"]
    before, after = cases_of(fields), cases_of([*fields[:position], ("extra", schema), *fields[position:]])
    added = after.keys() - before.keys()
    assert added
    assert all("extra" in name for name in added)
    assert {name: after[name] for name in before} == before


@pytest.mark.parametrize(
    ("schema", "key"),
    [
        (NUMBER, "2147483647"),
        (NUMBER | {"format": "int64"}, "9007199254740991"),
        (TEXT | {"format": "uuid"}, "${uuid}"),
        (TEXT, "missing${unique}"),
        (NUMBER | {"maximum": 1000}, None),
        (TEXT | {"pattern": "^[A-Z]{3}$"}, None),
    ],
)
def test_an_unknown_key_is_one_that_nothing_can_have(schema, key):
    cases = derive({"/things/{id}": keyed(schema, delete=operation(204, 404))}, "DELETE /things/${made.id}")
    assert [case.path for case in cases.values()] == ([f"/things/{key}"] if key else [])


@pytest.mark.parametrize(
    ("request_line", "answers", "refused"),
    [
        ("GET /things/{id}", operation(), True),
        (
            "GET /things/{id}",
            {"responses": {"200": {"content": {"application/json": {"schema": {"type": "array"}}}}}},
            False,
        ),
        ("DELETE /things/{id}", operation(204, 404), True),
        ("DELETE /things/{id}", operation(204), False),
        ("DELETE /things/{id}/labels/{label}", operation(204, 404), False),
        ("PATCH /things/{id}/labels/{label}", operation(200, 404), True),
    ],
)
def test_an_unknown_key_must_be_refused_only_where_that_is_promised(request_line, answers, refused):
    method, path = request_line.split()
    sent = request_line.replace("{id}", "${made.id}").replace("{label}", "${made.name}")
    (case,) = derive({path: {method.lower(): answers}}, sent, needs=["found"]).values()
    assert (case.expected_status, case.needs) == ("4XX" if refused else ["2XX", "4XX"], [])


def test_a_put_to_an_unknown_key_removes_what_it_may_make():
    paths = {"/things/{id}": keyed(TEXT | {"format": "uuid"}, put=operation(200, 201, 404), delete=operation(204))}
    case = derive(paths, "PUT /things/${made.id}")["unknown_id"]
    assert (case.let, case.expected_status) == ({"unknown": "${uuid}"}, ["2XX", "4XX"])
    assert case.path == case.cleanup.path == "/things/${this.unknown}"


@pytest.mark.parametrize(
    ("request_line", "body"),
    [
        ("PATCH /things/1", {"ids": [1]}),
        ("PATCH /things/${found.id}", {"ids": [1]}),
        ("DELETE /things", {"ids": [1]}),
        ("DELETE /things", {"ids": ["${made.id}"], "limit": 1}),
        ("POST /things/bulk_delete", {"ids": ["${made.id}"], "limit": 1}),
        ("POST /things/notify", {"ids": ["${made.id}"]}),
    ],
)
def test_no_write_is_aimed_at_a_guess_or_loses_what_bounds_it(request_line, body):
    write = operation(200, 404, body={"ids": {"type": "array"}, "limit": NUMBER}, required=["ids"])
    paths = {"/things/{id}": keyed(patch=write), "/things": {"delete": write}}
    paths |= {"/things/bulk_delete": {"post": write}, "/things/notify": {"post": write}}
    cases = derive(paths, request_line, body=body).values()
    assert [case.id for case in cases if case.body.get("ids") != body["ids"] or "notify" not in case.path] == []


@pytest.mark.parametrize(("path", "is_a_write"), [("/lists", True), ("/things/list", False)])
def test_a_post_to_a_collection_of_lists_is_no_search(path, is_a_write):
    paths = {path: {"post": operation(body={"owner_id": NUMBER, "parent": NUMBER | {"minimum": 1}})}}
    cases = derive(paths, f"POST {path}", body={})
    assert ("min_parent" in cases) is not is_a_write


def test_an_update_does_not_rename_a_thing_away_from_its_cleanup():
    body = {"name": TEXT | {"maxLength": 40}, "note": TEXT | {"maxLength": 40}}
    cases = derive(
        {"/things/{name}": keyed(TEXT, "name", patch=operation(body=body))}, "PATCH /things/${made.name}", body={}
    )
    assert "max_note" in cases
    assert [case.id for case in cases.values() if "name" in case.body] == []


def test_whatever_a_lax_server_accepts_is_removed_again():
    things = set()

    def create(seen):
        things.add(name := str(seen.json.get("name") or "untitled"))
        return Reply(201, {"name": name})

    def delete(seen):
        things.discard(unquote(seen.target.rpartition("/")[2]))
        return Reply(204)

    body = {"name": TEXT | {"maxLength": 30}, "size": NUMBER}
    paths = {"/things": {"post": operation(201, body=body, required=["name"], shows=body), "get": operation()}}
    file = build_cases(
        spec_of(paths | {"/things/{name}": keyed(TEXT, "name", delete=operation(204))}), Settings(), ["all"]
    )
    with serve(
        {"POST /things": create, "DELETE /things/*": delete, "GET /things": lambda _: [{"name": it} for it in things]}
    ) as server:
        report = run([suite_of(file)], Settings(base_url=server.url))
    names = [seen.json.get("name") for seen in server.seen if seen.method == "POST"]
    assert {30, 31} <= {len(name) for name in names if isinstance(name, str)}
    assert (report.count("failed"), things) == (5, set())


@pytest.mark.parametrize(("listing", "proof"), [({"get": operation()}, "absence"), ({}, "key")])
def test_a_creation_that_lost_its_marker_needs_another_proof(listing, proof):
    body = {"name": TEXT | {"maxLength": 99}, "size": NUMBER}
    paths = {"/things": {"post": operation(201, body=body, required=["name"], shows=body | {"id": NUMBER}), **listing}}
    file = build_cases(spec_of(paths | {"/things/{id}": keyed(delete=operation(204))}), Settings(), ["negative"])
    proofs = {case.id.partition("__")[2]: case.full_proof.by for case in file.cases if case.method == "POST"}
    assert (proofs["missing_name"], proofs["wrong_type_size"]) == (proof, "marker")


@pytest.mark.parametrize(
    ("security", "auths"), [([{"key": []}], [False, "invalid"]), ([{"key": []}, {}], []), ([], [])]
)
def test_auth_cases_are_for_operations_that_need_credentials(security, auths):
    schemes = {"components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}}
    cases = derive({"/me": {"get": operation(security=security)}}, "GET /me", schemes)
    assert [(case.auth, case.expected_status) for case in cases.values()] == [(auth, [401, 403]) for auth in auths]


def test_reading_back_compares_only_what_must_come_back_the_same():
    fields = {
        "title": TEXT,
        "password": TEXT,
        "starts": TEXT | {"format": "date-time"},
        "url": TEXT,
        "etag": TEXT,
        "done": {"type": "boolean"},
    }
    paths = {"/things/{id}": keyed(put=operation(body=fields | {"hidden": TEXT}), get=operation(shows=fields))}
    body = {"title": "a", "password": "b", "starts": "${now}", "url": "HTTP://a", "done": False, "hidden": "c"}
    body |= {"etag": "v1"}
    case = derive(paths, "PUT /things/${made.id}", body=body)["read_back"]
    assert case.body == body | {"title": "ftitl${unique}", "done": True}
    assert case.then[0].to_json()["assertions"] == [
        {"jsonpath": "$.title", "equivalent": "ftitl${unique}"},
        {"jsonpath": "$.done", "equivalent": True},
    ]


def test_an_update_writes_another_choice_than_the_thing_has():
    fields = {"colour": {"enum": ["red", "blue"]}}
    paths = {"/things/{id}": keyed(put=operation(body=fields), get=operation(shows=fields))}
    case = derive(paths, "PUT /things/${made.id}", body={"colour": "red"})["read_back"]
    assert case.then[0].to_json()["assertions"] == [{"jsonpath": "$.colour", "equivalent": "blue"}]


@pytest.mark.parametrize(
    ("status", "shows", "checked"), [(204, {}, True), (202, {}, False), (204, {"deleted_at": TEXT}, False)]
)
def test_gone_is_not_expected_of_a_deferred_or_soft_delete(status, shows, checked):
    paths = {"/things/{id}": keyed(delete=operation(status), get=operation(shows=shows))}
    assert ("gone" in derive(paths, "DELETE /things/${made.id}")) is checked


def test_a_case_whose_stated_operation_is_gone_is_placed_by_its_path():
    paths = {"/things/{key}": keyed(name="key", get=operation(query={"page": NUMBER}))}
    assert "page_overflow" in derive(paths, "GET /things/${made.id}", operation="GET /things/{id}")


def test_a_skipped_case_gives_nothing():
    assert derive({"/things": {"get": operation(query={"page": NUMBER})}}, "GET /things", skip="not yet") == {}


@pytest.mark.parametrize(("status", "is_gone"), [(["active", "deleted"], False), (["active", "paused"], True)])
def test_a_thing_whose_status_can_be_deleted_need_not_be_gone(status, is_gone):
    paths = {"/things/{id}": keyed(get=operation(shows={"status": {"enum": status}}), delete=operation(204))}
    paths["/things"] = {"post": operation(201, body={"name": TEXT}, required=["name"])}
    ids = [case.id for case in build_cases(spec_of(paths), Settings(), ["lifecycle"]).cases]
    assert ("delete_things_id__gone" in ids) == is_gone


def test_what_is_made_under_an_unknown_parent_is_cleaned_up_there():
    paths = {"/things/{name}/parts": keyed(TEXT, "name", post=operation(201))}
    undo = {"capture": {"id": "$.id"}, "cleanup": {"method": "DELETE", "path": "/things/${made.name}/parts/${this.id}"}}
    spec = {
        "/things": {"post": operation(201), "get": operation()},
        "/things/{name}": keyed(TEXT, "name", get=operation()),
    }
    cases = derive(spec | paths, "POST /things/${made.name}/parts", **undo)
    assert cases["unknown_name"].cleanup.path == "/things/missing${unique}/parts/${this.id}"


@pytest.mark.parametrize(
    ("put", "reply", "expected"),
    [(True, False, ["2XX", "4XX"]), (False, True, ["2XX", "4XX"]), (False, False, "4XX")],
)
def test_a_patch_with_the_schema_of_the_whole_thing_may_leave_out_what_that_requires(put, reply, expected):
    whole = operation(body={"size": NUMBER | {"minimum": 1}}, required=["size"])
    patch = whole | ({"responses": {"200": whole["requestBody"]}} if reply else {})
    paths = {"/things": {"post": operation(201, shows={"id": NUMBER})}}
    paths["/things/{id}"] = keyed(patch=patch, **({"put": whole} if put else {}))
    cases = derive(paths, "PATCH /things/${made.id}", body={"size": 1})
    assert (cases["missing_size"].expected_status, cases["null_size"].expected_status) == (expected, "4XX")


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (NUMBER, 1, ["2XX", "4XX"]),
        ({"type": "boolean"}, True, ["2XX", "4XX"]),
        (NUMBER | {"minimum": 1}, 1, "4XX"),
        (TEXT, "a", "4XX"),
        ({"type": "object"}, {}, "4XX"),
    ],
)
def test_a_null_may_be_read_as_a_zero_value_that_the_spec_allows(schema, value, expected):
    paths = {"/render": {"post": operation(body={"delta": schema}, required=["delta"])}}
    assert derive(paths, "POST /render", body={"delta": value})["null_delta"].expected_status == expected


@pytest.mark.parametrize(("path", "is_public"), [("/token", True), ("/passwords/search", False)])
def test_a_login_is_public_whatever_the_spec_says(path, is_public):
    body = {"user": "ann", "password": "sesame"}
    post = operation(body=dict.fromkeys(body, TEXT), required=body)
    secured = {
        "security": [{"key": []}],
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "basic"}}},
    }
    cases = derive({path: {"post": post}}, f"POST {path}", secured, body=body)
    assert ("missing_password" in cases, "no_credentials" in cases) == (True, not is_public)
