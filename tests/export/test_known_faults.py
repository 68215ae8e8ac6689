"""What `baseline` records of a fault, and that the engine and an export both excuse that fault and no other."""

import json

import pytest

from tests.support.cli import lingtest
from tests.support.server import Reply, serve
from tests.support.small_specs import content, ref

WHOLE, TEXT = {"type": "integer"}, {"type": "string"}
ROW = {"type": "object", "required": ["id"], "properties": {"id": WHOLE | {"minimum": 1}, "name": TEXT}}
CAT = {"required": ["kind", "lives"], "properties": {"kind": {"const": "cat"}, "lives": WHOLE}}
DOG = {"required": ["kind"], "properties": {"kind": {"const": "dog"}, "barks": {"type": "boolean"}}}
PROPERTIES = {
    "rows": {"type": "array", "items": ref("Row")},
    "by_id": {"additionalProperties": ref("Row")},
    "maybe": {"anyOf": [ref("Row"), {"type": "null"}]},
    "pet": {"oneOf": [CAT, DOG]},
    "code": {"anyOf": [TEXT | {"maxLength": 1}, TEXT | {"format": "date"}]},
    "closed": {"properties": {"a": {}}, "additionalProperties": False},
    "pair": {"dependentRequired": {"a": ["b"], "c": ["d"]}, "propertyNames": {"maxLength": 1}},
    "never": False,
    "password": WHOLE,
    "a/b ${c}": WHOLE,
    "lost": {"oneOf": [ref("Lost"), WHOLE]},
}
THING = content({"type": "object", "properties": PROPERTIES})
RESPONSES = {"200": THING | {"headers": {"X-Api-Key": {"schema": WHOLE}}}, "4XX": {}}
SPEC = {
    "openapi": "3.1.0",
    "paths": {"/{n}": {"get": {"responses": RESPONSES}}, "/{n}/next": {"get": {"responses": RESPONSES}}},
    "components": {"schemas": {"Row": ROW}},
}
JSON = {"Content-Type": "application/json"}


def labelled(body, label):
    return Reply(200, json.dumps(body), {"Content-Type": label})


def asserting(**keys):
    return {"assertions": [keys], "contract": False}


# What is recorded; then the answer that was seen, the same fault on other data, another fault, and keys of the case.
FAULTS = [
    (["status 404"], Reply(404), Reply(404, {"id": 2}), Reply(403)),
    (["server_error 500"], Reply(500), Reply(500, "oops"), Reply(502)),
    (["undocumented_status 201"], Reply(201), Reply(201, {}), Reply(202)),
    (["body not_json"], Reply(200, "{", JSON), Reply(200, "<", JSON), []),
    (["body type"], [], [1], {"rows": 1}),
    (["body /rows/*/id type"], {"rows": [{"id": "a"}]}, {"rows": [{"id": 1}, {"id": "b"}]}, {"rows": [{"id": 0}]}),
    (["body /rows/*/id required"], {"rows": [{}]}, {"rows": [{}] * 1500}, {"rows": [{}] * 1500 + [{"id": 0}]}),
    (["body /by_id/*/id type"], {"by_id": {"ann": {"id": ""}}}, {"by_id": {"7": {"id": ""}}}, {"by_id": {"ann": {}}}),
    (["body /maybe/id type"], {"maybe": {"id": ""}}, {"maybe": {"id": "b"}}, {"maybe": {"id": 1, "name": 1}}),
    (["body /maybe type"], {"maybe": 1}, {"maybe": "b"}, {"maybe": {}}),
    (["body /pet/lives required"], {"pet": {"kind": "cat"}}, {"pet": {"kind": "cat", "a": 1}}, {"pet": {}}),
    (["body /code anyOf"], {"code": "ab"}, {"code": "cd"}, {"code": 1}),
    (["body /closed/b additionalProperties"], {"closed": {"b": 1}}, {"closed": {"b": 2}}, {"closed": {"hash": 1}}),
    (["body /closed/* additionalProperties"], {"closed": {"k1": 1}}, {"closed": {"k2": 1}}, {"closed": {"b": 1}}),
    (["body /pair/b required"], {"pair": {"a": 1}}, {"pair": {"a": 2}}, {"pair": {"c": 1}}),
    (["body /pair propertyNames"], {"pair": {"ab": 1}}, {"pair": {"cd": 2}}, {"pair": {"c": 1}}),
    (["body /never not"], {"never": 1, "lost": 1}, {"never": 2}, {"rows": 1}),
    (["body /password type"], {"password": "hunter2-canary"}, {"password": "other"}, {"rows": 1}),
    (["body /a~1b ${c} type"], {"a/b ${c}": ""}, {"a/b ${c}": "b"}, {"rows": 1}),
    (["body /maybe type", "body /rows type"], {"rows": 1, "maybe": 1}, {"rows": 2}, {"rows": 1, "never": 1}),
    (["header X-Api-Key invalid"], Reply(200, {}, {"X-Api-Key": "a"}), Reply(200, {}, {"X-Api-Key": "b"}), {}),
    (["content_type text/html"], labelled({}, "text/html"), labelled("<p>", "text/html"), labelled({}, "text/csv")),
    (["content_type text/plain"], labelled({}, "text/plain"), labelled({}, "text/plain"), labelled([], "text/plain")),
    (["capture b"], {"a": 1}, {"a": 2}, {}, {"capture": {"a": "$.a", "b": "$.b"}}),
    (["assertion[0] gt"], {"n": 0}, {"n": -1}, {"n": 0.5}, asserting(jsonpath="$.n", type="integer", gt=1)),
    (
        ["assertion[0] equivalent /a~1b/c"],
        *({"a/b": {"c": c}, "d": d} for c, d in [(0, "1"), (2, 1), (0, 0)]),
        asserting(jsonpath="$", equivalent={"a/b": {"c": 1}, "d": 1}),
    ),
    (["assertion[0] equivalent"], {}, {"n": 1}, {"n": {"a": 2}}, asserting(jsonpath="$.n", equivalent={"a": 1})),
    (["assertion[0] exists"], {}, {"m": 1}, Reply(200, "<"), asserting(jsonpath="$.n", exists=True)),
    (["assertion[0] /id type"], {"id": ""}, {"id": "b"}, {}, asserting(schema=ROW)),
    (["pages items"], {}, {"a": 1}, {"rows": [], "next": 1}, {"pages": {"items": "$.rows", "next": "$.next"}}),
]
STAGES = ("seen", "same", "other")


