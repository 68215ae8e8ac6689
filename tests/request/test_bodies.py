"""A body is written in its media type, or its case is skipped."""

import base64
import json

import pytest

from pytest_lingtest.request.bodies import write_body
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.run.request import build_request
from pytest_lingtest.workflows.call import step_for
from tests.support.small_specs import content, ref, spec_with
from tests.support.wire import FILE, FORM, MULTIPART, TEXT, WHOLE, having, list_of, parts_of, sent

ROW = having(a=WHOLE, b=TEXT | {"example": 'x,"y"'})
ATTRIBUTE = WHOLE | {"xml": {"attribute": True}}
SCHEMAS = {
    "Cat": having(lives=ATTRIBUTE) | {"xml": {"name": "cat"}},
    "Dog": having(tricks=ATTRIBUTE),
    "Bike": {"allOf": [ref("Stored"), having(gears=WHOLE)]},
    "Van": having(doors=WHOLE, serial=WHOLE),
    "Stored": {"properties": {"serial": WHOLE | {"readOnly": True}}},
    "Vehicle": {"oneOf": [ref("Van"), ref("Bike")]},
    "Weights": list_of(WHOLE),
    "Shape": having(kind=TEXT) | {"discriminator": {"propertyName": "kind", "mapping": {"disc": "Disc"}}},
    "Disc": {"allOf": [ref("Shape"), ref("Stored")]},
}
XML, LINES, SEQUENCE = "application/xml", "application/jsonl", "application/json-seq"


def posted(body, **keys):
    return sent({"requestBody": body}, version="3.2.0", components={"schemas": SCHEMAS}, **keys)


def of_items(media_type, schema):
    return {"content": {media_type: {"itemSchema": schema}}}


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (content(list_of(ROW), "text/csv"), 'a,b\r\n1,"x,""y"""\r\n'),
        (content(ROW, "text/csv; header=absent"), '1,"x,""y"""\r\n'),
        (content(having(a=having(b=WHOLE), c=WHOLE), "text/tab-separated-values"), "a.b\tc\r\n1\t1\r\n"),
        (content(list_of(list_of(WHOLE)), "text/csv"), "1\r\n"),
        (content(list_of(having(a=WHOLE)), "text/csv", example='[{"a": 5}]'), "a\r\n5\r\n"),
        (content(list_of(ROW), "text/csv", example="a,b\n5,z\n"), "a,b\n5,z\n"),
        (content(having(a=list_of(WHOLE)), "application/x-yaml"), "a:\n- 1\n"),
        (content(list_of(TEXT | {"format": "uri"}), "text/uri-list"), "https://example.com\r\n"),
        (content(WHOLE, "text/plain"), "1"),
        (content(list_of(TEXT | {"format": "byte"}), "application/octet-stream"), "example"),
        (content(TEXT, "text/plain", example='{"a": 1}'), '{"a": 1}'),
        (content(having(a=WHOLE), "application/csp-report"), '{"a":1}'),
        (of_items(SEQUENCE, having(a=WHOLE)), '\x1e{"a": 1}\n'),
        (of_items(LINES, list_of(WHOLE)), "[1]\n"),
        (content(list_of(WHOLE) | {"minItems": 2}, "application/geo+json-seq"), "\x1e1\n\x1e1\n"),
        (content(list_of(having(a=WHOLE)), SEQUENCE, example='{"a":5}\n{"a":6}'), '\x1e{"a":5}\n\x1e{"a":6}\n'),
        (content(list_of(having(a=WHOLE)), LINES, example='[{"a":5},{"a":6}]'), '{"a": 5}\n{"a": 6}\n'),
        (content(list_of(having(a=WHOLE)), LINES, example='{"a":5}'), '{"a": 5}\n'),
        (content(having(a=WHOLE), "application/json-lines"), '{"a": 1}\n'),
        (content(TEXT, "application/x-ndjson"), '{"name": "example"}\n'),
        (content(TEXT, SEQUENCE), '\x1e{"name": "example"}\n'),
        (of_items("text/event-stream", having(event={"const": "up"}, data=TEXT)), "event: up\ndata: example\n\n"),
        (content({"oneOf": [ref("Cat"), ref("Dog")]}, XML), '<cat lives="1" />'),
        (content({"anyOf": [ref("Cat"), ref("Dog")]}, XML, example={"tricks": 2}), '<Dog tricks="2" />'),
        (content(having(pet={"oneOf": [ref("Dog"), ref("Cat")]}), XML), '<root><pet tricks="1" /></root>'),
        (content(having(pet=list_of({"oneOf": [ref("Cat"), TEXT]})), XML), '<root><cat lives="1" /></root>'),
        (
            content({"allOf": [having(a=WHOLE), {"oneOf": [ref("Dog"), ref("Van")]}]}, XML),
            '<Dog tricks="1"><a>1</a></Dog>',
        ),
        (content(having(a=having(b=WHOLE) | {"xml": {"nodeType": "none"}}), XML), "<root><b>1</b></root>"),
        (content(ref("Cat"), XML, example='{"lives": 9}'), '<cat lives="9" />'),
        (content(having(a=WHOLE, b=list_of(TEXT)), FORM, example="a=5&b=x+y&b=z"), "a=5&b=x%20y&b=z"),
        (
            content(having(a=ref("Cat")), FORM, encoding={"a": {"contentType": XML}}),
            "a=%3Ccat%20lives%3D%221%22%20%2F%3E",
        ),
    ],
)
def test_text_in_the_media_type(body, text):
    request = posted(body)
    assert (request.headers["Content-Type"], request.content.decode()) == (next(iter(body["content"])), text)


