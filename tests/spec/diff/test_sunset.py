"""Removals of what has an `x-sunset` date."""

from datetime import date

import pytest

from tests.support.specs_to_diff import changes, content, document, posting, thing

TEXT = {"type": "string"}
EVE, DAY = date(2030, 6, 29), date(2030, 6, 30)
LEAVING = {"deprecated": True, "x-sunset": "2030-06-30"}
NOTHING = document({})
# A spec with the thing, a spec without it, and how its rules start
THINGS = {
    "operation": (posting(**LEAVING), NOTHING, "operation"),
    "path": (document({"/notes": {"x-sunset": "2030-06-30", "get": {"deprecated": True}}}), NOTHING, "operation"),
    "webhook": (document({}, webhooks={"done": {"post": LEAVING}}), NOTHING, "operation"),
    "callback": (posting(callbacks={"done": {"{$url}": {"post": LEAVING}}}), posting(), "operation"),
    "Swagger": ({"swagger": "2.0", "paths": {"/notes": {"get": LEAVING}}}, NOTHING, "operation"),
    "parameter": (posting(parameters=[{"name": "q", "in": "query", "schema": TEXT} | LEAVING]), posting(), "request"),
    "header": (posting(responses={"200": {"headers": {"X-A": {"schema": TEXT} | LEAVING}}}), posting(), "response"),
    "property": (
        posting(
            {"Old": TEXT | LEAVING}, responses={"200": content(thing("a", a={"$ref": "#/components/schemas/Old"}))}
        ),
        posting(responses={"200": content(thing())}),
        "response",
    ),
}


def verdict(old, new, today):
    (change,) = changes(old, new, today)
    return change.rule, change.level


@pytest.mark.parametrize(("old", "new", "start"), THINGS.values(), ids=THINGS)
def test_a_removal_is_breaking_until_the_date(old, new, start):
    assert verdict(old, new, EVE) == (f"{start}-removed-before-sunset", "breaking")
    assert verdict(old, new, DAY) == (f"{start}-removed-after-sunset", "safe")


@pytest.mark.parametrize("written", ["2030-06-30T12:00:00Z", "2030-06-30t12:00:00z", "Sun, 30 Jun 2030 12:00:00 GMT"])
def test_a_time_counts_as_its_day(written):
    (change,) = changes(posting(**LEAVING | {"x-sunset": written}), NOTHING, EVE)
    assert change.message == "was removed before its sunset date, 2030-06-30"


@pytest.mark.parametrize(
    "keys", [{"x-sunset": "soon"}, {"x-sunset": "2030-13-01"}, {"x-sunset": {}}, {"deprecated": False}]
)
def test_only_a_clear_notice_excuses_a_removal(keys):
    assert verdict(posting(**LEAVING | keys), NOTHING, DAY) == ("operation-removed", "breaking")


def test_a_date_may_be_put_off_and_not_brought_forward():
    early, late = posting(**LEAVING), posting(**LEAVING | {"x-sunset": "2031-01-01"})
    assert (changes(early, late, EVE), verdict(late, early, EVE)) == ([], ("sunset-moved-earlier", "warning"))
