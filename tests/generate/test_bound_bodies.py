"""Bodies that take their values from a link, or name the thing that their path names."""

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.load import parse_spec
from tests.support.rest import NUMBER, TEXT, collection, document, obj, op
from tests.support.small_specs import content
from tests.support.wire import FILE, MULTIPART, having

DRAFT = obj(seal_=TEXT)


def last_case(operations):
    happy = happy_cases(ApiModel(parse_spec(document(operations), "spec.json"), Settings()))
    return next(case for case in happy.cases if case.operation == [*operations][-1]), happy.resources


def linked(expression, takes=DRAFT, gives=DRAFT, source="POST /estimates"):
    links = {"links": {"it": {"operationId": "file", "requestBody": expression}}}
    made = op(obj(title_=TEXT) if source.startswith("POST") else None, obj(id=NUMBER, draft=gives), 201, links)
    case, resources = last_case({source: made, "POST /deeds": op(takes, operationId="file")})
    return case.body, {name: path for resource in resources.values() for name, path in resource.capture.items()}


@pytest.mark.parametrize("expression", ["$response.body#/draft", "{$response.body#/draft}"])
def test_a_linked_object_is_taken_field_by_field(expression):
    assert linked(expression) == ({"seal": "${estimate.seal}"}, {"seal": "$.draft.seal"})


def test_it_is_taken_whole_where_a_field_would_be_lost():
    draft = obj(seal_=TEXT, note=TEXT)
    assert linked("$response.body#/draft", draft, draft) == ("${estimate.draft}", {"draft": "$.draft"})


def test_a_linked_value_with_expressions_and_constants():
    takes = obj(owner_id_=NUMBER, about=obj(line=TEXT), rush={"type": "boolean"})
    body = {"owner_id": "$response.body#/id", "about": {"line": "for {$response.body#/draft/seal} ${x}"}, "rush": True}
    assert linked(body, takes)[0] == {
        "owner_id": "${estimate.id}",
        "about": {"line": "for ${estimate.seal} $${x}"},
        "rush": True,
    }


def test_a_link_may_name_what_its_source_sent():
    assert linked("$request.body", obj(title_=TEXT))[0] == {"title": "${estimate.title}"}


def test_a_write_takes_nothing_from_a_read():
    assert linked("$response.body#/draft", source="GET /estimates") == ({"seal": "example"}, {})


@pytest.mark.parametrize(
    ("line", "takes", "body"),
    [
        ("PATCH /hives/{id}", obj(data_=obj(id_=TEXT)), {"data": {"id": "${hive.id}"}}),
        ("PATCH /hives/{hiveId}", obj(data_=obj(id=TEXT)), {"data": {"id": "${hive.id}"}}),
        ("PUT /hives/{id}", obj(hive_=obj(id_=TEXT)), {"hive": {"id": "${hive.id}"}}),
        ("PUT /hives/{id}", obj(hive_id_=TEXT), {"hive_id": "${hive.id}"}),
        ("POST /hives/{id}", obj(id_=TEXT), {"id": "${hive.id}"}),
        ("PUT /hives/{name}", obj(metadata_=obj(name_=TEXT)), {"metadata": {"name": "${hive.name}"}}),
        ("PATCH /hives/{name}", obj(data_=obj(id_=TEXT)), {"data": {"id": "${hive.id}"}}),
    ],
)
def test_a_body_names_the_thing_of_its_path(line, takes, body):
    case, _ = last_case({"POST /hives": op(obj(name_=TEXT), obj(id=TEXT, name=TEXT), 201), line: op(takes)})
    assert (case.body, case.skip) == (body, None)


@pytest.mark.parametrize(
    ("line", "takes"),
    [
        ("PATCH /hives/{id}", obj(queen_=obj(id_=TEXT))),
        ("PATCH /hives/{id}/relationships/queen", obj(data_=obj(id_=TEXT))),
        ("PUT /hives/{id}", obj(data_=obj(relationships_=obj(queen_=obj(data_=obj(id_=TEXT)))))),
    ],
)
def test_the_id_of_another_thing_is_not_the_paths(line, takes):
    case, _ = last_case({"POST /hives": op(obj(name_=TEXT), obj(id=TEXT), 201), line: op(takes)})
    assert case.path.startswith("/hives/${hive.id}")
    assert "hive" not in str(case.body)


@pytest.mark.parametrize("name", ["report", "content", "name", "hive"])
@pytest.mark.parametrize("schema", [FILE, {}])
def test_no_name_or_key_takes_the_place_of_a_file(name, schema):
    body = content(having(**{name: schema}), MULTIPART, encoding={name: {"contentType": "application/pdf"}})
    upload = op(None, obj(id=NUMBER), 201) | {"requestBody": body}
    case, _ = last_case(collection("/hives", obj(name_=TEXT), obj(id=NUMBER)) | {"POST /reports": upload})
    assert case.multipart[name].base64.startswith("JVBERi")
