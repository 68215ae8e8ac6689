import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from pydantic import ValidationError

from pytest_lingtest.artifacts import catalog
from pytest_lingtest.cases.format import CaseFile

CASES = Draft202012Validator(catalog.json_schema("cases"))


@pytest.mark.parametrize("name", catalog.NAMES)
def test_every_schema_is_a_valid_one(name):
    schema = catalog.json_schema(name)
    Draft202012Validator.check_schema(schema)
    assert "schema_version" in schema["properties"]


@pytest.mark.parametrize("name", ["version-1.json", "version-2.json"])
def test_the_schema_accepts_the_sample(name):
    CASES.validate(json.loads((Path(__file__).parent / "samples" / name).read_text("utf-8")))


def case(**keys):
    return {"cases": [{"id": "a", "method": "GET", "path": "/", **keys}]}


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        (case(method="get", expected_status=["200", "4xx", 301]), True),
        (case(**{"x-note": 1}), True),
        ({"resources": {"用户": {"like": "b"}}}, True),
        (case(note=1), False),
        (case(path="users"), False),
        (case(method="GET /"), False),
        (case(expected_status=99), False),
        (case(expected_status="ok"), False),
        (case(expected_status=[]), False),
        (case(body=1, raw="a"), False),
        (case(skip=""), False),
        (case(auth=True), False),
        (case(poll={"timeout_s": 0}), False),
        (case(assertions=[{"jsonpath": "$"}]), False),
        (case(assertions=[{"equals": 1}]), False),
        (case(assertions=[{"max_ms": 1, "equals": 1}]), False),
        (case(assertions=[{"jsonpath": "$", "header": "A", "equals": 1}]), False),
        (case(multipart={"f": {"filename": "a"}}), False),
        (case(cleanup={"method": "DELETE", "path": "/", "body": 1, "form": {}}), False),
        ({"resources": {"a": {"method": "GET"}}}, False),
        ({"resources": {"env": {"like": "b"}}}, False),
        ({"resources": {"a.b": {"like": "b"}}}, False),
        (case(variants=[{"id": "b", "set": {"/body": 1}, "drop": ["/query/a"], "expected_status": 400}]), True),
        (case(variants=[{"set": {"/body": 1}}]), False),
        (case(variants=[{"id": "b", "variants": []}]), False),
        (case(pages={"next": "$.cursor", "into": "/query/cursor", "max": 1000}), True),
        (case(pages={"next": "$.next", "max": 10_001}), False),
        (case(assertions=[{"jsonpath": "$[*]", "sorted": "asc", "distinct": True, "count": 2}]), True),
        (case(assertions=[{"jsonpath": "$[*]", "sorted": "up"}]), False),
        (case(assertions=[{"jsonpath": "$[*]", "distinct": False}]), False),
        (case(assertions=[{"header": "A", "count": 1}]), False),
        ({"resources": {"a": {"like": "b", "each": [{"body": 1}]}}}, True),
        ({"resources": {"a": {"like": "b", "each": []}}}, False),
        ({"resources": {"a": {"like": "b", "count": 1001}}}, False),
        ({"resources": {"a": {"like": "b", "count": 2, "each": [{}]}}}, False),
        ({"schema_version": 2}, True),
        ({"schema_version": 3}, False),
    ],
)
def test_the_schema_and_the_loader_agree(keys, valid):
    document = {"schema_version": 1, **keys}
    try:
        loaded = bool(CaseFile.model_validate(document))
    except ValidationError:
        loaded = False
    assert (loaded, CASES.is_valid(document)) == (valid, valid)
