"""Odd numbers and names in a server's words, and in the fields that they are matched with."""

import json

import httpx
import pytest

from pytest_lingtest.calibrate.error_parser import ServerError
from pytest_lingtest.calibrate.suggested_values import following
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.response import Response
from tests.support.rest import TEXT, Store, obj, op
from tests.support.server import Reply


@pytest.mark.parametrize(("written", "limit"), [("-007", -7), ("-0.5", -0.5), ("010", 10)])
def test_a_limit_is_read_however_it_is_padded(written, limit):
    assert next(following(Slot(("body", "size"), {}, True, 1), f"must be at least {written}")) == limit


def test_a_field_whose_name_is_thousands_of_digits():
    body = json.dumps({"field": "9" * 5000, "message": "is wrong"}).encode()
    (message,) = ServerError.of(Response(400, httpx.Headers(), body, httpx.Request("GET", "/"))).messages
    assert message.text == "is wrong"


def test_a_property_whose_name_has_no_word(project):
    project.generate({"POST /users": op(obj(name_=TEXT, **{"$": {"type": "object"}}), status=201)})
    api = Store({"POST /users": lambda seen: None if "city" in seen.json else Reply(422, "city is required")})
    project.calibrate(api)
    assert project.run(api) == {"post_users": "passed"}
