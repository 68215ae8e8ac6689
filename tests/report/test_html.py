"""The HTML report, in headless Chromium."""

import shutil

import pytest

from pytest_lingtest.artifacts.proposals import Diagnosis, Plan
from pytest_lingtest.artifacts.report import Call, Failure
from pytest_lingtest.report.html import render_html
from pytest_lingtest.text.store import write_artifact
from tests.support.cli import lingtest
from tests.support.results import failed, passed, report_of, unruly_report, unsent, wrong_status, wrong_type

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")

REPORT = report_of(
    failed(wrong_type("/size"), body={"id": 1, "size": "3"}, case_id="get_a", operation="GET /a", tags=["things"]),
    failed(wrong_type("/size"), body={"size": "3"}, case_id="get_b", operation="GET /b"),
    failed(wrong_status(500), answer=500, body='{"id":9007199254740993}', case_id="get_c", operation="GET /c"),
    passed("a_needs_a_token", "GET /a", 401, kind="auth", tags=["things"]),
    unsent("skipped", case_id="wipe", operation="DELETE /a", reason="deletes everything"),
    operations={"GET /a": ["200", "401", "404"], "GET /b": ["200"], "GET /c": ["200"], "DELETE /a": ["204"]},
)


@pytest.fixture(scope="module")
def page():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
        browser.close()


@pytest.fixture
def visit(page, tmp_path):
    """Opens a report. The test fails if the page logs an error or asks for anything but itself."""
    file = tmp_path / "report.html"
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": lambda message: trouble.append(message.text),
        "request": lambda request: request.url == file.as_uri() or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def visit(report=None):
        if report:
            file.write_text(render_html(report), encoding="utf-8")
        page.goto(file.as_uri())

    yield visit
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert trouble == []


def tab(page, name):
    page.locator("#tabs").get_by_text(name).click()


def cases(page):
    return page.locator(".result > summary .grow code").all_inner_texts()


def rows(page):
    return [" ".join(row.split()) for row in page.locator("tbody tr").all_inner_texts()]


def test_it_opens_on_the_gravest_cause_with_a_curl_line_to_copy(page, visit):
    visit(REPORT)

    assert page.locator(".tile b").all_inner_texts() == ["3", "1", "1", "2 / 4"]
    assert page.locator(".cause > summary .aside").all_inner_texts() == ["1 case in GET /c", "2 cases in 2 operations"]
    assert '"id": 9007199254740993' in page.locator(".exchange").inner_text()
    page.get_by_text("Copy curl").click()
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == "curl http://127.0.0.1:8000/things/1"
    page.locator(".cause > summary").last.click()
    assert page.locator("mark").inner_text().strip() == '"size": "3"  <-- expected integer'
    assert page.locator("pre:has(mark)").inner_text().splitlines()[-4:-2] == ["{", '  "id": 1,']


def test_search_and_filters_narrow_the_results(page, visit):
    visit(REPORT)

    page.locator(".tile.failed").click()
    assert cases(page) == ["get_a", "get_b", "get_c"]
    page.get_by_label("Search").fill("INTEGER size")
    assert cases(page) == ["get_a", "get_b"]
    page.get_by_label("tag").select_option("things")
    assert cases(page) == ["get_a"]
    page.get_by_label("kind").select_option("auth")
    assert page.locator("main").inner_text() == "No result matches."


def test_the_coverage_matrix_says_why_and_leads_to_the_results(page, visit):
    visit(REPORT)

    tab(page, "Coverage")
    assert rows(page) == [
        "GET /c 200 500 ×1 ! No: answered only 500",
        "DELETE /a 204 No: skipped: deletes everything",
        "GET /a 200 ×1 401 ×1 404 Yes",
        "GET /b 200 ×1 Yes",
    ]
    page.get_by_role("button", name="GET /a").click()
    assert cases(page) == ["get_a", "a_needs_a_token"]


def test_the_latency_plot_gives_percentiles(page, visit):
    calls = [Call(operation="GET /a", status=200, duration_ms=ms) for ms in range(1, 101)]
    visit(report_of(passed(calls=calls), passed(operation="GET /b")))

    tab(page, "Latency")

    assert rows(page) == ["GET /a 100 50 ms 95 ms 100 ms", "GET /b 1 3.0 ms 3.0 ms 3.0 ms"]
    assert sum(int(tip.split()[0]) for tip in page.locator(".plot rect title").all_text_contents()) == 101


