"""Each edit of a schema, judged in a request and in a response, made and undone."""

import pytest

from tests.support.small_specs import ref
from tests.support.specs_to_diff import changes, echoing, thing, verdicts

TEXT, WHOLE, NUMBER, NULL = ({"type": name} for name in ("string", "integer", "number", "null"))
LIST = {"type": "array", "items": TEXT}
CLOSED = {"additionalProperties": False}
CARD = thing("kind", "number", kind={"const": "card"}, number=TEXT)
CASH = thing("kind", kind={"const": "cash"})
BANK = thing("kind", "iban", kind={"const": "bank"}, iban=TEXT)
B, W, S = "breaking", "warning", "safe"

TIGHTENED, LOOSENED = ("bound-tightened", B, S), ("bound-loosened", S, W)
CONSTRAINED, FREED = ("constraint-added", B, S), ("constraint-removed", S, W)
NARROWED, WIDENED = ("type-narrowed", B, S), ("type-widened", S, B)
NULLABLE, NOT_NULLABLE = ("became-nullable", S, B), ("became-not-nullable", B, S)
FORBIDDEN, ALLOWED = ("became-forbidden", B, S), ("became-allowed", S, S)
GAINED, LOST = ("enum-value-added", S, W), ("enum-value-removed", B, S)
MORE, FEWER = ("variant-added", S, W), ("variant-removed", B, S)

