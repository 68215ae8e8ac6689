import re
from fractions import Fraction

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_lingtest.request.values import Unfillable, Values
from pytest_lingtest.spec import patterns
from tests.support.small_specs import ref, schema_in_spec

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def having(*required, **properties):
    return {"type": "object", "required": list(required), "properties": properties}


COMPONENTS = {
    "Endless": having("next", next=ref("Endless")),
    "Chain": having("next", next=ref("Chain") | {"nullable": True}),
    "Sum": {"oneOf": [having("left", left=ref("Sum")), WHOLE]},
    "Pet": having("kind", kind=TEXT) | {"discriminator": {"propertyName": "kind", "mapping": {"dog": "Dog"}}},
    "Dog": {"allOf": [ref("Pet"), having("breed", breed=TEXT)]},
    "Cat": {"allOf": [ref("Pet")]},
    **{f"Wide{n}": having("a", "b", a=ref(f"Wide{n + 1}"), b=ref(f"Wide{n + 1}")) for n in range(20)},
    "Wide20": TEXT,
}


def value_for(written, name="", **options):
    spec, schema = schema_in_spec(written, "3.1.0", **COMPONENTS)
    return Values(spec.schemas).value(schema, name, **options)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (WHOLE | {"example": 0, "default": 2, "enum": [3, 2, 0]}, 0),
        (WHOLE | {"example": 9, "default": 2, "enum": [3, 2]}, 2),
        (WHOLE | {"example": "a", "default": None, "enum": [None, 3]}, 3),
        (TEXT | {"example": 12345}, "12345"),
        (having("a", a=WHOLE, b=WHOLE | {"example": 2}, c=WHOLE | {"default": 3}), {"a": 1, "b": 2}),
        (having(a=WHOLE | {"example": "no"}), {}),
        (having("a", a={"type": ["string", "null"], "example": None}), {"a": None}),
        (having(a=WHOLE | {"required": True}), {"a": 1}),
        (having(id=WHOLE | {"readOnly": True}) | {"example": {"id": 1, "a": 2}}, {"a": 2}),
        (having() | {"example": '{"pasted": true}'}, {"pasted": True}),
        (having() | {"example": {"$ref": "#/components/schemas/Cat/allOf/0/x-none"}}, {}),
        (having() | {"example": {"$ref": "#/components/schemas/Wide20"}}, TEXT),
        (having(**{"$ref": TEXT}) | {"example": {"$ref": "#/data"}}, {"$ref": "#/data"}),
        ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, 0.5),
        ({"type": "number", "minimum": 1.005, "multipleOf": 0.01}, 1.01),
        (WHOLE | {"maximum": -10, "allOf": [{"multipleOf": 4}, {"multipleOf": 6}]}, -12),
        (WHOLE | {"not": {"enum": [1, 2]}}, 3),
        ({"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 2, "uniqueItems": True}, ["a", "b"]),
        ({"type": "array", "items": having("n", n=WHOLE), "minItems": 2, "uniqueItems": True}, [{"n": 1}, {"n": 2}]),
        ({"type": "array", "prefixItems": [WHOLE, TEXT], "items": False}, [1, "example"]),
        ({"type": "array", "items": WHOLE, "contains": {"minimum": 5}}, [5]),
        ({"type": "array", "items": WHOLE, "contains": {"minimum": 5}, "minContains": 2, "uniqueItems": True}, [5, 6]),
        (
            {"items": {"type": ["integer", "string"]}, "contains": WHOLE, "maxContains": 1, "minItems": 3},
            [1, "example", "example"],
        ),
        ({"type": "object", "additionalProperties": WHOLE, "minProperties": 1}, {"example": 1}),
        (having("a", a=WHOLE, b=WHOLE) | {"dependentRequired": {"a": ["b"]}}, {"a": 1, "b": 1}),
        (having("a", a=WHOLE) | {"if": having("a"), "then": having("b", b=WHOLE)}, {"a": 1, "b": 1}),
        (having(a={"example": 1}, b={"example": 2}) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, {"a": 1}),
        ({"oneOf": [WHOLE, {"type": "number", "maximum": 5}]}, 6),
        ({"anyOf": [{"type": "null"}, WHOLE]}, 1),
        (ref("Chain"), {"next": None}),
        (ref("Sum"), 1),
        (ref("Dog"), {"kind": "dog", "breed": "example"}),
        ({"oneOf": [ref("Cat"), ref("Dog")]}, {"kind": "Cat"}),
        (TEXT | {"x-extensible-enum": ["open"]}, "open"),
        (ref("Cat"), {"kind": "Cat"}),
        (ref("Pet"), {"kind": "dog", "breed": "example"}),
    ],
)
def test_values(schema, value):
    assert repr(value_for(schema)) == repr(value)


@pytest.mark.parametrize(
    ("name", "schema", "value"),
    [
        ("contactEmail", TEXT, "user@example.com"),
        ("avatar_url", TEXT, "https://example.com"),
        ("colour", TEXT, "#336699"),
        ("color", TEXT | {"pattern": "^[0-9a-f]{6}$"}, "336699"),
        ("birth_date", TEXT, "2020-01-15"),
        ("due", TEXT | {"format": "date-time"}, "2030-01-15T12:00:00Z"),
        ("email", TEXT | {"format": "ipv4"}, "192.0.2.1"),
        ("to", TEXT | {"format": "email", "minLength": 18}, "xxuser@example.com"),
        ("update", TEXT, "example"),
        ("X-Page-Size", WHOLE, 10),
        ("force", {"type": "boolean"}, False),
        ("isActive", {"type": "boolean"}, True),
    ],
)
def test_a_name_suggests_a_value_where_the_schema_is_silent(name, schema, value):
    assert value_for(schema, name) == value


