"""Changes to how the parts of a form or a multipart body are written."""

import pytest

from tests.support.specs_to_diff import changes, posting, thing, verdicts

TEXT, FILE = {"type": "string"}, {"type": "string", "format": "binary"}
LIST, THING = {"type": "array", "items": TEXT}, thing(a=TEXT)
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
B, W, S = "breaking", "warning", "safe"
REMOVED, ADDED = ("request-part-media-type-removed", B), ("request-part-media-type-added", S)
CHANGED, RESTYLED = ("request-part-media-type-changed", B), ("request-part-style-changed", B)


def taking(media, media_type=MULTIPART):
    return posting({"File": FILE}, requestBody={"content": {media_type: media}})


def part(schema=FILE, media_type=MULTIPART, **encoding):
    return taking({"schema": thing(scan=schema), "encoding": {"scan": encoding} if encoding else {}}, media_type)


def positional(**encodings):
    return taking({"schema": {"type": "array", "items": FILE}} | encodings, "multipart/mixed")


def swagger(collection):
    field = {"name": "scan", "in": "formData", "collectionFormat": collection} | LIST
    operation = {"parameters": [field], "responses": {"200": {"description": ""}}}
    return {"swagger": "2.0", "paths": {"/notes": {"post": operation}}}


PNG, IMAGES = {"contentType": "image/png"}, {"contentType": "image/png, image/jpeg"}
EITHER = {"anyOf": [TEXT, THING]}
# old, new, then the rule and level for the edit and for undoing it
EDITS = {
    "fewer types": (part(**IMAGES), part(**PNG), REMOVED, ADDED),
    "a wildcard": (part(contentType="image/*"), part(**IMAGES), REMOVED, ADDED),
    "any file": (part({"$ref": "#/components/schemas/File"}), part(**PNG), REMOVED, ADDED),
    "many files": (part(LIST | {"items": FILE}, explode=True), part(LIST | {"items": FILE}, **PNG), REMOVED, ADDED),
    "another type": (part(THING), part(THING, contentType="application/xml"), CHANGED, CHANGED),
    "a list's style": (part(LIST, FORM), part(LIST, FORM, explode=False), RESTYLED, RESTYLED),
    "an object's style": (part(THING, FORM), part(THING, FORM, style="deepObject"), RESTYLED, RESTYLED),
    "a variant's style": (part(EITHER, FORM), part(EITHER, FORM, style="deepObject"), RESTYLED, RESTYLED),
    "JSON in a form": (
        part(THING, FORM, contentType="application/json"),
        part(THING, FORM, style="form"),
        RESTYLED,
        RESTYLED,
    ),
    "Swagger": (swagger("csv"), swagger("multi"), RESTYLED, RESTYLED),
    "reserved characters": (
        part(TEXT, FORM),
        part(TEXT, FORM, allowReserved=True),
        ("request-reserved-allowed", S),
        ("request-reserved-forbidden", W),
    ),
    "a header": (
        part(),
        part(headers={"X-Sum": {"required": True, "schema": TEXT}}),
        ("request-required-parameter-added", B),
        ("request-required-parameter-removed", W),
    ),
    "a header's schema": (
        part(headers={"X-Sum": {"schema": TEXT}}),
        part(headers={"x-sum": {"schema": TEXT | {"maxLength": 8}}}),
        ("request-bound-tightened", B),
        ("request-bound-loosened", S),
    ),
    "by position": (
        positional(itemEncoding=IMAGES),
        positional(prefixEncoding=[PNG], itemEncoding=IMAGES),
        REMOVED,
        ADDED,
    ),
    "every item": (positional(itemEncoding=IMAGES), positional(itemEncoding=PNG), REMOVED, ADDED),
    "nested": (
        part(thing(page=FILE), contentType="multipart/mixed", encoding={"page": IMAGES}),
        part(thing(page=FILE), contentType="multipart/mixed", encoding={"page": PNG}),
        REMOVED,
        ADDED,
    ),
}
REWRITES = {
    "order and case": (part(**IMAGES), part(contentType="IMAGE/JPEG,image/png")),
    "the default of a file": (part(), part(contentType="application/octet-stream")),
    "the default of text": (part(TEXT), part(TEXT, contentType="text/plain; charset=utf-8")),
    "the default of an object": (part(THING), part(THING, contentType="application/json")),
    "the default style": (part(LIST, FORM), part(LIST, FORM, style="form", explode=True)),
    "a scalar's style": (part(TEXT, FORM), part(TEXT, FORM, explode=False)),
    "another dialect": (swagger("pipes"), part(LIST, FORM, style="pipeDelimited")),
    "an encoding of JSON": (part(FILE, "application/json"), part(FILE, "application/json", **PNG)),
}


@pytest.mark.parametrize(("old", "new", "made", "undone"), EDITS.values(), ids=EDITS)
def test_an_edit_and_its_undoing(old, new, made, undone):
    assert verdicts(old, new) == {made}
    assert verdicts(new, old) == {undone}


@pytest.mark.parametrize(("old", "new"), REWRITES.values(), ids=REWRITES)
def test_saying_the_same_another_way_is_no_change(old, new):
    assert changes(old, new) == changes(new, old) == []


def test_a_new_part_is_reported_once():
    assert verdicts(taking({"schema": thing()}), part(**PNG)) == {("request-property-added", S)}


def test_a_part_of_a_response_is_judged_as_one():
    def giving(encoding):
        media = {"schema": thing(scan=FILE), "encoding": {"scan": encoding}}
        return posting(responses={"200": {"content": {MULTIPART: media}}})

    (change,) = changes(giving(PNG), giving(IMAGES))
    assert (change.level, change.message) == (W, "response 200 body part scan: image/jpeg was added")
