"""What is taken for a read and what is not, where one sign alone would mislead."""

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.load import parse_spec
from tests.support.rest import NUMBER, TEXT, collection, document, listing, obj, op

THING = obj(id=NUMBER, name=TEXT)
KEY = [{"name": "id", "in": "query", "required": True, "schema": NUMBER}]


def model_of(operations):
    return ApiModel(parse_spec(document(operations), "spec.json"), Settings())


@pytest.mark.parametrize(
    ("line", "operation", "effect"),
    [
        ("POST /orders/search", op(obj()), "reads"),
        ("POST /markdown", op(obj(text=TEXT), summary="Render a text"), "reads"),
        ("POST /getOrder", op(obj(order_id_=NUMBER), THING), "reads"),
        ("POST /orders/search", op(obj(), status=201), "creates"),
        ("POST /orders/validate", op(obj(order_id_=NUMBER), summary="Validate an order"), "acts"),
        ("POST /my/follows/search", op(obj()), "account"),
        ("POST /keys/current", op(summary="Get a new key"), "unknown"),
        ("POST /bestellungen/abschluss", op(obj(limit=NUMBER), listing(THING)), "unknown"),
        ("GET /goods/delete", op(returns=THING, parameters=KEY), "deletes"),
        ("GET /schedule-for-stop", op(returns=THING, parameters=KEY), "reads"),
        ("GET /reports/{id}/download", op(status=204), "reads"),
    ],
)
def test_effect(line, operation, effect):
    model = model_of({line: operation})
    assert model.endpoint(model.spec.operation(line)).effect == effect


@pytest.mark.parametrize(("noun", "is_sent"), [("product", True), ("invoice", False)])
def test_a_creation_may_refer_to_a_listed_thing_only_if_it_plainly_leaves_it_alone(noun, is_sent):
    other = {f"GET /{noun}s/{{id}}": op(returns=obj(id=NUMBER, status=TEXT))}
    model = model_of(other | collection("/orders", obj(name_=TEXT, **{f"{noun}_id_": NUMBER}), THING))
    (case,) = (case for case in happy_cases(model).cases if case.operation == "POST /orders")
    assert (case.skip is None) == is_sent
