"""Accept, delimiters and reserved characters, as they are sent."""

import pytest

from pytest_lingtest.cases.steps import Step
from pytest_lingtest.request.render import changed_keys, read, render
from pytest_lingtest.run.request import build_request
from tests.support.small_specs import content, ref, spec_with
from tests.support.wire import FORM, TEXT, WHOLE, having, list_of, sent, step_in

JSON, V2 = "application/json", "application/vnd.shop.v2+json"


def offering(*media_types):
    return {"content": {name: {"schema": {}} for name in media_types}}


def parameter(example, location="query", **keys):
    schema = list_of(TEXT) if isinstance(example, list) else {"type": "object"} if isinstance(example, dict) else TEXT
    return {
        "parameters": [{"name": "it", "in": location, "required": True, "schema": schema, "example": example} | keys]
    }


@pytest.mark.parametrize(
    ("responses", "accept"),
    [
        ({"200": offering(JSON), "404": offering("application/problem+json")}, None),
        ({"200": offering(f"{JSON}; charset=utf-8")}, None),
        ({"200": offering("text/plain", JSON, "text/json", "application/*+json")}, None),
        ({"200": offering("*/*")}, None),
        ({"200": offering("application/octet-stream")}, None),
        ({"204": {}, "default": offering("text/html")}, None),
        ({"200": offering("not a type", "text/é")}, None),
        ({"200": offering(V2)}, V2),
        ({"default": offering(V2)}, V2),
        ({"2XX": {"$ref": "#/components/responses/Ok"}}, V2),
        ({"200": offering(f"{JSON}; version=2")}, f"{JSON}; version=2"),
        ({"200": offering("application/xml", JSON)}, JSON),
        ({"200": offering("text/csv"), "404": offering(JSON)}, f"text/csv, {JSON};q=0.5"),
    ],
)
def test_accept_is_written_only_where_it_matters(responses, accept):
    request = sent({"responses": responses}, components={"responses": {"Ok": offering(V2)}})
    assert request.headers.get("Accept") == accept


@pytest.mark.parametrize("response", [{}, {"schema": {"type": "object"}}, {"schema": {"type": "file"}}])
def test_accept_follows_swaggers_produces(response):
    assert sent({"responses": {"200": response}}, version="2.0", produces=[V2]).headers == {"Accept": V2}
    assert sent({"responses": {"200": response}, "produces": [JSON]}, version="2.0", produces=[V2]).headers == {}


def test_a_required_accept_parameter_gives_the_value():
    header = {"name": "accept", "in": "header", "required": True, "schema": ref("Version")}
    operation = {"parameters": [header], "responses": {"200": offering(JSON)}}
    assert sent(operation, components={"schemas": {"Version": {"enum": [V2]}}}).headers == {"Accept": V2}


def test_a_requests_own_accept_wins():
    request = sent({"responses": {"200": offering(V2)}}, put=(("header", "accept"), "text/csv"))
    assert request.headers == {"accept": "text/csv"}


@pytest.mark.parametrize(
    ("example", "keys", "query"),
    [
        (["a,b", "c"], {"explode": False}, "it=a%2Cb,c"),
        (["a,b"], {"explode": False}, "it=a%2Cb"),
        (["a,b", "c"], {}, "it=a%2Cb&it=c"),
        ({"k,1": "a,b"}, {"explode": False}, "it=k%2C1,a%2Cb"),
        (["a|b", "c"], {"style": "pipeDelimited"}, "it=a%7Cb|c"),
        (["a", "c"], {"style": "pipeDelimited"}, "it=a%7Cc"),
        ("a/b:c?d$e&f+g#[", {"allowReserved": True}, "it=a/b:c?d$e%26f%2Bg%23%5B"),
        ("a%2Fb 5%", {"allowReserved": True}, "it=a%2Fb%205%25"),
        (["a/b,c", "d"], {"allowReserved": True, "explode": False}, "it=a/b%2Cc,d"),
        ({"k": "a/b"}, {"allowReserved": True, "explode": False}, "it=k,a/b"),
        ({"k": "a/b"}, {"allowReserved": True, "style": "deepObject"}, "it%5Bk%5D=a/b"),
    ],
)
def test_queries_and_forms(example, keys, query):
    operation = parameter(example, **keys)
    assert sent(operation).target == f"/things?{query}"
    schema = having(it=operation["parameters"][0]["schema"])
    body = content(schema, FORM, example={"it": example}, encoding={"it": keys})
    assert sent({"requestBody": body}).content.decode() == query


@pytest.mark.parametrize(
    ("keys", "captured", "query"),
    [
        ({"explode": False}, "a,b", "it=a%2Cb,c"),
        ({"explode": False}, ["a,b", 2], "it=a%2Cb,2,c"),
        ({"style": "pipeDelimited"}, "a|b", "it=a%7Cb|c"),
        ({"allowReserved": True}, "a/b&", "it=a/b%26&it=c"),
    ],
)
def test_an_item_that_is_filled_at_run_time(keys, captured, query):
    request = sent(parameter(["x", "c"], **keys), put=(("query", "it", 0), "${port.name}"), captured=captured)
    assert request.target == f"/things?{query}"


@pytest.mark.parametrize(
    ("example", "keys", "path"),
    [
        (["a,b", "c"], {}, "/a%2Cb,c"),
        (["a.b", "c"], {"style": "label", "explode": True}, "/.a%2Eb.c"),
        (["a;b", "c"], {"style": "matrix", "explode": True, "allowReserved": True}, "/;it=a%3Bb;it=c"),
        (["a:b,c", "d"], {"allowReserved": True}, "/a:b%2Cc,d"),
        (["a|b", "c"], {"style": "pipeDelimited"}, "/a%7Cb|c"),
    ],
)
def test_paths(example, keys, path):
    assert sent(parameter(example, "path", **keys), "GET /{it}").target == path


def test_a_cookie():
    assert sent(parameter(["a,b", "c"], "cookie", explode=False)).headers == {"Cookie": "it=a%2Cb,c"}


def test_a_swagger_list():
    listed = {"name": "it", "in": "query", "required": True, "x-example": ["a,b", "c"], **list_of(TEXT)}
    assert sent({"parameters": [listed]}, version="2.0").target == "/things?it=a%2Cb,c"


def test_a_case_has_no_style_keys_that_change_nothing():
    ids = parameter([1, 2], explode=False, schema=list_of(WHOLE))
    steps = [step_in(spec_with(parameter(["a", "b"], explode=False, allowReserved=True)))]
    steps += [step_in(spec_with(ids), (("query", "it", 0), "${a.id}"))]
    assert [step.content("operation", "method", "path") for step in steps] == [
        {"query": {"it": "a,b"}},
        {"query": {"it": "${a.id},2"}},
    ]


def test_a_change_to_an_older_case_sends_each_field_once():
    spec = spec_with(parameter("a/b", allowReserved=True), "GET /things")
    old = Step(method="GET", path="/things?it=a/b")
    request = read(old, spec.operations[0], spec)
    after = render(request.put(("query", "page"), 2))
    new = old.changed(**{key: after[key] for key in changed_keys(render(request), after) if key in after})
    assert build_request(new, str).target == "/things?it=a/b&page=2"
