"""From a model's answer, through review and convert, to a run against the example service."""

import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import SafetyError
from pytest_lingtest.workflows.review import open_review
from tests.support.cli import lingtest
from tests.support.example import SPEC, example_server
from tests.support.proposals import case, load, request, save
from tests.support.provider import scripted_provider
from tests.support.specs_to_diff import document

QUOTE = "A cart holds at most 20 lines"
NAMED = {"name": "p-${unique}"}
READ = case("Read", QUOTE, request("GET /projects/{id}"))


@pytest.fixture(scope="module")
def example():
    with example_server() as running:
        yield running


def approved(*cases):
    shutil.copy(SPEC, "openapi.yaml")
    with scripted_provider({"cases": cases}) as provider:
        assert lingtest("ai-generate", "prd.md", "--spec", "openapi.yaml", *provider.flags).code == 0
    names = [f"--approve={each['id']}" for each in load("ai-cases.json")["cases"]]
    assert lingtest("review", "ai-cases.json", "--by", "ann", *names).code == 0


def convert(output="out.json"):
    return lingtest("convert", "ai-cases.json", "-o", output)


def verdicts(example, path="out.json"):
    lingtest("run", path, "--base-url", example.base_url, "-H", example.header)
    return {result["case_id"]: result["status"] for result in load("lingtest-report.json")["results"]}


def change(path, /, **keys):
    file = load(path)
    file["cases"][0] |= keys
    save(path, file)


@pytest.mark.parametrize("generated", [True, False], ids=["beside generated cases", "alone"])
def test_approved_cases_run_on_generated_resources_and_leave_nothing(example, generated):
    open_tasks = [{"jsonpath": "$.open_tasks", "equals": 1}]
    approved(
        READ,
        case("Twice", QUOTE, request("POST /projects", 201, body=NAMED), request("POST /projects", 409, body=NAMED)),
        case(
            "Count",
            QUOTE,
            request("POST /projects", 201, body={"name": "Fixed"}, capture={"made": "$.id"}),
            request("POST /projects/{made}/tasks", 201, body={"title": "A"}),
            request("GET /projects/${this.made}", assertions=open_tasks),
            request("DELETE /projects/${this.made}", 204),
        ),
        case("Too long", QUOTE, request("POST /tasks/{task_id}/comments", 422, body={"text": "x" * 201})),
        case("Filter", QUOTE, request("GET /projects/{project_id}/tasks?status=done")),
        case("Stranger", QUOTE, request("DELETE /tasks/{task_id}", 401, auth=False)),
        case("Guess", QUOTE, request("POST /login", 401, body={"username": "alice", "password": "wrong-1"})),
        case("By eye", QUOTE),
    )
    if generated:
        lingtest("generate", "openapi.yaml", "-o", "cases/")
    done, before = convert("cases/"), example.rows()
    assert done.code == 0, done.text
    assert "Manual:\n  by_eye" in done.out
    file = load("cases/planned.json")
    assert (file.get("include"), "resources" in file) == ((["resources.json"], False) if generated else (None, True))
    first = file["cases"][0]
    assert (first["path"], first["origin"]["approved_by"]) == ("/projects/${project.id}", "ann")
    assert first["source_requirement"] == {"quote": QUOTE, "file": "../prd.md", "line": 4}
    assert list(verdicts(example, "cases/planned.json").values()) == ["passed"] * 7
    assert example.rows() == before

    written = Path("cases/planned.json").read_text()
    if generated:
        assert lingtest("generate", "openapi.yaml", "-o", "cases/").code == 0
    assert convert("cases/").code == 0
    assert Path("cases/planned.json").read_text() == written


REFUSED = {
    "is not an operation of the spec": request("GET /admin"),
    "cannot name another host": request("GET https://other.example/me"),
    "is not a path": request("GET //other.example/me"),
    "dot segment": request("GET /projects/.."),
    'the header "Host"': request("GET /me", headers={"Host": "other.example"}),
    "names another host": request("POST /projects", 201, body={"name": "http://intranet.test/x"}),
    'the credential "authorization"': request("GET /me", headers={"authorization": "x"}),
    'the credential "api_key"': request("GET /me?api_key=x"),
    "holds a credential": request("POST /projects", 201, body={"name": "sk-" + "Ab1" * 8}),
    "stood for masked text": request("POST /projects", 201, body={"name": "[email]"}),
    "reads ${env.*}": request("GET /me", assertions=[{"jsonpath": "$.email", "equals": "${env.HOME}"}]),
    "the body is invalid: /name": request("POST /projects", 201, body={"color": "#ffffff"}),
    "a body is required": request("POST /projects", 201),
    "limit is invalid": request("GET /projects", query={"limit": 101}),
    'no parameter "colour"': request("GET /projects", query={"colour": "red"}),
    "project_id is invalid": request("GET /projects/abc"),
    "{who} cannot be filled": request("POST /projects", 422, body={"owner": "{who}"}),
    "ghost": request("GET /projects/${ghost.id}"),
    "is not a placeholder": request("POST /projects", 422, body={"name": "${7*7}"}),
}


def test_each_check_refuses_its_case_alone():
    approved(READ, *(case(f"c{number}", QUOTE, bad) for number, bad in enumerate(REFUSED.values())))
    done = convert()
    lines = done.out.splitlines()[1:]
    assert [reason for reason, line in zip(REFUSED, lines, strict=False) if reason not in line] == []
    assert (done.code, [each["id"] for each in load("out.json")["cases"]]) == (1, ["read"])


