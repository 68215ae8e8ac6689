"""Changes to paths, parameters, bodies, responses and security."""

import pytest

from tests.support.specs_to_diff import changes, content, document, posting, thing, verdicts

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
LIST = {"type": "array", "items": TEXT}
EMPTY = {"description": ""}
OK = {"responses": {"200": EMPTY}}
SCHEMES = {
    "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "same_key": {"type": "apiKey", "in": "header", "name": "x-key"},
    "query_key": {"type": "apiKey", "in": "query", "name": "X-Key"},
    "basic": {"type": "http", "scheme": "basic"},
    "oauth": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token", "scopes": {}}}},
}
B, W, S = "breaking", "warning", "safe"


def asking(schema=TEXT, where="query", name="q", **details):
    return posting(parameters=[{"name": name, "in": where, "schema": schema} | details])


def taking(*media_types, required=False, schema=TEXT):
    return posting(requestBody={"required": required, "content": {name: {"schema": schema} for name in media_types}})


def giving(*media_types):
    return posting(responses={"200": EMPTY | {"content": {name: {"schema": TEXT} for name in media_types}}})


def answering(*statuses):
    return posting(responses=dict.fromkeys(statuses, EMPTY))


def heading(name="X-Left", **header):
    return posting(responses={"200": EMPTY | {"headers": {name: {"schema": WHOLE} | header}}})


def secured(*options):
    return document({"/notes": {"post": OK | {"security": list(options)}}}, components={"securitySchemes": SCHEMES})


def served(url, path="/notes"):
    return document({path: {"post": OK}}, servers=[{"url": url}])


JSON, XML = "application/json", "application/xml"
# old, new, then the rule and level for the edit and for undoing it
EDITS = {
    "a method": (
        posting(),
        document({"/notes": {"post": OK, "get": OK}}),
        ("operation-added", S),
        ("operation-removed", B),
    ),
    "the base path": (served("/v1"), served("/v2"), ("base-path-changed", W), ("base-path-changed", W)),
    "an id": (
        posting(operationId="a"),
        posting(operationId="b"),
        ("operation-id-changed", S),
        ("operation-id-changed", S),
    ),
    "an optional parameter": (posting(), asking(), ("request-parameter-added", S), ("request-parameter-removed", W)),
    "a required parameter": (
        posting(),
        asking(where="cookie", required=True),
        ("request-required-parameter-added", B),
        ("request-required-parameter-removed", W),
    ),
    "required": (asking(), asking(required=True), ("request-became-required", B), ("request-became-optional", S)),
    "a path parameter that the path lacks": (
        asking(WHOLE, "path"),
        asking(WHOLE | {"minimum": 1}, "path"),
        ("request-bound-tightened", B),
        ("request-bound-loosened", S),
    ),
    "text holds a number": (asking(WHOLE), asking(TEXT), ("request-type-widened", S), ("request-type-narrowed", B)),
    "one value to many": (
        asking(TEXT),
        asking(LIST),
        ("request-parameter-became-list", S),
        ("request-type-changed", B),
    ),
    "a list's style": (
        asking(LIST),
        asking(LIST, explode=False),
        ("request-parameter-style-changed", B),
        ("request-parameter-style-changed", B),
    ),
    "an optional body": (posting(), taking(JSON), ("request-body-added", S), ("request-body-removed", W)),
    "a required body": (
        posting(),
        taking(JSON, required=True),
        ("request-required-body-added", B),
        ("request-body-removed", W),
    ),
    "a body, required": (
        taking(JSON),
        taking(JSON, required=True),
        ("request-became-required", B),
        ("request-became-optional", S),
    ),
    "a type taken": (
        taking(JSON),
        taking(JSON, XML),
        ("request-media-type-added", S),
        ("request-media-type-removed", B),
    ),
    "a type given": (
        giving(JSON),
        giving(XML, JSON),
        ("response-media-type-added", S),
        ("response-media-type-removed", B),
    ),
    "any document": (
        taking(XML, schema=thing(a=TEXT)),
        taking(XML),
        ("request-type-widened", S),
        ("request-type-narrowed", B),
    ),
    "a body given": (posting(), giving(JSON), ("response-body-added", S), ("response-body-removed", B)),
    "an error": (answering("200"), answering("200", "404"), ("status-added", S), ("status-removed", S)),
    "a success": (
        answering("200"),
        answering("200", "202"),
        ("success-status-added", W),
        ("success-status-removed", B),
    ),
    "a header": (posting(), heading(), ("response-parameter-added", S), ("response-parameter-removed", W)),
    "a promised header": (
        posting(),
        heading(required=True),
        ("response-required-parameter-added", S),
        ("response-required-parameter-removed", B),
    ),
    "a header's type": (heading(), heading(schema=TEXT), ("response-type-widened", B), ("response-type-narrowed", S)),
    "credentials": (secured(), secured({"key": []}), ("security-added", B), ("security-removed", S)),
    "optional no more": (
        secured({}, {"key": []}),
        secured({"key": []}),
        ("security-added", B),
        ("security-removed", S),
    ),
    "another way in": (
        secured({"key": []}),
        secured({"basic": []}, {"key": []}),
        ("security-option-added", S),
        ("security-option-removed", B),
    ),
    "two credentials": (
        secured({"key": []}),
        secured({"key": [], "basic": []}),
        ("security-option-removed", B),
        ("security-option-added", S),
    ),
    "a scope": (
        secured({"oauth": ["read"]}),
        secured({"oauth": ["read", "write"]}),
        ("security-scope-added", B),
        ("security-scope-removed", S),
    ),
}