@pytest.mark.parametrize(
    "body",
    [
        *(content(ROW, name) for name in ("text/plain", "application/octet-stream", "application/msgpack", "text/*")),
        content(ROW, "application/toml"),
        content(WHOLE, "application/cbor"),
        content(FILE, "video/webm"),
        content(list_of(ROW), FORM),
        content(list_of(ROW), MULTIPART),
        content(having(a=ROW), MULTIPART, encoding={"a": {"contentType": "application/x-protobuf"}}),
        content(list_of(list_of(TEXT)), "multipart/mixed", itemEncoding={"contentType": "multipart/mixed"}),
    ],
)
def test_what_cannot_be_written_is_skipped(body):
    with pytest.raises(Unfillable, match=r"^the body.* (cannot be written|needs a real file|gives no names)"):
        posted(body)


def test_another_type_is_taken_if_one_cannot_be_written():
    request = posted({"content": {name: {"schema": having(a=WHOLE)} for name in ("application/cbor", "text/csv")}})
    assert (request.headers["Content-Type"], request.content) == ("text/csv", b"a\r\n1\r\n")


def test_data_that_replaces_a_text_is_labelled_as_json():
    spec = spec_with({"requestBody": content(ROW, "text/csv")})
    step = step_for(spec, "POST", "/things", body=[{"a": 5}])
    assert build_request(step, str).content == b"a\r\n5\r\n"
    assert write_body(spec.operations[0].body.media[0], {"a": 5}) == {"body": {"a": 5}}


def described(request):
    return [(it.get_content_type(), it["Content-Disposition"], it.get_payload(decode=True)) for it in parts_of(request)]


def test_each_part_is_written_in_its_own_type():
    in_a_string = TEXT | {"contentMediaType": "application/json", "contentSchema": ref("Weights")}
    schema = having(cat=ref("Cat"), rows=list_of(having(a=WHOLE)), weights=in_a_string)
    encoding = {"cat": {"contentType": XML}, "rows": {"contentType": "text/csv"}}
    assert described(posted(content(schema, MULTIPART, encoding=encoding))) == [
        (XML, 'form-data; name="cat"', b'<cat lives="1" />'),
        ("text/csv", 'form-data; name="rows"', b"a\r\n1\r\n"),
        ("application/json", 'form-data; name="weights"', b"[1]"),
    ]


@pytest.mark.parametrize("schema", [TEXT, FILE, having(b=WHOLE), list_of(FILE), list_of(WHOLE)])
@pytest.mark.parametrize("style", [{}, {"explode": False}])
def test_a_parts_headers(schema, style):
    headers = {
        "X-Page": {"required": True, "schema": ref("Weights"), "example": [1, 2]},
        "X-Shown": {"schema": TEXT, "example": "${env.HOME}"},
        "X-Optional": {"schema": TEXT},
        "Content-Type": {"required": True, "schema": TEXT},
    }
    (part,) = parts_of(posted(content(having(a=schema), MULTIPART, encoding={"a": {"headers": headers} | style})))
    assert {name: value for name, value in part.items() if name[0] == "X"} == {
        "X-Page": "1,2",
        "X-Shown": "${env.HOME}",
    }
    assert part["Content-Type"] != "example"


def test_parts_by_position():
    schema = {"type": "array", "prefixItems": [having(a=WHOLE), ref("Cat")], "items": {}, "minItems": 3}
    first = {"headers": {"Content-ID": {"schema": {"const": "<root>"}}}}
    encodings = {"prefixEncoding": [first, {"contentType": XML}], "itemEncoding": {"contentType": "image/*"}}
    request = posted(content(schema, 'multipart/related; type="application/json"; boundary=x', **encodings))
    *texts, picture = described(request)
    assert texts == [("application/json", None, b'{"a":1}'), (XML, None, b'<cat lives="1" />')]
    assert (*picture[:2], picture[2][:4]) == ("image/png", 'attachment; filename="example.png"', b"\x89PNG")
    assert parts_of(request)[0]["Content-ID"] == "<root>"
    assert request.headers["Content-Type"].startswith('multipart/related; type="application/json"; boundary=')


