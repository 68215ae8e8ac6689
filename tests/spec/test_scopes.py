"""`$id`, `$anchor` and `$dynamicRef`: in the spec, in further files, and in a bundle of them."""

import json

import pytest

from pytest_lingtest.spec.load import parse_spec
from tests.support.judges import Judges, judges_of
from tests.support.server import Reply
from tests.support.small_specs import content, having, ref

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
SITE = "https://schemas.example"
PAGE = having(x={"$dynamicRef": "#item"}) | {"$defs": {"item": {"$dynamicAnchor": "item"}}}


def binding(schema):
    return {"$defs": {"item": {"$dynamicAnchor": "item", **schema}}}


def anchored(schema):
    return having(x={"$ref": "#it"}) | {"$defs": {"it": TEXT, "other": {"$anchor": "it", **schema}}}


# The schema of the response, the components and the files. In each, `x` must be an integer.
SCOPES = {
    "relative to $id": (
        ref("B"),
        {
            "Old": {"$id": f"{SITE}/v1/n", **TEXT},
            "New": {"$id": f"{SITE}/v2/n", **WHOLE},
            "B": {"$id": f"{SITE}/v2/b", **having(x={"$ref": "n"})},
        },
        {},
    ),
    "through a bare reference": (
        ref("B"),
        {
            "Old": {"$id": f"{SITE}/v1/n", **TEXT},
            "New": {"$id": f"{SITE}/v2/n", **WHOLE},
            "B": {"$id": f"{SITE}/v2/b", **having(x={"$ref": "#/$defs/n"}), "$defs": {"n": {"$ref": "n"}}},
        },
        {},
    ),
    "the spec by # below an $id": ({"$id": "urn:a", **having(x=ref("N"))}, {"N": WHOLE}, {}),
    "one anchor in two schemas": (ref("B"), {"A": anchored(TEXT), "B": anchored(WHOLE)}, {}),
    "an anchor in another schema": (having(x={"$ref": "#n"}), {"N": {"$anchor": "n", **WHOLE}}, {}),
    "an anchor in a file": (having(x={"$ref": "b.json#it"}), {"A": anchored(TEXT)}, {"b.json": anchored(WHOLE)}),
    "an $id in an example": (
        having(x={"$ref": "urn:n"}),
        {"A": {"example": {"$id": "urn:n", **TEXT}}, "N": {"$id": "urn:n", **WHOLE}},
        {},
    ),
    "the $id of a file that is not read yet": (
        having(x={"$ref": f"{SITE}/n"}),
        {"N": {"$ref": "n.json"}},
        {"n.json": {"$id": f"{SITE}/n", **WHOLE}},
    ),
    "a file beside one with $id": (
        {"$ref": "b.json"},
        {},
        {"b.json": {"$id": f"{SITE}/b", **having(x={"$ref": "n.json"})}, "n.json": WHOLE},
    ),
    "a generic with no $id": (ref("Page") | binding(WHOLE), {"Page": PAGE}, {}),
    "a generic in allOf": (
        ref("B"),
        {"Page": PAGE, "B": {"allOf": [ref("Page")], **binding(ref("N"))}, "N": WHOLE},
        {},
    ),
    "a generic used twice": (
        {"allOf": [having(y=ref("A")), ref("B")]},
        {
            "Page": {"$id": "urn:page", **PAGE},
            "A": {"$id": "urn:a", "$ref": "urn:page", **binding(TEXT)},
            "B": {"$id": "urn:b", "$ref": "urn:page", **binding(WHOLE)},
        },
        {},
    ),
    "the outermost binding": (
        ref("A") | binding(WHOLE),
        {"Page": PAGE, "A": {"$id": "urn:a", **ref("Page"), **binding(TEXT)}},
        {},
    ),
    "a generic in a file": (
        {"$ref": "b.json"},
        {},
        {"page.json": PAGE, "b.json": {"$ref": "page.json", **binding(WHOLE)}},
    ),
    "a dynamic reference to a file": (
        having(x={"$dynamicRef": "page.json#item"}) | binding(WHOLE),
        {},
        {"page.json": PAGE},
    ),
}


@pytest.mark.parametrize(("schema", "components", "files"), SCOPES.values(), ids=SCOPES)
def test_a_reference_finds_its_target(tmp_path, schema, components, files):
    for name, document in files.items():
        (tmp_path / name).write_text(json.dumps(document))
    split = judges_of(content(schema), tmp_path, "3.1.0", **components)
    bundled = Judges(parse_spec(split.spec.bundled(), str(tmp_path / "elsewhere" / "all.json")), tmp_path)
    for judges in (split, bundled):
        assert [judges.faults(Reply(200, {"x": x, "y": {"x": "a"}})) for x in (1, "a")] == [[], ["body: /x type"]]
        assert judges.spec.warnings == []


def test_an_id_with_only_the_same_ending_is_not_taken(tmp_path):
    schema = {"$id": f"{SITE}/v2/b", **having(x={"$ref": "n"})}
    judges = judges_of(content(schema), tmp_path, "3.1.0", Old={"$id": f"{SITE}/v1/n", **TEXT})
    unchecked = []
    assert judges.engine(Reply(200, {"x": 1}), unchecked.append) == []
    assert len(unchecked) == 1


def test_a_schema_that_no_binding_affects_keeps_its_one_definition(tmp_path):
    schema = having(a=ref("Page") | binding(ref("N")), b=ref("N"))
    spec = judges_of(content(schema), tmp_path, "3.1.0", Page=PAGE, N=WHOLE).spec
    names = spec.schemas.standalone(spec.operations[0].responses["200"].media[0].schema, "response")["$defs"]
    assert [name for name in names if name.startswith("N")] == ["N"]


@pytest.mark.parametrize(
    "address", ["https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-04/schema#"]
)
def test_a_metaschema_needs_no_download(tmp_path, address):
    judges = judges_of(content({"$ref": address}), tmp_path, "3.1.0")
    assert judges.faults(Reply(200, having("a", a={"minLength": 1}))) == []
    assert judges.faults(Reply(200, having("a", a={"minLength": -1}))) == ["body: /properties/*/minLength minimum"]
