import gc
import json
import weakref
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import CaseError
from pytest_lingtest.spec.headers import header_value
from pytest_lingtest.spec.media import best_media
from pytest_lingtest.spec.model import Media
from pytest_lingtest.spec.patterns import usable
from pytest_lingtest.workflows.run import run
from tests.support.server import serve
from tests.support.small_specs import content, having, ref, schema_in_spec, spec_with

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}

COMPONENTS = {
    "Text": TEXT,
    "Named": having("name", name=TEXT),
    "Closed": having(a=WHOLE) | {"additionalProperties": False},
    "NeedsSecret": {"required": ["secret"]},
    "Cat": having(kind=TEXT, lives=WHOLE),
    "Dog": having(kind=TEXT, breed=TEXT),
    "Pet": having("kind", kind=TEXT) | {"oneOf": [ref("Fish"), ref("Bird")], "discriminator": {"propertyName": "kind"}},
    "Fish": {"allOf": [ref("Pet"), having("fins", fins=WHOLE)]},
    "Bird": {"allOf": [ref("Pet"), having("wings", wings=WHOLE)]},
    "Vehicle": having("kind") | {"discriminator": {"propertyName": "kind"}},
    "Car": {"allOf": [ref("Vehicle"), having(doors=WHOLE)]},
    "Boat": {"allOf": [ref("Vehicle"), having(masts=WHOLE)]},
    "Tree": {"allOf": [ref("Closed"), having(child={"allOf": [ref("Tree"), having(b=WHOLE)]})]},
    "Ping": {"allOf": [ref("Pong"), having("ping")]},
    "Pong": {"allOf": [ref("Ping"), having("pong")]},
}
OVERLAPPING = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind", "mapping": {"c": "Cat"}}}