def test_lean_keeps_only_what_is_required():
    schema = having("a", a=WHOLE, b=WHOLE | {"example": 2})
    assert value_for(schema, lean=True) == {"a": 1}
    assert value_for(schema | {"example": {"a": 5, "b": 6}}, lean=True) == {"a": 5}


@pytest.mark.parametrize(
    ("pattern", "least", "most"),
    [
        (r"^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[#%])[\w#%]{12,}$", 0, 20),
        (r"^arn:aws(-\w+)*:s3:[a-z0-9-]*:\d{12}:.+$", 40, 2048),
        (r"^(?:[0-9a-f]{2}:){5}[0-9a-f]{2}$", 0, 99),
        (r"^([A-C])-\1-(?<n>\d)\k<n>$", 0, 99),
        (r"^[\u4e00-\u9fa5]{2,4}\p{Greek}$", 0, 99),
        (r"^(ab|c)+$", 7, 7),
        (r"^$|^[^a-z\s]{3}$", 1, 9),
        (r"\d{3}", 10, 10),
        (r"^(x+x+)+y$", 50, 60),
    ],
)
def test_text_is_built_from_a_pattern_within_its_lengths(pattern, least, most):
    text = value_for(TEXT | {"pattern": pattern, "minLength": least, "maxLength": most})
    assert patterns.usable(pattern)
    assert patterns.matches(pattern, text)
    assert least <= len(text) <= most


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        (ref("Endless"), '"next" must contain itself without end'),
        (
            having("a", a=having("b", b=WHOLE | {"minimum": 2, "maximum": 1})),
            '"a.b" has no value that we can find for type integer, minimum 2, maximum 1',
        ),
        ({"allOf": [TEXT, WHOLE]}, "it has a schema that allows no value"),
        ({"oneOf": [having(a=TEXT), having(b=TEXT)]}, "it must fit exactly one oneOf branch"),
        (TEXT | {"pattern": "^(a{99}){99}$", "maxLength": 9}, "has no value that we can find"),
        (TEXT | {"minLength": 10**12}, "has no value that we can find"),
        ({"type": "array", "minItems": 10**12}, "too large"),
        (ref("Wide0"), "too large"),
    ],
)
def test_what_cannot_be_filled_says_why(schema, reason):
    with pytest.raises(Unfillable, match=re.escape(reason)):
        value_for(schema)


@st.composite
def numbers(draw):
    step = draw(st.sampled_from([1, 3, 0.5, 0.25]))
    inside = Fraction(step) * draw(st.integers(-1000, 1000))
    below, above = (float(inside + sign * Fraction(draw(st.integers(1, 40)), 8)) for sign in (-1, 1))
    limits = {
        "minimum": below,
        "exclusiveMinimum": below,
        "maximum": above,
        "exclusiveMaximum": above,
        "multipleOf": step,
    }
    chosen = draw(st.lists(st.sampled_from(list(limits)), unique=True))
    return {"type": "number" if step < 1 else "integer"} | {key: limits[key] for key in chosen}


@st.composite
def texts(draw):
    atoms = st.sampled_from([r"[a-f]", r"\d", r"[^a-z]", "x", r"\.", r"(A|B)", r"\w"])
    pieces = draw(st.lists(st.tuples(atoms, st.sampled_from(["", "+", "*", "?", "{1,3}"])), min_size=1, max_size=4))
    pattern = "^" + "".join(atom + times for atom, times in pieces) + "$"
    return TEXT | {"pattern": pattern, "minLength": len(pieces), "maxLength": len(pieces) + draw(st.integers(0, 5))}


def containers(inner):
    properties = st.dictionaries(st.sampled_from(["id", "email", "url", "size", "名"]), inner, max_size=4)
    return st.one_of(
        properties.map(lambda members: having(*list(members)[1:], **members) | {"additionalProperties": False}),
        st.builds(lambda items, least: {"type": "array", "items": items, "minItems": least}, inner, st.integers(0, 3)),
        st.builds(lambda a, b: {"allOf": [having("a", a=a), having("b", b=b)]}, inner, inner),
        st.builds(lambda a, b: {"oneOf": [having("a", a=a), having("b", b=b)]}, inner, inner),
        st.lists(inner, min_size=1, max_size=3).map(lambda branches: {"anyOf": branches}),
    )


SCALARS = st.one_of(
    numbers(),
    texts(),
    st.sampled_from(["date", "email", "uuid", "ipv4", "ipv6"]).map(lambda name: TEXT | {"format": name}),
    st.lists(st.integers() | st.text("ab${}"), min_size=1).map(lambda values: {"enum": values}),
)
WITH_EXAMPLES = st.builds(
    lambda schema, any_: schema | {"examples": any_}, SCALARS, st.lists(st.integers() | st.text("a1"))
)


@settings(derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck))
@given(st.recursive(WITH_EXAMPLES, containers, max_leaves=6), st.booleans())
def test_a_satisfiable_schema_gets_a_value_that_another_validator_accepts(schema, lean):
    value = value_for(schema, lean=lean)
    jsonschema.validate(value, schema, format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER)
    assert value_for(schema, lean=lean) == value
