"""What cannot be checked against the spec is said to be unchecked, and the rest is still checked."""

import json
from functools import reduce
from xml.etree import ElementTree

import pytest

from tests.support.cli import lingtest
from tests.support.engine import checks, play_one, step
from tests.support.project import Project, case
from tests.support.server import Reply
from tests.support.small_specs import content, ref

WHOLE = {"type": "integer"}
USER = {"type": "object", "required": ["id"], "properties": {"id": WHOLE}}
TOO_DEEP = reduce(lambda inner, _: {"nullable": True, "not": inner}, range(100), {})
LOST = "$ref #/components/schemas/Lost points at nothing"


def beside_id(schema):
    return content({"properties": {"id": WHOLE, "x": schema}})


def answering(response, **keys):
    return {"paths": {"/a": {"get": {"responses": {"200": response}, **keys}}}, "components": {"schemas": {"U": USER}}}


def judge(server, reply, spec):
    server.routes = {"*": reply}
    return play_one(server.url, step("GET /a"), spec=spec)


PARTLY_SOUND = {
    "a property": (beside_id(ref("Lost")), LOST),
    "a parent": (content({"allOf": [ref("Lost"), USER | {"additionalProperties": False}]}), LOST),
    "a branch": (beside_id({"oneOf": [ref("Lost"), {"type": "object"}]}), LOST),
    "not": (beside_id({"not": ref("Lost")}), LOST),
    "if": (beside_id({"if": ref("Lost"), "then": WHOLE}), LOST),
    "all properties": (beside_id({"properties": ref("Lost"), "additionalProperties": False}), LOST),
    "a header": (content(USER) | {"headers": {"X-A": ref("Lost")}}, LOST),
    "a pattern": (beside_id({"patternProperties": {"(open": WHOLE}}), "the pattern (open does not compile"),
    "a type": (beside_id({"type": ["strnig", "null"]}), "is not a type"),
    "no schema": (beside_id("#/components/schemas/U"), "is not a schema"),
    "no compiling": (beside_id(TOO_DEEP), "cannot be compiled in full"),
}


@pytest.mark.parametrize(("response", "cause"), PARTLY_SOUND.values(), ids=PARTLY_SOUND)
def test_the_sound_parts_are_checked_and_the_rest_is_named(server, response, cause):
    right, wrong = (judge(server, {"id": id, "x": {"y": 1}}, answering(response)) for id in (1, "one"))
    assert (right.status, [failure.pointer for failure in wrong.failures]) == ("passed", ["/id"])
    for result in (right, wrong):
        (said,) = result.unchecked
        assert cause in said


@pytest.mark.parametrize(
    "spec", [answering(ref("Lost")), answering(content(ref("Lost"))), {"paths": {"/a": {"get": ref("Lost")}}}]
)
def test_a_description_that_is_lost_altogether_is_named(server, spec):
    result = judge(server, {}, spec)
    assert (result.status, result.unchecked) == ("passed", [LOST])


def test_a_flaw_that_the_body_does_not_meet_is_not_mentioned(server):
    assert judge(server, {"id": 1}, answering(beside_id(ref("Lost")))).unchecked == []


def test_a_flaw_is_named_past_the_definitions_that_are_compiled_together(server):
    wide = {f"S{number}": {"properties": {"x": ref("Lost")}} for number in range(200)}
    spec = answering(content({"properties": {name: ref(name) for name in wide}})) | {"components": {"schemas": wide}}
    assert judge(server, {"S199": {"x": 1}}, spec).unchecked == [LOST]


def test_a_flaw_elsewhere_in_the_operation_costs_no_check(server):
    assert checks(judge(server, {}, answering(content(USER), parameters=[ref("Lost")]))) == ["body"]
    assert checks(judge(server, Reply(202), answering(content(ref("Lost"))))) == ["undocumented_status"]


@pytest.mark.parametrize(
    ("documented", "schema", "label", "body", "broken", "is_unchecked"),
    [
        ("application/json", USER, "text/plain", "{}", ["content_type", "body"], False),
        ("application/json", USER, None, '{"id": 1}', ["content_type"], False),
        ("application/json", USER, "text/html", "<p>", ["content_type"], True),
        ("*/*", USER, "text/plain", "{}", ["body"], False),
        ("*/*", USER, "text/html", "<p>", ["content_type"], False),
        ("*/*", USER, "text/csv", "id", [], True),
        ("*/*", USER, None, "", ["body"], False),
        ("application/xml", USER, "application/xml", "<user/>", ["body"], False),
        ("application/xml", USER, "application/xml", '<!DOCTYPE a [<!ENTITY b "1">]><a/>', [], True),
        ("text/event-stream", USER, "text/event-stream", ": wait\n\n", [], True),
        ("application/x-ndjson", {"type": "array"}, "application/x-ndjson", "{}", [], False),
        ("text/plain", {"type": ["string", "null"]}, "text/plain", "{}", [], False),
        ("image/png", {"type": "string", "format": "binary"}, "image/png", "PNG", [], False),
    ],
)
def test_a_body_under_another_label(server, documented, schema, label, body, broken, is_unchecked):
    reply = Reply(200, body, {"Content-Type": label} if label else {})
    result = judge(server, reply, answering(content(schema, documented)))
    assert (checks(result), bool(result.unchecked)) == (broken, is_unchecked)


def test_each_cause_is_said_once_by_every_face(pytester, monkeypatch, server):
    project = Project(pytester, monkeypatch)
    project.write("openapi.json", {"openapi": "3.1.0", **answering(content(ref("Lost")))})
    project.cases([case("a", "/a"), case("b", "/a"), case("off", "/a", contract=False)], spec="../openapi.json")
    project.write("lingtest.toml", f'base_url = "{server.url}"')
    line = f"{LOST} (2 cases: a, b)"

    done = lingtest("run", "cases", "-o", "r.json", "--junit", "r.xml", "--html", "r.html")
    assert (done.code, done.text.count(LOST), line in done.out) == (0, 1, True)
    assert f"<li>{line}</li>" in (project.path / "r.html").read_text()
    marked = ElementTree.parse("r.xml").findall(".//property[@name='unchecked']")
    assert [each.get("value") for each in marked] == [LOST] * 2
    assert line in lingtest("report", "r.json", "--format", "markdown").out
    summary = json.loads(lingtest("report", "r.json", "--format", "json").out)
    assert summary["unchecked"] == [{"cause": LOST, "cases": ["cases/api.json::a", "cases/api.json::b"]}]
    for flags in ([], ["-p", "xdist", "-n", "1"]):
        result = project.pytest(*flags)
        assert (result.ret, result.stdout.str().count(line)) == (0, 1)