def test_positional_form_data_is_named_by_its_headers():
    named = [{"headers": {"Content-Disposition": {"schema": {"const": f'form-data; name="{it}"'}}}} for it in "ab"]
    request = posted(content(list_of(WHOLE), MULTIPART, prefixEncoding=named))
    assert [part.get_all("Content-Disposition") for part in parts_of(request)] == [
        ['form-data; name="a"'],
        ['form-data; name="b"'],
    ]


def test_a_stream_of_parts():
    assert described(posted(of_items("multipart/mixed", TEXT))) == [("text/plain", None, b"example")]


BIKE = {"serial": 7, "gears": 3}


@pytest.mark.parametrize(
    ("schema", "example", "body"),
    [
        (ref("Vehicle"), BIKE, {"gears": 3}),
        (ref("Vehicle"), {"serial": 7, "doors": 3}, {"serial": 7, "doors": 3}),
        (having(all=list_of(ref("Vehicle"))), {"all": [BIKE]}, {"all": [{"gears": 3}]}),
        ({"anyOf": [TEXT, {"oneOf": [ref("Vehicle"), ref("Cat")]}]}, BIKE, {"gears": 3}),
        ({"anyOf": [having(gears=WHOLE), ref("Stored")]}, BIKE, {"gears": 3}),
        ({"oneOf": [ref("Bike"), list_of(ref("Bike"))]}, [BIKE], [{"gears": 3}]),
        ({"allOf": [ref("Vehicle"), having(a=WHOLE)]}, BIKE | {"a": 5}, {"gears": 3, "a": 5}),
        ({"additionalProperties": ref("Vehicle")}, {"mine": BIKE}, {"mine": {"gears": 3}}),
        ({"prefixItems": [ref("Vehicle")]}, [BIKE], [{"gears": 3}]),
        ({"required": ["serial"], "oneOf": [ref("Bike"), ref("Cat")]}, BIKE, {"gears": 3}),
        (ref("Shape"), {"kind": "disc", "serial": 7}, {"kind": "disc"}),
        ({"properties": {"id": {"oneOf": [it | {"readOnly": True} for it in (TEXT, WHOLE)]}}}, {"id": 1}, {}),
    ],
)
def test_read_only_fields_of_a_branch_are_not_sent(schema, example, body):
    assert json.loads(posted(content(schema, example=example)).content) == body


def in_base64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ({"format": "date-span"}, "01:00:00"),
        ({"format": "TimeSpan"}, "01:00:00"),
        ({"format": "partial-time"}, "12:00:00"),
        ({"format": "date-time-local"}, "2030-01-15T12:00:00"),
        ({"format": "date_time"}, "2030-01-15T12:00:00Z"),
        ({"format": "year-month"}, "2030-01"),
        ({"format": "duration"}, "PT1H"),
        ({"format": "dd/MM/yyyy HH:mm"}, "15/01/2030 12:00"),
        ({"format": "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'"}, "2030-01-15T12:00:00.000Z"),
        ({"format": "%Y%m%d"}, "20300115"),
        ({"format": "unix-time"}, "1894708800"),
        ({"format": "unix-time", "type": "integer"}, 1894708800),
        ({"description": "The opening time, as HH:MM."}, "12:00"),
        ({"description": "A day (YYYY-MM-DD)"}, "2030-01-15"),
        ({"description": "An ISO 8601 duration"}, "PT1H"),
        ({"description": "Options, as a JSON string"}, "{}"),
        ({"contentMediaType": "application/json"}, "{}"),
        ({"contentMediaType": "application/geo+json", "contentSchema": ref("Bike")}, '{"gears":1}'),
        ({"allOf": [{"contentMediaType": "application/json"}, {"contentSchema": TEXT}]}, '"example"'),
        ({"contentMediaType": "application/json", "example": {"a": 5}}, '{"a":5}'),
        ({"contentEncoding": "base64", "contentSchema": ref("Weights")}, in_base64("[1]")),
        ({"contentMediaType": "text/csv"}, "name,value\r\nexample,1\r\n"),
        ({"contentMediaType": "application/yaml", "contentEncoding": "base64"}, in_base64("name: example\n")),
    ],
)
def test_what_a_string_is_said_to_hold(keys, value):
    assert json.loads(posted(content(having(it=TEXT | keys))).content) == {"it": value}