# old, new, then the rule with its level in a request and in a response: for the edit, and for undoing it
EDITS = {
    "another type": (TEXT, WHOLE, ("type-changed", B, B), ("type-changed", B, B)),
    "number to integer": (NUMBER, WHOLE, NARROWED, WIDENED),
    "a second type": (TEXT, {"type": ["string", "integer"]}, WIDENED, NARROWED),
    "a second type as a variant": (TEXT, {"anyOf": [WHOLE, TEXT]}, WIDENED, NARROWED),
    "items described": ({"type": "array"}, {"type": "array", "items": thing("a", a=TEXT)}, NARROWED, WIDENED),
    "null in the types": (TEXT, {"type": ["string", "null"]}, NULLABLE, NOT_NULLABLE),
    "null as a variant": (CARD, {"oneOf": [NULL, CARD]}, NULLABLE, NOT_NULLABLE),
    "null in an enum": ({"enum": ["a"]}, {"enum": ["a", None]}, NULLABLE, NOT_NULLABLE),
    "a format": (TEXT, TEXT | {"format": "uuid"}, ("format-added", B, S), ("format-removed", S, W)),
    "another format": ({"format": "date"}, {"format": "uuid"}, ("format-changed", B, B), ("format-changed", B, B)),
    "a wider format": ({"format": "int32"}, {"format": "int64"}, ("format-widened", S, B), ("format-narrowed", B, S)),
    "an enum": (TEXT, TEXT | {"enum": ["a"]}, ("enum-added", B, S), ("enum-removed", S, W)),
    "an enum value": ({"enum": ["a"]}, {"enum": ["b", "a"]}, GAINED, LOST),
    "a constant in a choice": ({"const": "a"}, {"oneOf": [{"const": "a"}, {"const": "b"}]}, GAINED, LOST),
    "another constant": ({"const": "a"}, {"const": "b"}, ("enum-replaced", B, B), ("enum-replaced", B, B)),
    "an open enum's value": (
        TEXT | {"x-extensible-enum": ["a"]},
        TEXT | {"x-extensible-enum": ["a", "b"]},
        ("extensible-enum-value-added", S, S),
        LOST,
    ),
    "a first maximum": (WHOLE, WHOLE | {"maximum": 9}, TIGHTENED, LOOSENED),
    "a higher minimum": (WHOLE | {"minimum": -5}, WHOLE | {"minimum": 0}, TIGHTENED, LOOSENED),
    "an exclusive minimum": (NUMBER | {"minimum": 0}, NUMBER | {"exclusiveMinimum": 0}, TIGHTENED, LOOSENED),
    "a lower maxLength": (TEXT | {"maxLength": 9}, TEXT | {"maxLength": 0}, TIGHTENED, LOOSENED),
    "minItems": (LIST, LIST | {"minItems": 1}, TIGHTENED, LOOSENED),
    "maxProperties": (thing(), thing() | {"maxProperties": 3}, TIGHTENED, LOOSENED),
    "uniqueItems": (LIST, LIST | {"uniqueItems": True}, TIGHTENED, LOOSENED),
    "a coarser multiple": (NUMBER | {"multipleOf": 0.01}, NUMBER | {"multipleOf": 0.1}, TIGHTENED, LOOSENED),
    "a bound in allOf": (
        WHOLE | {"maximum": 9},
        {"allOf": [WHOLE | {"maximum": 9}, {"maximum": 5}]},
        TIGHTENED,
        LOOSENED,
    ),
    "a pattern": (TEXT, TEXT | {"pattern": "^a"}, ("pattern-added", B, S), ("pattern-removed", S, W)),
    "another pattern": ({"pattern": "^a"}, {"pattern": "^b"}, ("pattern-changed", W, W), ("pattern-changed", W, W)),
    "another default": ({"default": 1}, {"default": 2}, ("default-changed", W, S), ("default-changed", W, S)),
    "an optional property": (thing(), thing(a=TEXT), ("property-added", S, S), ("property-removed", W, W)),
    "a required property": (
        thing(),
        thing("a", a=TEXT),
        ("required-property-added", B, S),
        ("required-property-removed", W, B),
    ),
    "a property in allOf": (
        CASH,
        {"allOf": [CASH, thing(a=TEXT)]},
        ("property-added", S, S),
        ("property-removed", W, W),
    ),
    "required": (thing(a=TEXT), thing("a", a=TEXT), ("became-required", B, S), ("became-optional", S, B)),
    "required alone": (thing(), thing("a"), ("became-required", B, S), ("became-optional", S, B)),
    "closed": (thing(), thing() | CLOSED, FORBIDDEN, ALLOWED),
    "closed after allOf": (thing(), thing() | {"unevaluatedProperties": False}, FORBIDDEN, ALLOWED),
    "a map's values": ({"additionalProperties": NUMBER}, {"additionalProperties": WHOLE}, NARROWED, WIDENED),
    "a variant": ({"oneOf": [CARD, CASH]}, {"oneOf": [BANK, CASH, CARD]}, MORE, FEWER),
    "a first variant": (CARD, {"oneOf": [CASH, CARD]}, MORE, FEWER),
    "a discriminator": (
        {"oneOf": [CARD, CASH]},
        {"oneOf": [CARD, CASH], "discriminator": {"propertyName": "kind"}},
        ("discriminator-added", W, S),
        ("discriminator-removed", S, W),
    ),
    "contains": (LIST, LIST | {"contains": {"const": "a"}}, CONSTRAINED, FREED),
    "minContains": (LIST | {"contains": TEXT}, LIST | {"contains": TEXT, "minContains": 2}, TIGHTENED, LOOSENED),
    "a tuple's place": (LIST, LIST | {"prefixItems": [TEXT | {"minLength": 1}]}, TIGHTENED, LOOSENED),
    "propertyNames": (thing(), thing() | {"propertyNames": {"pattern": "^a"}}, CONSTRAINED, FREED),
    "patternProperties": (thing(), thing() | {"patternProperties": {"^a": TEXT}}, CONSTRAINED, FREED),
    "dependentRequired": (thing(), thing() | {"dependentRequired": {"a": ["b"]}}, CONSTRAINED, FREED),
    "dependentSchemas": (thing(), thing() | {"dependentSchemas": {"a": thing("b")}}, CONSTRAINED, FREED),
    "a condition": (thing(), thing() | {"if": thing("a"), "then": thing("b")}, CONSTRAINED, FREED),
    "inside then": (
        {"if": TEXT, "then": {"minLength": 1}},
        {"if": TEXT, "then": {"minLength": 2}},
        TIGHTENED,
        LOOSENED,
    ),
    "a stray bound": (LIST, LIST | {"maximum": 3}, ("constraint-changed", W, W), ("constraint-changed", W, W)),
    "inside not": (
        {"not": TEXT | {"maxLength": 9}},
        {"not": TEXT | {"maxLength": 5}},
        ("constraint-changed", W, W),
        ("constraint-changed", W, W),
    ),
}

