import subprocess
import sys

import pytest

from pytest_lingtest.artifacts.report import Failure, Leftover
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.summary import summarize
from tests.support.results import exchange, failed, passed, report_of, unsent, wrong_status, wrong_type


def sizes(results):
    return [(cause.category, len(cause.results)) for cause in group_by_cause(results)]


def answered(status, body, operation, expected="200", **fields):
    return failed(wrong_status(status, expected), answer=status, body=body, operation=operation, **fields)


def without_resource(name, status, number):
    refusal = exchange(status, method="POST", role="resource", name=name, operation=f"POST /{name}s")
    error = f"resource {name} could not be made"
    return unsent("error", case_id=f"case_{number}", error=error, resource=name, exchanges=[refusal])


def test_one_broken_field_behind_18_operations_is_one_cause():
    pointers = ["/size", "/3/size", "/items/0/parent/size"]
    results = [failed(wrong_type(pointers[n % 3], f'"{n}"'), operation=f"GET /things{n}") for n in range(18)]

    (cause,) = group_by_cause(results)

    assert len(cause.operations) == 18
    assert "size" in cause.title


def test_different_fields_are_different_causes():
    assert sizes([failed(wrong_type("/size")), failed(wrong_type("/id"))]) == [("body", 1), ("body", 1)]


def test_a_field_is_named_as_the_body_spells_it():
    (cause,) = group_by_cause([failed(wrong_type("/sizes/image~1png"))])

    assert "field image/png:" in cause.title


def test_a_failed_resource_behind_50_errors_is_one_cause():
    results = [without_resource("project", 403, number) for number in range(50)] + [without_resource("user", 403, 0)]

    first, second = group_by_cause(results)

    assert (len(first.results), len(second.results)) == (50, 1)
    assert first.title == "Resource project could not be made. POST /projects answered 403 Forbidden"


def test_a_crash_and_the_cases_that_it_blocks_are_one_cause():
    crash = answered(500, "", "POST /projects")

    (cause,) = group_by_cause([without_resource("project", 500, 1), crash, without_resource("project", 500, 2)])

    assert (cause.category, cause.results[0], len(cause.results)) == ("server_error", crash, 3)


def test_crashes_and_broken_successes_come_first_however_few():
    results = [
        *[failed(wrong_type("/detail"), answer=422)] * 5,
        *[answered(404, {"message": "no route"}, "GET /a")] * 4,
        *[unsent("error", error="connection refused")] * 3,
        failed(wrong_type("/size")),
        answered(500, "", "GET /b"),
        passed(),
        unsent("skipped"),
        failed(wrong_type("/size"), status="xfailed"),
    ]

    assert sizes(results) == [("server_error", 1), ("body", 1), ("error", 3), ("status", 4), ("contract", 5)]


def test_crashes_are_one_cause_when_the_server_says_the_same_of_them():
    results = [
        answered(500, {"message": f"Internal error: row {n} of 'tab{n}' is locked"}, f"GET /a{n}") for n in range(3)
    ]

    assert sizes(results) == [("server_error", 3)]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<title>500 Internal Server Error</title>",
        {"detail": "Unhandled exception"},
        {"message": "Sorry, an error occurred and our team has been told."},
        {"message": "", "docs": "/help"},
    ],
)
def test_crashes_with_a_stock_message_are_one_cause_only_within_an_operation(body):
    results = [answered(500, body, operation) for operation in ("GET /a", "GET /b", "GET /a")]

    assert sizes(results) == [("server_error", 2), ("server_error", 1)]


def test_refused_credentials_are_one_cause_everywhere():
    assert sizes([answered(401, "", f"GET /a{n}", expected=str(200 + n)) for n in range(3)]) == [("status", 3)]


def test_accepted_bad_input_is_a_cause_for_each_operation():
    results = [answered(201, "", operation, "4XX", kind="negative") for operation in ("POST /a", "POST /a", "POST /b")]

    assert sizes(results) == [("status", 2), ("status", 1)]


def test_what_follows_from_a_wrong_status_is_not_another_cause():
    missing = Failure(check="assertion[0]", message="$.id matches nothing")

    (cause,) = group_by_cause([failed(wrong_status(404), missing, wrong_type("/code"), answer=404)])

    assert (cause.category, cause.also) == ("status", ())


def test_an_assertion_on_a_value_that_breaks_the_spec_is_not_another_cause():
    unequal = Failure(check="assertion[0]", pointer="/size", message='expected 3, got "3"')

    (cause,) = group_by_cause([failed(wrong_type("/size"), unequal)])

    assert (cause.category, cause.also) == ("body", ())


def test_a_rare_fault_is_not_hidden_behind_a_common_one():
    results = [failed(wrong_type("/rare"), wrong_type("/common")), failed(wrong_type("/common"))]

    (cause,) = group_by_cause(results)

    assert "common" in cause.title
    assert "also: Response field rare" in summarize(report_of(*results))


def test_the_summary_tells_causes_skips_leftovers_and_totals():
    report = report_of(
        *(failed(wrong_type("/size"), case_id=f"get_{n}", operation=f"GET /a{n}") for n in range(6)),
        passed(retries=1),
        unsent("skipped", reason="deletes everything"),
        leftovers=[Leftover(name="thing", request="DELETE /things/9", reason="answered 500")],
        stopped="interrupted",
    )

    assert summarize(report).splitlines() == [
        "1 cause behind 6 red cases:",
        '  1. Response field size: "3" is not of type integer',
        "     6 cases in 6 operations:",
        "     - cases/things.json::get_0",
        "     - cases/things.json::get_1",
        "     - cases/things.json::get_2",
        "     ... and 3 more",
        "",
        "1 case skipped:",
        "  1 x deletes everything",
        "",
        "Left on the server: 1 thing.",
        "  answered 500:",
        "    - thing: DELETE /things/9",
        "",
        "Stopped early: interrupted",
        "1 case passed only after a retry",
        "6 failed, 1 passed, 1 skipped in 1.2 s",
    ]


def test_a_run_that_passes_loads_nothing_that_explains_failures():
    script = """
import sys
from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.summary import summarize
from pytest_lingtest.workflows.report import publish

report = RunReport(started_at="", base_url="", results=[TestResult(case_id="one", status="passed")])
summarize(report), publish(report, Settings(annotations=False))
print(*sorted(name.rpartition(".")[2] for name in sys.modules if name.startswith("pytest_lingtest.report.")))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True)

    assert done.stdout.split() == ["coverage", "depth", "merge", "summary", "text", "unchecked"]
