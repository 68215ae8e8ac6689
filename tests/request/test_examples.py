"""Which of a spec's examples a request takes, and examples in files."""

import json

import pytest

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.run.request import build_request
from pytest_lingtest.spec.load import load_spec, parse_spec
from pytest_lingtest.workflows.generate import build_cases
from tests.support.server import Reply, serve
from tests.support.small_specs import content, spec_with
from tests.support.wire import FILE, TEXT, WHOLE, having, sent, step_in

OBJECT = {"type": "object"}


def named(*names):
    return {"examples": {name: {"value": name} for name in names}}


def query(name, examples, **keys):
    return {"name": name, "in": "query", "required": True, "schema": TEXT} | examples | keys


def answering(**names_by_status):
    return {status[1:]: content({}, **named(*names)) for status, names in names_by_status.items()}


@pytest.mark.parametrize(
    ("names", "responses", "value"),
    [
        (["gone", "there"], answering(_200=[], _404=["gone"]), "there"),
        (["gone", "there"], answering(_200=[], _4XX=["gone"]), "there"),
        (["gone", "there"], answering(_200=[], _default=["gone"]), "there"),
        (["gone"], answering(_200=[], _404=["gone"]), "example"),
        (["other", "shown"], answering(_200=["shown"]), "shown"),
        (["both", "there"], answering(_200=["both"], _404=["both"]), "both"),
        (["default", "there"], answering(_200=[], _404=["default"]), "default"),
        (["example-1", "there"], answering(_200=[], _404=["example-1"]), "example-1"),
        (["invalidSymbol", "404", "there"], {}, "there"),
        (["error", "there"], {}, "there"),
        (["error"], {}, "error"),
    ],
)
def test_an_example_of_an_error_is_not_sent(names, responses, value):
    operation = {"parameters": [query("q", named(*names))], "requestBody": content(TEXT, **named(*names))}
    request = sent(operation | {"responses": responses})
    assert (request.target, json.loads(request.content)) == (f"/things?q={value}", value)


def test_examples_of_one_name_go_together():
    parameters = [query("a", named("alone", "cat", "dog")), query("b", named("dog", "cat"))]
    assert sent({"parameters": parameters}).target == "/things?a=cat&b=cat"


def test_swaggers_named_examples():
    examples = {"invalid": {"a": 0}, "usual": {"summary": "As a rule", "value": {"a": 5}}}
    body = {"name": "body", "in": "body", "schema": having(a=WHOLE), "x-examples": examples}
    assert sent({"parameters": [body]}, version="2.0").content == b'{"a":5}'


def test_a_reads_error_example_expects_its_error():
    operation = {
        "parameters": [query("text", named("gone", "there", "other", "expired"))],
        "responses": answering(_200=[], _404=["gone"], _401=["expired"]),
    }
    cases = build_cases(spec_with(operation, "GET /things"), Settings(), ["happy", "boundary", "negative"]).cases
    assert {(it.kind, it.query["text"], it.expected_status) for it in cases if it.query} == {
        ("happy", "there", 200),
        ("boundary", "other", 200),
        ("negative", "gone", 404),
    }


def test_serialized_values():
    examples = {"examples": {"one": {"serializedValue": "q=a%20b"}}}
    body = content(OBJECT, examples={"one": {"serializedValue": '{"a": 5}'}})
    request = sent({"parameters": [query("q", examples)], "requestBody": body}, version="3.2.0")
    assert (request.target, request.content) == ("/things?q=a%20b", b'{"a":5}')


def document(example, schema=OBJECT, media_type="application/json"):
    body = content(schema, media_type, examples={"one": example})
    return {"openapi": "3.1.0", "paths": {"/things": {"post": {"requestBody": body}}}}


def body_of(spec):
    return build_request(step_in(spec), str).content


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    return tmp_path / "project"


@pytest.mark.parametrize(
    ("name", "data", "schema", "media_type", "body"),
    [
        ("a b.json", b'\xef\xbb\xbf{"a": "${x}"}', OBJECT, "application/json", b'{"a":"${x}"}'),
        ("a.yaml", b"a: NO", OBJECT, "application/json", b'{"a":"NO"}'),
        ("a.json", b'{"a": "text"}', having(a=WHOLE), "application/json", b'{"a":1}'),
        ("a.json", b'{"a": 5}', having(a=WHOLE), "application/x-www-form-urlencoded", b"a=5"),
        ("a.xml", b"<a>5</a>", having(a=WHOLE), "application/xml", b"<a>5</a>"),
        ("a.csv", b"a\r\n5\r\n", TEXT, "text/csv", b"a\r\n5\r\n"),
        ("a.pdf", b"%PDF-1.7 ours", FILE, "application/pdf", b"%PDF-1.7 ours"),
        ("a.mp4", b"\0\xff", FILE, "video/mp4", b"\0\xff"),
    ],
)
def test_an_example_in_a_file(project, name, data, schema, media_type, body):
    (project / name).write_bytes(data)
    written = document({"externalValue": name.replace(" ", "%20")}, schema, media_type)
    assert body_of(parse_spec(written, str(project / "spec.json"))) == body


def test_it_is_relative_to_the_document_that_names_it(project):
    (project / "inner").mkdir()
    (project / "inner/examples.json").write_text('{"One": {"externalValue": "a.json"}}')
    (project / "inner/a.json").write_text('{"a": 5}')
    written = document({"$ref": "inner/examples.json#/One", "summary": "one"})
    assert body_of(parse_spec(written, str(project / "spec.json"))) == b'{"a":5}'


def test_a_parameters_example_in_a_file(project):
    (project / "q.txt").write_text("50%25 off\n")
    operation = {"parameters": [query("q", {"examples": {"one": {"externalValue": "q.txt"}}})]}
    spec = parse_spec({"openapi": "3.1.0", "paths": {"/a": {"get": operation}}}, str(project / "spec.json"))
    assert step_in(spec).query == {"q": "50% off"}


@pytest.mark.parametrize(
    ("address", "problem"),
    [("../a.json", "outside the spec's project"), ("no.json", "no such"), ("big.json", "too long")],
)
def test_one_that_cannot_be_used_is_a_warning(project, address, problem):
    (project.parent / "a.json").write_text('{"a": 5}')
    (project / "big.json").write_text(json.dumps({"a": "x" * 30_000}))
    spec = parse_spec(document({"externalValue": address}), str(project / "spec.json"))
    assert body_of(spec) == b"{}"
    assert [problem in warning for warning in spec.warnings] == [True]


def test_a_url_is_read_within_the_bounds_of_a_reference(project):
    with serve({"GET /a.json": {"a": 5}}) as server:
        written, source = document({"externalValue": f"{server.url}/a.json"}), str(project / "spec.json")
        assert (body_of(parse_spec(written, source)), server.seen) == (b"{}", [])
        assert body_of(parse_spec(written, source, Limits(allow_refs=(server.url,)))) == b'{"a":5}'


def test_a_saved_copy_keeps_the_example_and_a_responses_is_not_fetched():
    written = document({"externalValue": "a.json"})
    written["paths"]["/things"]["post"]["responses"] = {"200": content({}, examples={"b": {"externalValue": "b.json"}})}
    with serve({"GET /spec.json": Reply(200, written), "GET /a.json": {"a": 5}}) as server:
        spec = load_spec(f"{server.url}/spec.json")
        assert body_of(spec) == body_of(parse_spec(spec.bundled())) == b'{"a":5}'
    assert [seen.path for seen in server.seen] == ["/spec.json", "/a.json"]