REWRITES = {
    "words": (TEXT, TEXT | {"description": "new", "title": "T", "examples": ["a"], "x-note": 1}),
    "words in allOf": (CARD, CARD | {"allOf": [{"description": "new"}]}),
    "split by allOf": (thing("a", a=TEXT, b=WHOLE), {"allOf": [thing(b=WHOLE), thing("a", a=TEXT)]}),
    "an enum's order": ({"enum": ["a", "b"]}, TEXT | {"enum": ["b", "a"]}),
    "an enum as a choice": ({"enum": [1, 2]}, {"oneOf": [{"const": 1.0, "title": "one"}, {"const": 2}]}),
    "null, spelt another way": ({"type": ["string", "null"]}, {"anyOf": [TEXT, NULL]}),
    "types as a choice": ({"type": ["string", "integer"]}, {"anyOf": [WHOLE, TEXT]}),
    "the variants' order": ({"oneOf": [CARD, CASH, BANK]}, {"oneOf": [BANK, CARD, CASH]}),
    "a choice in a choice": ({"anyOf": [CARD, CASH, BANK]}, {"anyOf": [{"anyOf": [BANK, CARD]}, CASH]}),
    "a variant that another covers": (TEXT, {"anyOf": [TEXT | {"format": "date"}, TEXT]}),
    "what variants share": (
        thing(id=TEXT) | {"oneOf": [CARD, CASH]},
        {"oneOf": [{"allOf": [thing(id=TEXT), CARD]}, {"allOf": [thing(id=TEXT), CASH]}]},
    ),
    "the type that was meant": ({"properties": {"a": TEXT}}, thing(a=TEXT)),
    "an integer's bound": (WHOLE | {"minimum": 1}, WHOLE | {"exclusiveMinimum": 0}),
    "bounds that say nothing": (TEXT, TEXT | {"minLength": 0, "pattern": ""}),
    "a format that says nothing": (WHOLE, WHOLE | {"format": "int64"}),
    "open, said aloud": (thing(), thing() | {"additionalProperties": True}),
}


def directed(rule, in_request, in_response):
    return {(f"request-{rule}", in_request), (f"response-{rule}", in_response)}


@pytest.mark.parametrize(("old", "new", "made", "undone"), EDITS.values(), ids=EDITS)
def test_an_edit_is_judged_by_its_direction(old, new, made, undone):
    assert verdicts(echoing(old), echoing(new)) == directed(*made)
    assert verdicts(echoing(new), echoing(old)) == directed(*undone)


@pytest.mark.parametrize(("old", "new", "made", "undone"), EDITS.values(), ids=EDITS)
def test_an_edit_is_found_behind_references(old, new, made, undone):
    outer = {"type": "array", "items": ref("Outer")}
    before, after = (echoing(outer, {"Outer": thing(inner=ref("Inner")), "Inner": inner}) for inner in (old, new))
    assert verdicts(before, after) == directed(*made)
    assert all("$[*].inner" in change.message for change in changes(before, after))


@pytest.mark.parametrize(("old", "new"), REWRITES.values(), ids=REWRITES)
def test_saying_the_same_another_way_is_no_change(old, new):
    assert changes(echoing(old), echoing(new)) == []
    assert changes(echoing(new), echoing(old)) == []


def test_moving_and_renaming_components_is_no_change():
    inline = echoing(thing(pay={"oneOf": [CARD, CASH]}))
    named = echoing(ref("Order"), {"Order": thing(pay={"oneOf": [ref("A"), ref("B")]}), "A": CASH, "B": CARD})
    renamed = echoing(ref("Sale"), {"Sale": thing(pay={"oneOf": [ref("C"), ref("D")]}), "C": CARD, "D": CASH})
    assert changes(inline, named) == changes(named, renamed) == changes(renamed, inline) == []


def test_an_edited_variant_is_followed_wherever_it_moved():
    longer = thing("kind", "number", kind={"const": "card"}, number=TEXT | {"minLength": 12})
    found = changes(echoing({"oneOf": [CARD, CASH]}), echoing({"oneOf": [CASH, longer]}))
    assert [change.message for change in found] == [
        "request body $.number: minLength changed from 0 to 12",
        "response 200 body $.number: minLength changed from 0 to 12",
    ]


def test_a_variant_that_took_anothers_place_is_not_an_edit_of_it():
    found = verdicts(echoing({"oneOf": [CARD, CASH]}), echoing({"oneOf": [CARD, BANK]}))
    assert found == directed(*MORE) | directed(*FEWER)


def test_one_of_refuses_a_value_that_fits_two_variants():
    fields = {"email": TEXT, "phone": TEXT}
    either = [thing("email", **fields), thing("phone", **fields)]
    both = echoing(thing("email", "phone", **fields))
    assert ("request-variants-overlap", B) in verdicts(both, echoing({"oneOf": either}))
    assert not any(
        rule.startswith("request") and level == B for rule, level in verdicts(both, echoing({"anyOf": either}))
    )


