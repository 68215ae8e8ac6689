"""From an operation to the keys of a step, and back."""

import base64

import pytest

from pytest_lingtest.cases.steps import Step
from pytest_lingtest.request.fill import Filler, success_status
from pytest_lingtest.request.render import read, render
from pytest_lingtest.request.values import Unfillable
from tests.support.small_specs import content, ref, spec_with
from tests.support.wire import FILE, FORM, MULTIPART, TEXT, WHOLE, having

LIST = {"schema": {"type": "array", "items": TEXT}, "example": ["a b", "c"]}
OBJECT = {"schema": {"type": "object", "properties": {"R": WHOLE, "G": WHOLE}}, "example": {"R": 1, "G": 2}}
ONE = {"schema": WHOLE, "example": 5}


def request_for(operation, key="POST /things", *, put=None, **options):
    """The step's request, which must also read back as the draft that it came from."""
    spec = spec_with(operation, key, **options)
    draft = Filler(spec).fill(spec.operations[0])
    draft = draft.put(*put) if put else draft
    step = render(draft)
    back = read(Step.model_validate(step), draft.operation, spec)
    assert render(back) == step
    assert back.values == draft.values
    return {key: value for key, value in step.items() if key not in ("operation", "method")}


def parameter(location, value, name="it", **keys):
    return {"parameters": [{"name": name, "in": location, "required": True} | value | keys]}


@pytest.mark.parametrize(
    ("style", "explode", "written"),
    [
        ("simple", False, ["5", "a%20b,c", "R,1,G,2"]),
        ("simple", True, ["5", "a%20b,c", "R=1,G=2"]),
        ("label", False, [".5", ".a%20b,c", ".R,1,G,2"]),
        ("label", True, [".5", ".a%20b.c", ".R=1.G=2"]),
        ("matrix", False, [";it=5", ";it=a%20b,c", ";it=R,1,G,2"]),
        ("matrix", True, [";it=5", ";it=a%20b;it=c", ";R=1;G=2"]),
    ],
)
def test_path_styles(style, explode, written):
    operations = [parameter("path", value, style=style, explode=explode) for value in (ONE, LIST, OBJECT)]
    assert [request_for(one, "GET /{it}")["path"] for one in operations] == [f"/{text}" for text in written]


@pytest.mark.parametrize(
    ("location", "value", "keys", "written"),
    [
        ("query", LIST, {}, {"it": ["a b", "c"]}),
        ("query", LIST, {"explode": False}, {"it": "a b,c"}),
        ("query", OBJECT, {}, {"R": 1, "G": 2}),
        ("query", OBJECT, {"explode": False}, {"it": "R,1,G,2"}),
        ("query", OBJECT, {"style": "spaceDelimited"}, {"it": "R 1 G 2"}),
        ("query", LIST, {"style": "pipeDelimited"}, {"it": "a b|c"}),
        ("query", {"example": {"a": {"b": [1]}}}, {"style": "deepObject"}, {"it[a][b][0]": 1}),
        ("query", content(having(a=WHOLE)), {}, {"it": '{"a":1}'}),
        ("query", {"schema": {"type": "object", "properties": {"a": WHOLE}}}, {}, {"a": 1}),
        ("query", {"schema": TEXT, "example": ""}, {}, {"it": ""}),
        ("query", {"schema": {"type": "boolean"}, "example": False}, {"required": False}, {"it": False}),
        ("query", {"schema": WHOLE | {"default": 3}}, {"required": False}, None),
        ("query", {"schema": WHOLE, "example": "many"}, {"required": False}, None),
        ("header", OBJECT, {"explode": True}, {"it": "R=1,G=2"}),
        ("header", {"schema": TEXT, "example": "two\nlines"}, {}, {"it": "example"}),
        ("cookie", LIST, {"explode": False}, {"it": "a%20b,c"}),
        ("cookie", OBJECT, {}, {"R": 1, "G": 2}),
    ],
)
def test_other_styles(location, value, keys, written):
    key = location if location == "query" else f"{location}s"
    assert request_for(parameter(location, value, **keys)).get(key) == written


@pytest.mark.parametrize(
    ("template", "operation", "path"),
    [
        ("/{undeclared}/café/$count", {}, "/example/caf%C3%A9/$count"),
        ("/{it}", parameter("path", {"schema": TEXT, "example": ".."}), "/example"),
        ("/{it}", parameter("path", {"schema": TEXT, "example": "${env.HOME}"}), "/%24%7Benv.HOME%7D"),
        ("/{it+}", parameter("path", {"schema": TEXT, "example": "a/b c"}), "/a/b%20c"),
        ("/{it:[0-9]{1,3}}.json", parameter("path", ONE), "/5.json"),
        ("/a?uploads&n={it}#Second", parameter("path", ONE), "/a?uploads&n=5"),
        ("/a{?page}", {}, "/a"),
        ("/{it}", parameter("path", {"schema": TEXT, "example": "x/y:z?"}, allowReserved=True), "/x/y:z%3F"),
        ("/a", parameter("querystring", content(having(a=WHOLE))), "/a?%7B%22a%22%3A1%7D"),
    ],
)
def test_paths(template, operation, path):
    assert request_for(operation, f"GET {template}") == {"path": path}


def test_placeholders_stay_live_and_text_from_the_spec_does_not():
    styled = parameter("path", LIST, style="label")
    assert request_for(styled, "GET /${it}", put=(("path", "it", 1), "x ${a.id}"))["path"] == "/%24.a%20b,x%20${a.id}"
    body = {"requestBody": content(TEXT, example="${unique}")}
    assert request_for(body)["body"] == "$${unique}"