REWRITES = {
    "a header's case": (asking(where="header", name="X-Id"), asking(where="header", name="x-id")),
    "a response header's case": (heading("ETag"), heading("etag")),
    "a scalar's style": (asking(), asking(explode=False)),
    "a charset": (giving(JSON), giving(f"{JSON}; charset=utf-8")),
    "a range": (answering("200"), answering("2XX")),
    "a scheme's name": (secured({"key": []}), secured({"same_key": []})),
    "the host": (served("https://a.example/v1"), served("https://b.example/v1/")),
    "a prefix moved to the paths": (served("/v1"), served("/", "/v1/notes")),
    "security moved to the top": (
        secured({"key": []}),
        posting() | {"security": [{"key": []}], "components": {"securitySchemes": SCHEMES}},
    ),
}


@pytest.mark.parametrize(("old", "new", "made", "undone"), EDITS.values(), ids=EDITS)
def test_an_edit_and_its_undoing(old, new, made, undone):
    assert verdicts(old, new) == {made}
    assert verdicts(new, old) == {undone}


@pytest.mark.parametrize(("old", "new"), REWRITES.values(), ids=REWRITES)
def test_saying_the_same_another_way_is_no_change(old, new):
    assert changes(old, new) == changes(new, old) == []


def test_path_parameters_are_known_by_position():
    def nested(first, second, schema):
        parameters = [{"name": first, "in": "path", "schema": TEXT}, {"name": second, "in": "path", "schema": schema}]
        return document({f"/users/{{{first}}}/notes/{{{second}}}": {"parameters": parameters, "get": OK}})

    assert changes(nested("a", "b", WHOLE), nested("b", "a", WHOLE)) == []
    (change,) = changes(nested("a", "b", WHOLE), nested("user", "note", WHOLE | {"minimum": 1}))
    assert change.operation == "GET /users/{user}/notes/{note}"
    assert change.message == "path parameter note: minimum changed from none to 1"


def test_a_value_that_became_a_list_must_fit_its_items():
    found = verdicts(asking(TEXT), asking(LIST | {"items": TEXT | {"pattern": "^a"}, "minItems": 2}))
    assert {rule for rule, level in found if level == B} == {"request-pattern-added", "request-bound-tightened"}


def test_a_key_that_moved_from_the_header_to_the_query_breaks_clients():
    assert ("security-option-removed", B) in verdicts(secured({"key": []}), secured({"query_key": []}))


def test_deprecation_is_safe_and_removal_is_not():
    assert verdicts(posting(), posting(deprecated=True)) == {("operation-deprecated", S)}
    assert ("operation-removed", B) in verdicts(posting(deprecated=True), document({"/other": {"get": OK}}))


def test_a_webhooks_payload_is_something_that_clients_receive():
    def hook(schema):
        return posting() | {"webhooks": {"noted": {"post": OK | {"requestBody": content(schema)}}}}

    (change,) = changes(hook(thing("id", id=TEXT)), hook(thing()))
    assert (change.operation, change.level) == ("webhook POST noted", B)
    assert verdicts(hook(thing()), hook(thing("id", id=TEXT))) == {("response-required-property-added", S)}
    assert verdicts(hook(TEXT), posting()) == {("operation-removed", B)}


def test_an_operation_that_cannot_be_read_is_not_passed_in_silence():
    broken = posting(parameters=[{"$ref": "#/components/parameters/Gone"}])
    assert verdicts(posting(), broken) == {("operation-unreadable", W)}


def test_the_same_api_in_three_dialects_is_no_change():
    def body(age, note):
        return thing("age", age=WHOLE | age, note=note)

    old_bound = {"minimum": 0, "exclusiveMinimum": True}
    swagger = {
        "swagger": "2.0",
        "info": {"title": "T", "version": "1"},
        "host": "api.example",
        "basePath": "/v1",
        "consumes": [JSON],
        "produces": [JSON],
        "securityDefinitions": {"token": {"type": "apiKey", "in": "header", "name": "Authorization"}},
        "security": [{"token": []}],
        "definitions": {"Note": body(old_bound, TEXT | {"x-nullable": True})},
        "paths": {
            "/notes": {
                "post": {
                    "parameters": [
                        {"name": "tags", "in": "query", "collectionFormat": "multi"} | LIST,
                        {"name": "body", "in": "body", "required": True, "schema": {"$ref": "#/definitions/Note"}},
                    ],
                    "responses": {"200": EMPTY | {"schema": {"$ref": "#/definitions/Note"}}},
                }
            }
        },
    }

    def openapi(version, schema):
        operation = {
            "parameters": [{"name": "tags", "in": "query", "schema": LIST}],
            "requestBody": content(schema) | {"required": True},
            "responses": {"200": content(schema)},
        }
        return document(
            {"/notes": {"post": operation}},
            openapi=version,
            servers=[{"url": "https://api.example/v1"}],
            security=[{"bearer": []}],
            components={"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
        )

    three = openapi("3.0.3", body(old_bound, TEXT | {"nullable": True}))
    latest = openapi("3.1.0", body({"exclusiveMinimum": 0}, {"type": ["string", "null"]}))
    assert changes(swagger, three) == changes(three, latest) == changes(latest, swagger) == []
    stricter = openapi("3.1.0", body({"exclusiveMinimum": 0}, TEXT))
    assert ("request-became-not-nullable", B) in verdicts(swagger, stricter)
