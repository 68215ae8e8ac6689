"""The judge, by the effect of an operation and the source of its keys."""

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.model import ApiModel, ComposedRequest, Refusal, SentKey, Source, Use, judge
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.spec.load import parse_spec
from tests.support.rest import NUMBER, TEXT, collection, document, obj, op

OPERATIONS = (
    collection("/orders", obj(name_=TEXT), obj(id=NUMBER))
    | collection("/orders/{order_id}/notes", obj(), obj(id=NUMBER))
    | {key: op(obj()) for key in ("POST /orders/{id}/pay", "POST /orders/search", "POST /warm")}
    | {"POST /orders/cancel": op(obj(order_id_=NUMBER))}
    | {key: op(obj(id=NUMBER)) for key in ("PUT /orders", "POST /refund", "PUT /settings", "PUT /me", "DELETE /orders")}
)


def verdict(operation, *path, body=None, selects=False, effects=None, above=Use.MAY_CHANGE):
    model = ApiModel(parse_spec(document(OPERATIONS), "spec.json"), Settings(effects=effects or {}))
    endpoint = model.endpoint(model.spec.operation(operation))
    keys = [
        SentKey(Slot(key.place, {}, True, 1), source) for key, source in zip(endpoint.route.keys, path, strict=True)
    ]
    keys[:-1] = [key._replace(use=above) for key in keys[:-1]]
    others = (
        [SentKey(Slot(("body", "order_id"), {}, True, 1), body, Use.SELECTS if selects else Use.MAY_CHANGE)]
        if body
        else []
    )
    return judge(ComposedRequest(endpoint, keys, others))


def allowed(judged):
    return {source for source in Source if judged(source).is_allowed}


def test_a_read_may_have_any_key():
    assert allowed(lambda source: verdict("GET /orders/{id}", source)) == set(Source)


@pytest.mark.parametrize("operation", ["DELETE /orders/{id}", "PATCH /orders/{id}"])
def test_only_what_is_ours_or_nobodys_is_changed_or_deleted(operation):
    assert allowed(lambda source: verdict(operation, source)) == {Source.OWN, Source.UNUSED}


def test_an_action_may_also_go_to_what_a_person_named():
    expected = {Source.OWN, Source.UNUSED, Source.PINNED}
    assert allowed(lambda source: verdict("POST /orders/{id}/pay", source)) == expected
    assert not verdict("POST /orders/{id}/pay", Source.PINNED).may_be_varied


def test_a_child_is_made_only_under_a_parent_that_is_ours_or_named_by_a_person():
    expected = {Source.OWN, Source.UNUSED, Source.PINNED}
    assert allowed(lambda source: verdict("POST /orders/{order_id}/notes", source)) == expected


@pytest.mark.parametrize(
    ("use", "is_cleaned_up", "expected"),
    [(Use.MENTIONS, True, True), (Use.MENTIONS, False, False), (Use.MAY_CHANGE, True, False)],
)
def test_a_creation_under_an_existing_parent_is_varied_only_if_it_leaves_no_trace(use, is_cleaned_up, expected):
    endpoint = verdict("POST /orders/{order_id}/notes", Source.PINNED).endpoint
    parent = SentKey(Slot(endpoint.route.keys[0].place, {}, True, 1), Source.PINNED, use)
    assert judge(ComposedRequest(endpoint, [parent], is_cleaned_up=is_cleaned_up)).may_be_varied is expected


def test_the_parent_of_our_own_target_may_be_listed_but_not_guessed():
    assert verdict("DELETE /orders/{order_id}/notes/{id}", Source.LISTED, Source.OWN, above=Use.MENTIONS).is_confined
    assert not verdict("DELETE /orders/{order_id}/notes/{id}", Source.LISTED, Source.OWN).is_allowed
    refused = verdict("DELETE /orders/{order_id}/notes/{id}", Source.GUESSED, Source.OWN)
    assert (refused.refusal, refused.key.slot.name) == (Refusal.UNKNOWN_KEY, "order_id")


def test_a_key_in_the_body_is_a_target_only_if_it_selects():
    assert allowed(lambda source: verdict("PUT /orders", body=source, selects=True)) == {Source.OWN}
    assert verdict("PUT /orders", body=Source.OWN).refusal is Refusal.NOT_OWN


@pytest.mark.parametrize("source", [Source.GUESSED, Source.LISTED, Source.EXAMPLE])
def test_a_key_that_may_be_anyones_is_not_written_to(source):
    assert verdict("POST /orders", body=source).refusal is Refusal.UNKNOWN_KEY
    assert verdict("POST /orders/cancel", body=source).refusal is Refusal.UNKNOWN_KEY


def test_a_write_of_unknown_effect_waits_for_a_pin():
    assert verdict("POST /warm").pin.line == '"POST /warm" = "reads"'
    assert verdict("POST /warm", effects={"POST /warm": "reads"}).is_allowed


def test_an_action_that_names_nothing_is_refused():
    assert verdict("POST /orders/cancel").refusal is Refusal.NOT_OWN
    assert verdict("POST /orders/cancel", body=Source.OWN).is_allowed


@pytest.mark.parametrize("operation", ["PUT /settings", "PUT /me", "DELETE /orders"])
def test_no_key_makes_a_wide_effect_safe(operation):
    assert verdict(operation, body=Source.OWN, selects=True).refusal is Refusal.EFFECT


@pytest.mark.parametrize("effect", ["bulk", "account", "server", "unknown"])
def test_a_pin_stops_any_operation(effect):
    pins = {"GET /orders/{id}": effect}
    assert verdict("GET /orders/{id}", Source.OWN, effects=pins).refusal is Refusal.EFFECT


def test_a_get_that_is_pinned_as_a_write_is_judged_as_one():
    pins = {"GET /orders/{id}": "deletes"}
    assert verdict("GET /orders/{id}", Source.LISTED, effects=pins).refusal is Refusal.NOT_OWN