# A schema, values that a response may hold, and values that it may not.
VERDICTS = {
    "x-nullable": (TEXT | {"x-nullable": True}, [None, "a"], [1]),
    "nullable beside $ref": (ref("Text") | {"nullable": True}, [None, "a"], [1]),
    "nullable as an allOf member": ({"allOf": [ref("Named"), {"nullable": True}]}, [None], [{}]),
    "nullable on a union": ({"oneOf": [TEXT, WHOLE], "nullable": True}, [None, 1], [[]]),
    "every branch nullable": ({"oneOf": [TEXT | {"nullable": True}, WHOLE | {"nullable": True}]}, [None], [[]]),
    "not nullable": (TEXT, [""], [None]),
    "tag picks the branch": (
        OVERLAPPING,
        [{"kind": "c", "lives": 9}, {"kind": "Dog", "lives": "?"}, {"kind": "new"}],
        [{"kind": "c", "lives": "?"}, {"kind": "Dog", "breed": 1}],
    ),
    "inherited tag": ({"oneOf": [ref("Car"), ref("Boat")]}, [{"kind": "Car"}], [{"kind": "Boat", "masts": ""}]),
    "closed union": ({"anyOf": [ref("Named")], "additionalProperties": False}, [{"name": ""}], [{"name": "", "x": 1}]),
    "int-or-string": (TEXT | {"format": "int-or-string"}, [80, "http"], [True]),
    "oneOf without a tag is exact": ({"oneOf": [having("a"), having("b")]}, [{"a": 1}], [{}, {"a": 1, "b": 1}]),
    "parent lists its children": (ref("Pet"), [{"kind": "Fish", "fins": 2}], [{"kind": "Fish", "wings": 2}, {}]),
    "child of such a parent": (ref("Bird"), [{"kind": "Bird", "wings": 2}], [{"wings": 2}, {"kind": "Bird"}]),
    "allOf in a loop": (ref("Ping"), [{"ping": 1, "pong": 1}], [{"ping": 1}, {"pong": 1}]),
    "closed member": ({"allOf": [ref("Closed"), having(b=WHOLE)]}, [{"a": 1, "b": 1}], [{"c": 1}, {"b": "x"}, None]),
    "closed wrapper": (
        {"allOf": [ref("Named")], "additionalProperties": False},
        [{"name": ""}],
        [{"name": "", "x": 1}],
    ),
    "closed and recursive": (ref("Tree"), [{"child": {"b": 1, "child": {"a": 1}}}], [{"child": {"child": {"z": 1}}}]),
    "writeOnly required elsewhere": (
        {"allOf": [ref("NeedsSecret"), having("id", secret=TEXT | {"writeOnly": True})]},
        [{"id": 1}],
        [{}],
    ),
    "required: true on a property": ({"properties": {"a": WHOLE | {"required": True}}}, [{}], [{"a": "x"}]),
    "properties named like keywords": (
        having("$ref", **{"$ref": TEXT, "nullable": WHOLE, "required": WHOLE}),
        [{"$ref": "x", "nullable": 1}],
        [None, {"$ref": 1}, {"$ref": "x", "required": "x"}],
    ),
    "file": ({"type": "file"}, ["bytes"], [1]),
    "types as people write them": ({"type": "Int", "minimum": "3"}, [3, 3.0], [2, "3", True]),
    "unquoted enum": (TEXT | {"enum": [1, True]}, ["1", "true"], ["2", 1]),
    "enum meant for the items": ({"type": "array", "items": TEXT, "enum": ["a"]}, [["a"]], [["b"]]),
    "tuple items": ({"items": [TEXT, WHOLE], "additionalItems": False}, [["a", 1]], [[1], ["a", 1, 2]]),
    "dependencies": ({"dependencies": {"a": ["b"]}}, [{"b": 1}], [{"a": 1}]),
    "decimal steps": ({"multipleOf": 0.01}, [19.99, 0.07, 1.1], [0.001]),
    "length in characters": (TEXT | {"maxLength": 1}, ["😀", "\ud83d"], ["ab", "a\ud83d"]),
    "date-time": (
        TEXT | {"format": "date-time"},
        ["2024-02-29T08:15:00.123456789+02:00", "2024-02-29T08:15:00", "2024-02-29 08:15:00+0200"],
        ["yesterday", "2023-02-29T08:15:00Z", "2024-02-29", "2024-02-29T25:00:00Z"],
    ),
    "uuid": (TEXT | {"format": "uuid"}, ["0F8FAD5B-D9CB-469F-A165-70867728950E"], ["42"]),
    "email": (TEXT | {"format": "email"}, ["", "root@localhost"], ["nobody"]),
    "uri": (TEXT | {"format": "uri"}, ["", "/relative", "https://example.com/{id}"], ["not a link"]),
    "unchecked formats": ({"allOf": [{"format": "duration"}, {"format": "ours"}]}, ["5s"], []),
    "int32": (WHOLE | {"format": "int32"}, [2**31 - 1], [2**31]),
    "ECMA digits and end": ({"pattern": r"^\d+$"}, ["12"], ["١٢", "12\n"]),
    "Ruby anchors": ({"pattern": r"\A[a-z]+\z"}, ["abc"], ["Abc"]),
    "Java classes": ({"pattern": r"^[\p{Alnum}\_]+$"}, ["a_1"], ["a-1"]),
    "pattern between slashes": ({"pattern": "/^[a-z]+$/i"}, ["aB"], ["1"]),
    "sloppy class": ({"pattern": r"^[\w-.[]+{x}$"}, ["a-.[{x}"], ["a b{x}"]),
    "look-ahead": ({"pattern": r"^(?!admin)\w+$"}, ["user"], ["admin"]),
    "nested repeats": ({"pattern": "^(a+)+$"}, ["a" * 5000], ["a" * 5000 + "!"]),
    "POSIX classes": ({"pattern": "^[[:alpha:]][[:digit:]_]+$"}, ["a1_"], ["1a", "a]"]),
    "look-ahead on a long text": ({"pattern": "^((?!no).)*$"}, ["a" * 150_000], ["a" * 150_000 + "no"]),
}
NEW_VERDICTS = {
    "keywords beside $ref": (ref("Text") | {"maxLength": 2}, ["ab"], ["abc", 1]),
    "type lists": ({"type": ["string", "null"]}, [None], [1]),
    "const": ({"const": 1}, [1], [True]),
    "unevaluated": ({"allOf": [ref("Named")], "unevaluatedProperties": False}, [{"name": ""}], [{"name": "", "x": 1}]),
    "own $defs": ({"items": {"$ref": "#/$defs/n"}, "$defs": {"n": WHOLE}}, [[1]], [["a"]]),
    "anchor": ({"items": {"$ref": "#n"}, "$defs": {"n": WHOLE | {"$anchor": "n"}}}, [[1]], [["a"]]),
    "$id": ({"items": {"$ref": "urn:n"}, "$defs": {"n": WHOLE | {"$id": "urn:n"}}}, [[1]], [["a"]]),
    "itself by #": ({"$id": "urn:list", "type": "array", "items": {"$ref": "#"}}, [[[]]], [[[1]]]),
}


