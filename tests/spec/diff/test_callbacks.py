"""Callbacks and webhooks, in which the API sends the request and the client answers."""

import pytest

from tests.support.specs_to_diff import changes, content, document, posting, thing, verdicts

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
EMPTY = {"description": ""}
URL = "{$request.body#/url}"
SCHEMES = {"securitySchemes": {name: {"type": "apiKey", "in": "header", "name": name} for name in ("Sign", "Key")}}
B, W, S = "breaking", "warning", "safe"


def item(**operation):
    return {"post": {"responses": {"200": EMPTY}} | operation}


def registering(named, path="/notes", **components):
    return document({path: item(callbacks=named)}, components=SCHEMES | components)


PLACES = {
    "callback": lambda it: registering({"done": {URL: it}}),
    "callback by reference": lambda it: registering(
        {"done": {"$ref": "#/components/callbacks/Done"}},
        callbacks={"Done": {URL: {"$ref": "#/components/pathItems/Done"}}},
        pathItems={"Done": it},
    ),
    "webhook": lambda it: document({}, webhooks={"done": it}, components=SCHEMES),
    "x-webhook": lambda it: document({}, openapi="3.0.3", components=SCHEMES, **{"x-webhooks": {"done": it}}),
}
HEADER = {"name": "X-Id", "in": "header", "required": True, "schema": TEXT}
# old, new, then the rule and level for the edit and for undoing it
EDITS = {
    "the payload": (
        item(requestBody=content(thing("id", id=TEXT))),
        item(requestBody=content(thing(id=TEXT))),
        ("response-became-optional", B),
        ("response-became-required", S),
    ),
    "a header": (
        item(),
        item(parameters=[HEADER]),
        ("response-required-parameter-added", S),
        ("response-required-parameter-removed", B),
    ),
    "the answer": (
        item(responses={"200": content(thing(id=TEXT))}),
        item(responses={"200": content(thing("id", id=TEXT))}),
        ("request-became-required", B),
        ("request-became-optional", S),
    ),
    "an answer with a body": (
        item(),
        item(responses={"200": content(thing("id", id=TEXT))}),
        ("request-required-body-added", B),
        ("request-body-removed", W),
    ),
    "a status": (
        item(),
        item(responses={"200": EMPTY, "202": EMPTY}),
        ("status-added", S),
        ("success-status-removed", B),
    ),
    "a signature": (
        item(),
        item(security=[{"Sign": []}]),
        ("sent-credentials-added", S),
        ("sent-credentials-removed", B),
    ),
    "another signature": (
        item(security=[{"Key": []}]),
        item(security=[{"Sign": []}]),
        ("sent-credentials-removed", B),
        ("sent-credentials-removed", B),
    ),
}


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize(("old", "new", "made", "undone"), EDITS.values(), ids=EDITS)
def test_an_edit_and_its_undoing(place, old, new, made, undone):
    assert verdicts(place(old), place(new)) == {made}
    assert verdicts(place(new), place(old)) == {undone}


def test_a_client_may_have_answered_with_any_status_of_a_range():
    wide, narrow = (PLACES["webhook"](item(responses={status: EMPTY})) for status in ("2XX", "200"))
    assert (verdicts(wide, narrow), verdicts(narrow, wide)) == ({("success-status-removed", B)}, set())


def test_a_callback_is_added_removed_or_sent_elsewhere():
    one, elsewhere = registering({"done": {URL: item()}}), registering({"done": {"{$request.query.to}": item()}})
    assert verdicts(posting(), one) == {("callback-added", S)}
    assert verdicts(one, posting()) == {("callback-removed", B)}
    (change,) = changes(one, elsewhere)
    assert (change.rule, change.operation) == ("callback-url-changed", "POST /notes")
    assert change.message == f"callback done (POST {{$request.query.to}}): its URL was {URL}"


def test_names_are_no_change():
    old = registering({"done": {"{$request.header.X-To}/{$request.path.id}": item()}}, "/notes/{id}")
    new = registering({"ready": {"{$request.header.x-to}/{$request.path.note}": item()}}, "/notes/{note}")
    assert changes(old, new) == []


def test_callbacks_at_one_url_are_told_apart_by_name():
    named = {"a": {URL: item(requestBody=content(TEXT))}, "b": {URL: item(requestBody=content(WHOLE))}}
    assert changes(registering(named), registering(dict(reversed(named.items())))) == []


def test_the_security_of_the_api_is_not_that_of_its_callbacks():
    spec = PLACES["callback"](item())
    assert verdicts(spec | {"security": [{"Key": []}]}, spec) == {("security-removed", S)}


def test_the_callback_of_a_webhook_is_sent_by_the_client():
    def spec(*required):
        return PLACES["webhook"](item(callbacks={"ack": {URL: item(requestBody=content(thing(*required, id=TEXT)))}}))

    assert verdicts(spec(), spec("id")) == {("request-became-required", B)}


def test_a_callback_may_contain_itself():
    def spec(schema):
        again = {"again": {"$ref": "#/components/callbacks/Again"}}
        return registering(again, callbacks={"Again": {URL: item(requestBody=content(schema), callbacks=again)}})

    assert verdicts(spec(TEXT), spec(WHOLE)) == {("response-type-changed", B), ("request-type-changed", B)}


@pytest.mark.parametrize("written", [None, [], "text", {"a": None}, {"a": {URL: 1}}, {"a": {"$ref": "#/gone"}}])
def test_callbacks_that_cannot_be_read_leave_the_rest_to_be_compared(written):
    assert verdicts(posting(), posting(callbacks=written, deprecated=True)) == {("operation-deprecated", S)}