def test_requirements_cases_results_and_diagnoses_are_one_matrix_with_its_gaps(page, visit, tmp_path):
    def planned(case_id, quote, line):
        words = {"title": "", "case_type": "api", "priority": "high", "steps": [], "expected_result": ""}
        return {"id": case_id, "source_requirement": {"quote": quote, "file": "prd.md", "line": line}, **words}

    plan = {
        "cases": [planned("sized", "Sizes are numbers.", 5), planned("unsized", "Sizes are numbers.", 5)],
        "uncovered": [{"quote": "Things have names.", "file": "prd.md", "line": 2}],
        "held_back": [{"title": "Invented", "quote": "Things fly.", "reason": "not in the document"}],
    }
    verdict = {"by": "model", "failure_type": "product", "confidence": 0.8, "diagnosis": "It sends text."}
    entry = {"file": "cases/things.json", "case_id": "sized", "cause": "", "evidence": [], "suggestions": [], **verdict}
    report = report_of(
        failed(wrong_type("/size"), case_id="sized", source_requirement="Sizes are numbers."),
        failed(wrong_status(500), case_id="crash"),
        passed(),
    )
    write_artifact(tmp_path / "r.json", report)
    write_artifact(tmp_path / "p.json", Plan.model_validate(plan))
    write_artifact(tmp_path / "d.json", Diagnosis.model_validate({"diagnoses": [entry]}))
    inputs = [tmp_path / "r.json", "--plan-file", tmp_path / "p.json", "--diagnosis-file", tmp_path / "d.json"]
    lingtest("report", *inputs, "--html", tmp_path / "report.html", "--no-annotations")
    visit()

    tab(page, "Requirements")

    assert rows(page) == [
        "Things have names. prd.md:2 gap no case",
        'Sizes are numbers. prd.md:5 sized failed body at /size: "3" is not of type integer '
        "product It sends text. (by a model, confidence 80%, pending)",
        "unsized gap waits for review",
        "Things fly. Invented gap held back: not in the document",
        "No requirement crash failed server_error: expected 200, got 500 not diagnosed",
    ]


def test_text_from_a_spec_or_a_server_stays_text(page, visit):
    visit(unruly_report())

    for name in ("Failures", "Results", "Coverage", "Latency", "Requirements"):
        tab(page, name)
        assert "</script><img src=x" in page.locator("main").inner_text()
        assert "\u202e" not in page.locator("body").inner_text()
        assert page.locator("img").count() == 0
    assert page.title() != "ran"


def test_10000_results_are_searchable_and_only_a_page_of_them_is_drawn(page, visit):
    green, red = passed(), failed(wrong_type("/size"), body={"size": "3"})
    visit(report_of(*((green if n % 10 else red).model_copy(update={"case_id": f"case_{n}"}) for n in range(10_000))))

    assert len(cases(page)) == 100
    tab(page, "Results")
    page.get_by_text("Show more (9,900 left)").click()
    assert len(cases(page)) == 200
    page.get_by_label("Search").fill("case_9999")
    assert cases(page) == ["case_9999"]


def test_it_follows_the_colour_scheme(page, visit):
    visit(REPORT)
    brightness = {}

    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        brightness[scheme] = page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")

    assert brightness["dark"] < 50 < 200 < brightness["light"]


def test_a_snapshot_failure_shows_what_was_recorded_and_its_notices(page, visit):
    values = {"expected": '"open"', "actual": '"new"', "pointer": "/state", "fault": "$.state"}
    failure = Failure(check="snapshot", message='$.state: recorded "open", got "new"', **values)
    visit(report_of(failed(failure, body={"state": "new"}, notices=["a reply has the new field rank"])))

    assert page.locator(".cause > summary .badge").inner_text() == "snapshot"
    assert " ".join(page.locator(".check").inner_text().split()) == 'snapshot at /state recorded "open" actual "new"'
    assert "Notice: a reply has the new field rank" in page.locator(".detail").inner_text()


def test_the_coverage_matrix_says_what_is_verified_and_puts_the_hollow_first(page, visit):
    verified = {"PUT /a": {"result": True, "fields": False}, "GET /a": {"fields": False}}
    calls = [Call(operation=name, status=200, verified=aspects) for name, aspects in verified.items()]
    visit(report_of(passed(calls=calls), operations={name: ["200"] for name in verified}))

    page.get_by_role("button", name="1 hollow").click()

    assert page.locator("th").all_inner_texts() == ["Operation", "2xx", "Result", "Fields", "Reached"]
    assert rows(page) == [
        "GET /a 200 ×1 not verified Hollow: only status and schema",
        "PUT /a 200 ×1 verified not verified Yes",
    ]


def test_observed_tests_are_shown_with_their_breaches(page, visit):
    wrong = failed(wrong_type("/size"), body={"size": "3"}, case_id="test_wrong", operation="GET /b")
    observed = [passed("test_right", "GET /a"), wrong.model_copy(update={"status": "passed"})]
    visit(report_of(operations=REPORT.operations).model_copy(update={"observed": observed}))
    assert "1 test, in GET /b" in page.inner_text(".cause")
    assert "<-- expected integer" in page.inner_text(".cause mark")
    page.click(".tile[data-status=breach]")
    assert "1 of 2 results" in page.inner_text("#view")
    page.click(".tile[data-tab=coverage]")
    assert "No: no test calls it" in page.inner_text("#view")