@pytest.mark.parametrize("name", [*VERDICTS, *NEW_VERDICTS])
def test_verdicts(name):
    written, right, wrong = (VERDICTS | NEW_VERDICTS)[name]
    spec, schema = schema_in_spec(written, "3.1.0" if name in NEW_VERDICTS else "3.0.3", **COMPONENTS)
    assert [found for value in right for found in spec.schemas.mismatches(schema, value, "response")] == []
    assert [value for value in wrong if not spec.schemas.mismatches(schema, value, "response")] == []
    assert spec.warnings == []


@pytest.mark.parametrize("name", ["tag picks the branch", "parent lists its children", "closed and recursive"])
def test_a_standalone_schema_gives_another_validator_the_same_verdicts(name):
    written, right, wrong = VERDICTS[name]
    spec, schema = schema_in_spec(written, **COMPONENTS)
    other = jsonschema.Draft202012Validator(spec.schemas.standalone(schema, "response"))
    assert [other.is_valid(value) for value in right + wrong] == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize(
    ("written", "value", "pointer", "message"),
    [
        (having(**{"a/b": WHOLE}), {"a/b": "1"}, "/a~1b", 'expected integer, got string "1"'),
        ({"items": having("id")}, [{"id": 1}, {}], "/1/id", 'required property "id" is missing'),
        ({"type": "array"}, {"a": 1}, "", 'expected array, got an object with "a"'),
        (ref("Closed"), {"z": 1}, "/z", 'property "z" is not in the spec, which allows no others'),
        (TEXT | {"enum": ["a", "b"]}, 1, "", "expected string, got integer 1"),
        ({"enum": [*range(20)]}, 99, "", "expected one of 0, 1, 2, 3, 4, 5, 6, 7 and 12 more, got 99"),
        (WHOLE, "x" * 5000, "", "expected integer, got a text of 5000 characters"),
        ({"minItems": 2}, [1], "", "expected at least 2 items, got 1"),
        ({"anyOf": [TEXT, WHOLE], "nullable": True}, [], "", "expected integer or string or null, got []"),
        ({"anyOf": [{"enum": ["a"]}, {"enum": ["b"]}]}, "c", "", 'expected "a" or "b", got "c"'),
        ({"allOf": [ref("Named")], "nullable": True}, {"name": 1}, "/name", "expected string, got integer 1"),
        (
            {"oneOf": [having(kind={"enum": ["a"]}), having(kind={"enum": ["b"]}, size=WHOLE)]},
            {"kind": "b", "size": None},
            "/size",
            "expected integer, got null",
        ),
        (
            {"oneOf": [WHOLE, {"type": "number"}]},
            1,
            "",
            "expected a match with exactly one oneOf branch, got a match with 2",
        ),
    ],
)
def test_a_mismatch_is_one_short_line(written, value, pointer, message):
    spec, schema = schema_in_spec(written, **COMPONENTS)
    (found,) = spec.schemas.mismatches(schema, value, "response")
    assert (found.pointer, found.message) == (pointer, message)


@pytest.mark.parametrize("name", ["closed member", "closed and recursive", "parent lists its children"])
def test_requests_get_the_same_verdicts_from_definitions_compiled_one_by_one(name):
    written, right, wrong = VERDICTS[name]
    spec, schema = schema_in_spec(ref("It"), It=written, **COMPONENTS)
    verdicts = [spec.schemas.is_valid(schema, value, "request") for value in right + wrong]
    assert verdicts == [True] * len(right) + [False] * len(wrong)


def test_a_pattern_that_does_not_compile_is_passed_over_with_a_warning():
    spec, schema = schema_in_spec(TEXT | {"pattern": "(open"})
    assert spec.schemas.is_valid(schema, "x", "response")
    assert not spec.schemas.is_valid(schema, 1, "response")
    assert spec.warnings == ["the pattern (open does not compile, so it is not checked"]


def test_groups_nested_too_deeply_for_the_generator_make_a_pattern_unusable():
    assert usable("(" * 300 + "a" + ")" * 300) is None


ENDLESS, LONG = {"pattern": r"^(a|aa)+\1(?=b)$"}, "a" * 200


