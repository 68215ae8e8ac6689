import json
from pathlib import Path

from tests.support.cli import lingtest
from tests.support.example import SPEC
from tests.support.proposals import PRD, case, load, request, save
from tests.support.provider import scripted_provider

LIMIT = case("A 21st line is refused", "a cart holds at most 20 lines", case_type="Boundary")


def generate(answer, *arguments):
    with scripted_provider(answer) as provider:
        done = lingtest("ai-generate", *arguments, *provider.flags)
    assert done.code == 0, done.text
    return done, provider.requests


def big_spec(count=300):
    schemas = {f"Shelf{n}": {"type": "object", "properties": {f"height{n}": {"type": "integer"}}} for n in range(count)}
    schemas["Cart"] = {"type": "object", "properties": {"lines": {"type": "array", "maxItems": 20}}}

    def posting(summary, schema):
        body = {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}}
        return {"post": {"summary": summary, "requestBody": body, "responses": {"201": {"description": ""}}}}

    paths = {f"/shelves{n}": posting("Stock a shelf", f"Shelf{n}") for n in range(count)}
    paths["/carts"] = posting("Make a cart", "Cart")
    save("api.json", {"openapi": "3.1.0", "info": {}, "paths": paths, "components": {"schemas": schemas}})


def test_cases_are_located_and_the_ungrounded_and_uncovered_are_listed():
    cancel = case("Cancel late", "cancelled only while it is paid; later attempts get 409", request("DELETE /o/1", 409))
    cancel["review"] = {"status": "approved"}
    answer = {"cases": [cancel, LIMIT, LIMIT, case("Gift wrap", "Gifts are wrapped"), case("Vague", "Orders")]}
    done, _ = generate(answer | {"risks": ["Lost carts"]}, "prd.md", "-o", "out/plan.json")
    plan = load("out/plan.json")
    assert [(each["id"], each["case_type"], each["review"]["status"]) for each in plan["cases"]] == [
        ("a_21st_line_is_refused", "boundary", "pending"),
        ("cancel_late", "api", "pending"),
    ]
    source = {"quote": "A cart holds at most 20 lines", "file": "../prd.md", "line": 4}
    assert plan["cases"][0]["source_requirement"] == source
    assert (plan["cases"][1]["method"], plan["risks"]) == ("DELETE", ["Lost carts"])
    assert [each["title"] for each in plan["held_back"]] == ["Gift wrap", "Vague"]
    assert [each["line"] for each in plan["uncovered"]] == [5, 6, 11]
    assert "3 requirements with no case" in done.out


def requirements_in(sent):
    return sent.text.rpartition("<requirements>")[2]


def test_a_number_that_no_file_can_hold_is_sent_back_for_repair():
    good = json.dumps({"cases": [case("Big", "a cart holds at most 20 lines", request("POST /c", body={"n": 12345}))]})
    with scripted_provider(good.replace("12345", "1e999"), good) as provider:
        assert lingtest("ai-generate", "prd.md", *provider.flags).code == 0
    assert "finite number" in provider.requests[1].text
    assert load("ai-cases.json")["cases"][0]["body"] == {"n": 12345}


def test_a_big_spec_is_never_sent_whole():
    big_spec()
    _, [sent] = generate({"cases": []}, "prd.md", "--spec", "api.json")
    assert 'POST /carts: Make a cart\n  body {"lines"?: array(maxItems 20)}' in sent.text
    assert sent.text.count("POST /") < 10


def test_a_spec_alone_is_planned_operation_by_operation():
    big_spec(40)
    _, sent = generate({"cases": [case("Full cart", "Make a cart", request("POST /carts", 201))]}, "api.json")
    assert [requirements_in(each).count("POST /") for each in sent] == [8, 8, 8, 8, 8, 1]
    plan = load("ai-cases.json")
    [planned] = plan["cases"]
    lines = Path("api.json").read_text().splitlines()
    assert '"/carts"' in lines[planned["source_requirement"]["line"] - 2]
    assert (plan["spec"], len(plan["uncovered"])) == ("api.json", 40)


def test_operations_can_be_chosen():
    _, [sent] = generate({"cases": []}, "--spec", SPEC, "--operation", "get_health", "--operation", "GET /tasks/*")
    assert requirements_in(sent).count("GET /") == 3
    assert "no operation matches 'nope'" in lingtest("ai-generate", SPEC, "--operation", "nope").err
    assert "nothing to plan from" in lingtest("ai-generate").err


def test_planning_again_keeps_what_people_did():
    others = [case(title, "The cart page must feel fast") for title in ("Edited", "Rejected", "Untouched")]
    generate({"cases": [LIMIT, *others]}, "prd.md")
    lingtest("review", "ai-cases.json", "--approve", "a_21st_line_is_refused", "--reject", "rejected")
    plan = load("ai-cases.json")
    plan["cases"][1]["steps"] = ["My own step"]
    save("ai-cases.json", plan)
    Path("prd.md").write_text("\n" + PRD)

    generate({"cases": [LIMIT | {"steps": ["Other"]}, others[1], case("New", "a suitable discount")]}, "prd.md")
    assert [line.split()[:2] for line in lingtest("review", "ai-cases.json", "--list").out.splitlines()] == [
        ["a_21st_line_is_refused", "approved"],
        ["edited", "pending"],
        ["rejected", "rejected"],
        ["new", "pending"],
    ]
    assert load("ai-cases.json")["cases"][0]["source_requirement"]["line"] == 5

    Path("prd.md").write_text(PRD.replace("most 20", "most 30"))
    assert "no longer in the document:\n  a_21st_line_is_refused\n" in generate({"cases": []}, "prd.md")[0].out


def test_an_html_tables_header_is_no_requirement():
    rows = "<tr><th>Id</th><th>The rule in words</th></tr><tr><th>R1</th><td><p>Prices are whole cents</p></td></tr>"
    Path("prd.html").write_text(f"<table>{rows}</table>")
    generate({"cases": []}, "prd.html")
    assert [each["quote"] for each in load("ai-cases.json")["uncovered"]] == ["R1 | Prices are whole cents"]


def test_requirements_are_found_in_tables_and_prose_but_not_in_code():
    Path("prd.md").write_text(
        "Shop\n====\n\nThis page tells the story. A refund must take 3 days.\n\nThe rules are these:\n\n"
        "| Id | The rule in words |\n|---|---|\n| R1 | Prices are whole cents |\n\n"
        "```\n- not a rule at all\n```\n1、库存不足时返回错误\n",
        "utf-8",
    )
    generate({"cases": []}, "prd.md")
    assert [(each["line"], each["quote"]) for each in load("ai-cases.json")["uncovered"]] == [
        (4, "A refund must take 3 days."),
        (10, "R1 | Prices are whole cents"),
        (15, "库存不足时返回错误"),
    ]