def test_a_narrowed_enum_shows_through_a_null_wrapper():
    old, new = {"enum": ["a", "b"]}, {"oneOf": [NULL, {"enum": ["a"]}]}
    assert verdicts(echoing(old), echoing(new)) == directed(*NULLABLE) | directed(*LOST)


def test_a_closed_object_refuses_a_property_that_it_lost():
    found = verdicts(echoing(thing(a=TEXT) | CLOSED), echoing(thing() | CLOSED))
    assert found == {("request-became-forbidden", B), ("response-property-removed", W)}


def test_a_property_counts_only_in_the_direction_that_it_travels():
    new = thing("id", "password", id=WHOLE | {"readOnly": True}, password=TEXT | {"writeOnly": True})
    assert [change.message for change in changes(echoing(thing()), echoing(new))] == [
        "request body $.password: required property was added",
        "response 200 body $.id: required property was added",
    ]


def test_a_change_in_a_cycle_is_reported_once_at_its_shortest_path():
    def tree(name):
        folder = thing(files={"type": "array", "items": ref("File")}, parent=ref("Folder"))
        return echoing(ref("Folder"), {"Folder": folder, "File": thing(name=name, folder=ref("Folder"))})

    assert changes(tree(TEXT), tree(TEXT)) == []
    assert [change.message for change in changes(tree(TEXT), tree(WHOLE))] == [
        "request body $.files[*].name: type changed from string to integer",
        "response 200 body $.files[*].name: type changed from string to integer",
    ]


def test_recursive_inheritance_ends():
    def family(size):
        return echoing(
            ref("Shape"),
            {
                "Shape": thing(inner=ref("Shape")) | {"oneOf": [ref("Ring"), ref("Box")]},
                "Ring": {"allOf": [ref("Shape"), thing(inner=ref("Ring"), radius=size)]},
                "Box": {"allOf": [ref("Shape"), thing(side=WHOLE)]},
            },
        )

    assert verdicts(family(NUMBER), family(WHOLE)) == directed(*NARROWED)


def test_an_heir_of_a_discriminated_parent_is_compared():
    def family(size):
        parent = thing("kind", kind=TEXT) | {"discriminator": {"propertyName": "kind", "mapping": {"r": "Ring"}}}
        return echoing(ref("Shape"), {"Shape": parent, "Ring": {"allOf": [ref("Shape"), thing(radius=size)]}})

    assert verdicts(family(NUMBER), family(WHOLE)) == directed(*NARROWED)


def test_many_independent_choices_are_not_multiplied_out():
    def choices(last):
        kinds = [TEXT] * 39 + [last]
        return [{"oneOf": [thing(**{f"a{n}": TEXT}), thing(**{f"b{n}": kind})]} for n, kind in enumerate(kinds)]

    assert verdicts(echoing({"allOf": choices(NUMBER)}), echoing({"allOf": choices(WHOLE)[::-1]})) == directed(
        *NARROWED
    )


def test_a_long_chain_of_references_needs_no_deep_stack():
    def chain(last):
        return echoing(ref("S0"), {f"S{n}": thing(next=ref(f"S{n + 1}")) for n in range(1500)} | {"S1500": last})

    assert verdicts(chain(NUMBER), chain(WHOLE)) == directed(*NARROWED)


def test_a_long_enum_does_not_swamp_its_message():
    (change, _) = changes(echoing({"enum": list(range(500))}), echoing({"enum": [0]}))
    assert change.message == "request body: enum lost 1, 2, 3, 4, 5, 6, 7, 8 and 491 more"


@pytest.mark.parametrize("union", [{"type": ["array", "string"]}, {"anyOf": [{"type": "array"}, {"type": "string"}]}])
def test_contains_beside_a_union_of_types_is_for_its_array(union):
    old = union | {"contains": {"const": 1}}
    found = verdicts(echoing(old), echoing(old | {"minContains": 2}))
    assert found == {("request-bound-tightened", "breaking"), ("response-bound-tightened", "safe")}


def test_a_wider_contains_is_not_safe_where_matches_are_limited():
    def counted(*types):
        return echoing({"type": "array", "contains": {"type": list(types)}, "maxContains": 1})

    found = verdicts(counted("integer"), counted("integer", "string"))
    assert found == {("request-constraint-changed", "warning"), ("response-constraint-changed", "warning")}