@pytest.mark.parametrize(
    "written",
    [
        ENDLESS,
        {"not": ENDLESS},
        {"anyOf": [WHOLE, ENDLESS]},
        {"oneOf": [TEXT, ENDLESS]},
        {"if": ENDLESS, "else": WHOLE},
    ],
)
def test_a_response_that_a_pattern_gives_up_on_is_neither_right_nor_wrong(written):
    spec, schema = schema_in_spec(having(name=written))
    with pytest.raises(CaseError, match="too many steps"):
        spec.schemas.mismatches(schema, {"name": LONG}, "response")
    assert spec.schemas.mismatches(schema, {"name": LONG}, "request") == []


def test_a_pattern_that_gives_up_hides_no_fault_beside_it():
    spec, schema = schema_in_spec(having(name=ENDLESS, size=WHOLE))
    (found,) = spec.schemas.mismatches(schema, {"name": LONG, "size": ""}, "response")
    assert found.pointer == "/size"


def test_a_case_whose_pattern_gives_up_is_an_error(tmp_path):
    paths = {"/a": {"get": {"responses": {"200": content(having(name=ENDLESS))}}}}
    (tmp_path / "spec.json").write_text(json.dumps({"openapi": "3.0.3", "paths": paths}))
    cases = [{"id": "a", "method": "GET", "path": "/a", "expected_status": 200}]
    (tmp_path / "cases.json").write_text(json.dumps({"schema_version": 1, "spec": "spec.json", "cases": cases}))
    with serve({"GET /a": {"name": LONG}}) as server:
        (result,) = run(load_suites([tmp_path / "cases.json"]), Settings(base_url=server.url)).results
    assert (result.status, result.failures) == ("error", [])
    assert "at /name. Simplify the pattern" in result.error


def test_an_unknown_type_is_passed_over_with_a_warning():
    spec, schema = schema_in_spec({"type": "strnig", "minLength": 2})
    assert [spec.schemas.is_valid(schema, value, "response") for value in (1, "ab", "a")] == [True, True, False]
    assert spec.warnings == ['POST /things: "strnig" is not a type, so any type is allowed there']


def test_a_fault_is_found_past_the_definitions_that_are_compiled_together():
    wide = {f"S{number}": having(value=WHOLE) for number in range(400)}
    spec, schema = schema_in_spec(having(**{name: ref(name) for name in wide}), **wide)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda name: spec.schemas.mismatches(schema, {name: {"value": ""}}, "response"), wide)
    assert [mismatch.pointer for (mismatch,) in found] == [f"/{name}/value" for name in wide]

    schemas = weakref.ref(spec.schemas)
    spec = None
    gc.collect()
    assert schemas() is None


def test_a_value_nested_to_the_limit_is_judged():
    spec, schema = schema_in_spec(ref("List"), List={"type": "array", "items": ref("List")})
    right, wrong = [], [1]
    for _ in range(250):
        right, wrong = [right], [wrong]
    assert spec.schemas.mismatches(schema, right, "response") == []
    assert spec.schemas.mismatches(schema, wrong, "response")[0].pointer == "/0" * 251


@pytest.mark.parametrize(
    ("header", "text", "value"),
    [
        ({"schema": WHOLE}, " 42", 42),
        ({"schema": WHOLE}, "many", "many"),
        ({"schema": TEXT}, "42", "42"),
        ({"schema": {"type": "boolean"}}, "True", True),
        ({"schema": {"enum": [1, 2]}}, "2", 2),
        ({"schema": {"type": "array", "items": WHOLE}}, "1, 2", [1, 2]),
        ({"schema": having(a=WHOLE), "explode": True}, "a=1,b=2", {"a": 1, "b": "2"}),
        ({"content": {"application/json": {"schema": having()}}}, '{"a": 1}', {"a": 1}),
        ({"schema": TEXT | {"format": "date-time"}}, "Tue, 15 Jan 2030 12:00:00 GMT", "2030-01-15T12:00:00+00:00"),
    ],
)
def test_a_header_is_read_as_its_type(header, text, value):
    spec = spec_with({"responses": {"200": {"headers": {"X-It": header}}}})
    assert header_value(text, spec.operations[0].responses["200"].headers[0], spec.schemas) == value


@pytest.mark.parametrize(
    ("actual", "documented"),
    [
        ("Application/JSON; charset=UTF-8", "application/json"),
        ("application/json; version=2", "application/json;version=2"),
        ("application/problem+json", "application/*+json"),
        ("text/csv", "text/*"),
        ("image/png", "*/*"),
    ],
)
def test_the_most_specific_media_type_wins(actual, documented):
    names = ("*/*", "text/*", "application/*+json", "application/json;version=2", "application/json")
    assert best_media([Media(name) for name in names], actual).media_type == documented