@pytest.mark.parametrize(
    ("body", "written"),
    [
        (content({}), {"body": {}}),
        (content(having(a=WHOLE), "*/*"), {"body": {"a": 1}}),
        ({"content": {"application/xml": {}, "application/json": {"schema": WHOLE}}}, {"body": 1}),
        (content(having() | {"example": {"a": 1, "api_key": "k"}}), {"body": {"a": 1}}),
        (content(having(a=having(b=WHOLE), c=LIST["schema"]), FORM), {"form": {"a": '{"b":1}', "c": ["example"]}}),
        (content(having(a=having(b=WHOLE)), FORM, encoding={"a": {"style": "deepObject"}}), {"form": {"a[b]": 1}}),
        (
            content(
                having(a=WHOLE, b={"type": "array", "items": FILE}),
                MULTIPART,
                encoding={"b": {"contentType": "text/markdown"}},
            ),
            {
                "multipart": {
                    "a": 1,
                    "b": [{"filename": "example.md", "content_type": "text/markdown", "text": "example"}],
                }
            },
        ),
        (
            content({"properties": {"b": {"type": "array", "items": FILE}}}, MULTIPART),
            {"multipart": {"b": [{"filename": "example.txt", "content_type": "text/plain", "text": "example"}]}},
        ),
        (content(TEXT, "text/csv", example="a,b"), {"content_type": "text/csv", "raw": "a,b"}),
        (content(FILE, "*/*"), {"content_type": "application/octet-stream", "raw": "example"}),
        (
            content(having(a=WHOLE), "application/x-ndjson"),
            {"content_type": "application/x-ndjson", "raw": '{"a": 1}\n'},
        ),
        (
            content(ref("Book"), "text/xml"),
            {"content_type": "text/xml", "raw": '<Book id="1"><tags><tag>a&amp;b</tag></tags></Book>'},
        ),
    ],
)
def test_bodies(body, written):
    tags = {"type": "array", "items": {"example": "a&b", "xml": {"name": "tag"}}, "xml": {"wrapped": True}}
    book = having(id=WHOLE | {"xml": {"attribute": True}}, tags=tags)
    assert request_for({"requestBody": body}, components={"schemas": {"Book": book}}) == {"path": "/things"} | written


def test_a_swagger_upload_of_a_picture_sends_a_picture():
    operation = parameter("formData", {"type": "file"}, "avatar")
    part = request_for(operation, version="2.0")["multipart"]["avatar"]
    assert (part["filename"], part["content_type"]) == ("example.png", "image/png")
    assert base64.b64decode(part["base64"]).startswith(b"\x89PNG")


@pytest.mark.parametrize(("collection", "text"), [("ssv", "1 2"), ("tsv", "1\t2"), ("pipes", "1|2"), ("multi", [1, 2])])
def test_swagger_collection_formats(collection, text):
    listed = {"type": "array", "items": WHOLE, "collectionFormat": collection, "x-example": [1, 2]}
    assert request_for(parameter("query", listed), version="2.0")["query"] == {"it": text}


@pytest.mark.parametrize(("method", "is_sent"), [("POST", True), ("GET", False), ("DELETE", False)])
def test_an_optional_empty_body_goes_with_methods_that_have_bodies(method, is_sent):
    assert ("body" in request_for({"requestBody": content(having())}, f"{method} /things")) == is_sent


@pytest.mark.parametrize(
    ("location", "name", "required", "stays"),
    [
        ("header", "x-tenant-pass", True, False),
        ("header", "Authorization", True, False),
        ("header", "If-Match", True, False),
        ("header", "Content-Type", True, False),
        ("query", "apiKey", True, False),
        ("query", "token", False, False),
        ("cookie", "JSESSIONID", True, False),
        ("query", "token", True, True),
        ("query", "pageToken", False, True),
        ("header", "X-Next-Token", False, True),
        ("header", "contentType", True, True),
        ("cookie", "author", True, True),
        ("query", "X-Tenant-Pass", True, True),
    ],
)
def test_credentials_and_conditions_stay_out(location, name, required, stays):
    schemes = {"securitySchemes": {"pass": {"type": "apiKey", "in": "header", "name": "X-Tenant-Pass"}}}
    request = request_for(parameter(location, ONE, name, required=required), components=schemes)
    assert (request != {"path": "/things"}) == stays


def test_a_required_credential_with_no_scheme_is_pointed_out():
    spec = spec_with(parameter("header", ONE, "X-Api-Key"))
    Filler(spec).fill(spec.operations[0])
    assert '"X-Api-Key" looks like a credential' in spec.warnings[0]


def test_a_broken_reference_deep_in_a_response_is_a_warning():
    spec = spec_with({"responses": {"200": content(ref("A"))}}, components={"schemas": {"A": having(b=ref("Gone"))}})
    Filler(spec).fill(spec.operations[0])
    assert spec.warnings == ["#/components/schemas/A: $ref #/components/schemas/Gone points at nothing"]


def test_the_reason_names_the_place():
    with pytest.raises(Unfillable, match='the query parameter "it" has a schema that allows no value'):
        request_for(parameter("query", {"schema": False}))
    with pytest.raises(Unfillable, match='the body\'s "a" has a schema that allows no value'):
        request_for({"requestBody": content(having(a=False))})


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [("201 404", 201), ("204 200 302", [200, 204]), ("200 2xx", "2XX"), ("default", "2XX"), ("302 304 400", 302)],
)
def test_the_expected_status(statuses, expected):
    assert success_status(spec_with({"responses": {key: {} for key in statuses.split()}}).operations[0]) == expected