def test_a_write_to_something_that_the_run_did_not_make_is_left_to_a_person(example):
    found = request("GET /projects", capture={"first": "$[0].id"})
    approved(
        case("Guessed", QUOTE, request("DELETE /projects/1", 204)),
        case("Found", QUOTE, found, request("PATCH /projects/${this.first}", body=NAMED)),
        case("Own", QUOTE, request("DELETE /projects/{project_id}", 204)),
    )
    assert "a {project_id} that this run did not make (in DELETE /projects/1)" in convert().out
    assert verdicts(example) == {"guessed": "skipped", "found": "skipped", "own": "passed"}


def test_a_cleanup_follows_the_name_that_the_plan_chose():
    schema = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
    post = {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
    key = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
    paths = {
        "/tags": {"post": post | {"responses": {"201": {"description": ""}}}},
        "/tags/{name}": {"parameters": [key], "delete": {"responses": {"204": {"description": ""}}}},
    }
    save("tags.json", {"openapi": "3.1.0", "info": {}, "paths": paths})
    approved(case("Tag", QUOTE, request("POST /tags", 201, body={"name": "urgent"})))
    assert lingtest("convert", "ai-cases.json", "--spec", "tags.json", "-o", "out.json").code == 0
    [converted] = load("out.json")["cases"]
    assert converted["let"] == {"made1_name": "urgent"}
    assert converted["cleanup"] == {"method": "DELETE", "path": "/tags/${this.made1_name}"}


def test_nothing_is_converted_without_approval():
    approved(READ)
    change("ai-cases.json", review={"status": "pending"})
    assert (convert().code, Path("out.json").exists()) == (2, False)
    change("ai-cases.json", review={"status": "approved"})
    assert (convert().code, Path("out.json").exists()) == (1, False)


def test_an_edit_of_the_plan_stops_the_case_until_it_is_approved_again(example):
    approved(READ)
    convert()
    change("ai-cases.json", path="/me")
    assert "read: changed after it was approved" in convert().out
    assert verdicts(example) == {"read": "skipped"}
    lingtest("review", "ai-cases.json", "--approve", "read")
    assert convert().code == 0
    assert (verdicts(example), load("out.json")["cases"][0]["path"]) == ({"read": "passed"}, "/me")
    lingtest("review", "ai-cases.json", "--reject", "read")
    convert()
    assert load("out.json")["cases"] == []


def test_an_edit_of_the_converted_case_stops_it_and_is_not_lost(example):
    approved(READ)
    convert()
    change("out.json", title="My title")
    assert verdicts(example) == {"read": "error"}
    assert "it was edited in out.json" in convert().out
    assert lingtest("review", "out.json", input="a\n").code == 0
    assert convert().code == 0
    assert (verdicts(example), load("out.json")["cases"][0]["title"]) == ({"read": "passed"}, "My title")


def test_other_cases_in_the_output_stay():
    approved(READ, case("Mine", QUOTE, request("GET /me")))
    mine = {"id": "mine", "method": "GET", "path": "/health"}
    save("out.json", {"schema_version": 1, "cases": [mine]})
    assert "another case with this id" in convert().out
    assert [mine, "read"] == [each if each["id"] == "mine" else each["id"] for each in load("out.json")["cases"]]
    assert "also an input" in convert("ai-cases.json").err


def test_a_key_that_a_planned_path_repeats_keeps_every_value():
    ids = {"name": "id", "in": "query", "schema": {"type": "array", "items": {"type": "integer"}}}
    save("list.json", document({"/things": {"get": {"parameters": [ids], "responses": {"200": {"description": ""}}}}}))
    planned = [case(title, QUOTE, request(f"GET /things?id=1&id={last}")) for title, last in (("A", 2), ("B", "x"))]
    with scripted_provider({"cases": planned}) as provider:
        lingtest("ai-generate", "prd.md", "--spec", "list.json", *provider.flags)
    lingtest("review", "ai-cases.json", "--approve=a", "--approve=b")

    assert "id is invalid: /1" in convert().text
    assert [each["query"] for each in load("out.json")["cases"]] == [{"id": ["1", "2"]}]


def test_a_secret_is_masked_in_prose_and_refused_in_a_request_unless_the_spec_has_the_word(monkeypatch):
    named = request("POST /projects", 201, body={"name": "canary-1234"})
    masked = request("GET /me", assertions=[{"jsonpath": "$.name", "equals": "[redacted]"}])
    approved(
        case("Read canary-1234", QUOTE, request("GET /projects")),
        case("Make", QUOTE, named),
        case("Ask", QUOTE, masked),
    )
    Path("lingtest.toml").write_text('secrets = ["ONE", "TWO"]')
    monkeypatch.setenv("ONE", "canary-1234")
    monkeypatch.setenv("TWO", "projects")
    done = convert()
    [read] = load("out.json")["cases"]
    assert (read["title"], read["path"]) == ("Read [redacted]", "/projects")
    assert ("make: it holds a credential" in done.out, "ask: it holds [redacted]" in done.out) == (True, True)


@pytest.mark.parametrize("edited", ["mine", "read"])
def test_a_case_file_that_is_saved_during_its_review_keeps_the_edit(edited):
    approved(READ)
    convert()
    data = load("out.json")
    data["cases"] = [data["cases"][0] | {"title": "Lapsed"}, {"id": "mine", "method": "GET", "path": "/me"}]
    save("out.json", data)
    review = open_review(Path("out.json"), Settings())
    next(each for each in data["cases"] if each["id"] == edited)["path"] = "/typed"
    save("out.json", data)
    with pytest.raises(SafetyError, match="case read changed while") if edited == "read" else nullcontext():
        review.decide([("read", "approve")], "bob")
    saved = {each["id"]: each for each in load("out.json")["cases"]}
    assert (saved[edited]["path"], saved["read"]["origin"]["approved_by"] == "bob") == ("/typed", edited == "mine")