@pytest.fixture(scope="module")
def outcome(tmp_path_factory, run_exported):
    """The recorded file's text, and for each stage the verdicts of the engine and of the export."""
    folder = tmp_path_factory.mktemp("known")
    cases = [{"id": f"c{n}", "method": "GET", "path": f"/{n}", **dict(*row[4:])} for n, row in enumerate(FAULTS)]
    (folder / "spec.json").write_text(json.dumps(SPEC))
    (folder / "cases.json").write_text(json.dumps({"schema_version": 2, "spec": "spec.json", "cases": cases}))
    verdicts = {}
    with pytest.MonkeyPatch.context() as patch, serve() as server:
        patch.chdir(folder)
        for column, stage in enumerate(STAGES, 1):
            server.routes = {f"GET /{n}": row[column] for n, row in enumerate(FAULTS)}
            if stage == "seen":
                lingtest("run", "cases.json", "--base-url", server.url)
                lingtest("baseline", "lingtest-report.json")
                exported = lingtest("export", "cases.json", "-o", "out")
            lingtest("run", "cases.json", "--base-url", server.url)
            results = json.loads((folder / "lingtest-report.json").read_text())["results"]
            plan = [(f"test_cases.py::test_{case['id']}", None) for case in cases]
            found = run_exported(folder / "out", plan, {"LINGTEST_BASE_URL": server.url})
            verdicts[stage] = list(zip([result["status"] for result in results], found, strict=True))
    return (folder / "cases.json").read_text(), verdicts, exported


def test_a_fault_is_recorded_without_its_data(outcome):
    text, *_ = outcome
    assert [sorted(case["xfail"]["checks"]) for case in json.loads(text)["cases"]] == [row[0] for row in FAULTS]
    assert "canary" not in text


@pytest.mark.parametrize(("stage", "verdict"), [("seen", "xfailed"), ("same", "xfailed"), ("other", "failed")])
def test_only_that_fault_is_excused(outcome, stage, verdict):
    found = zip(FAULTS, outcome[1][stage], strict=True)
    assert [(row[0], both) for row, both in found if both != (verdict, verdict)] == []


def test_the_export_says_what_it_cannot_check(outcome):
    assert outcome[2].text.count("$ref #/components/schemas/Lost points at nothing") == 1
