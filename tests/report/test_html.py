"""The HTML report, as a reader uses it in Chromium and in Firefox. One module, so that each browser starts once."""

import json
import threading
from pathlib import Path

import pytest

from pytest_lingtest.artifacts.proposals import Diagnosis, Plan
from pytest_lingtest.artifacts.report import Call, Failure, Leftover, Message
from pytest_lingtest.report.html import render_html
from pytest_lingtest.text.store import write_artifact
from tests.support import browsers
from tests.support.cli import lingtest
from tests.support.project import case
from tests.support.results import exchange, failed, passed, report_of, unruly_report, unsent, wrong_status, wrong_type
from tests.support.server import Reply, serve

REPORT = report_of(
    failed(wrong_type("/size"), body={"id": 1, "size": "3"}, case_id="get_a", operation="GET /a", tags=["things"]),
    failed(wrong_type("/size"), body={"size": "3"}, case_id="get_b", operation="GET /b"),
    failed(wrong_status(500), answer=500, body='{"id":9007199254740993}', case_id="get_c", operation="GET /c"),
    passed("a_needs_a_token", "GET /a", 401, kind="auth", tags=["things"]),
    unsent("skipped", case_id="wipe", operation="DELETE /a", reason="deletes everything"),
    operations={"GET /a": ["200", "401", "404"], "GET /b": ["200"], "GET /c": ["200"], "DELETE /a": ["204"]},
)
CASES = ".result > summary .grow code"
OPEN_CASES = ".result[open] > summary .grow code"
ROWS = "tbody tr"
# Whether an element is in the window, and not scrolled out of the block that holds it.
IS_IN_VIEW = """(selector) => {
  const node = document.querySelector(selector), { x, y, height } = node.getClientRects()[0];
  return node.contains(document.elementFromPoint(x + 8, y + Math.min(height / 2, 8)));
}"""
LABEL_AFTER_COPYING = """async () => {
  const button = document.querySelector(".copy");
  for (let n = 0; n < 1000 && button.innerText === "Copy curl"; n++) await new Promise((done) => setTimeout(done, 10));
  return button.innerText;
}"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def visit(page, tmp_path):
    def visit(report, fragment="", **size):
        file = tmp_path / "report.html"
        file.write_text(render_html(report), encoding="utf-8")
        page.open(file.as_uri() + fragment, **size)

    return visit


@pytest.fixture(scope="module")
def real_run(tmp_path_factory):
    """The address of the page of a run in which one operation hangs, and one has a fault far into a long body."""
    folder, released = tmp_path_factory.mktemp("run"), threading.Event()
    rows = {"type": "array", "items": {"type": "object", "properties": {"size": {"type": "integer"}}}}
    get = {"get": {"responses": {"200": {"description": "", "content": {"application/json": {"schema": rows}}}}}}
    routes = {
        "GET /quick": [],
        "GET /slow": lambda _: released.wait(60) and Reply(),
        "GET /long": [{"id": n, "size": "wrong" if n == 2500 else n} for n in range(3000)],
    }
    paths = [route.split()[1] for route in routes]
    spec = {"openapi": "3.1.0", "info": {"title": "", "version": "1"}, "paths": dict.fromkeys(paths, get)}
    (folder / "spec.json").write_text(json.dumps(spec))
    cases = {"schema_version": 2, "spec": "spec.json", "cases": [case(path[1:], path) for path in paths]}
    (folder / "cases.json").write_text(json.dumps(cases))
    with serve(routes) as server:
        outputs = ["-o", folder / "report.json", "--html", folder / "report.html", "--no-annotations"]
        done = lingtest("run", folder / "cases.json", "--base-url", server.url, "--timeout", "1", *outputs)
        released.set()
    assert done.code == 1, done.text
    return (folder / "report.html").as_uri()


def tab(page, name):
    page.click("#tabs a", name)


def view_of(page):
    """All that a reader sees below the header."""
    controls = page.run("() => [...document.querySelectorAll('#filters :is(input, select)')].map((it) => it.value)")
    return page.texts("#tabs [aria-current=true]"), controls, page.text("main")


def test_it_opens_on_the_gravest_cause_with_a_curl_line_to_copy(page, visit):
    visit(REPORT)

    assert page.texts(".tile") == ["3 failed", "1 passed", "1 skipped", "2 of 4 operations reached"]
    assert page.texts(".alert") == []
    assert '"id": 9007199254740993' in page.text(".exchange")
    page.click("button", "Copy curl")
    assert page.run(LABEL_AFTER_COPYING) == "Copied"
    page.click("#search")
    page.press("Control+v")
    assert page.run("() => search.value") == "curl http://127.0.0.1:8000/things/1"


def test_causes_can_be_sorted_by_size_and_results_searched_and_filtered(page, visit):
    visit(REPORT)
    by_gravity = ["1 case in GET /c", "2 cases in 2 operations"]
    assert page.texts(".cause > summary .aside") == by_gravity

    page.choose("#sort", "size")
    assert page.texts(".cause > summary .aside") == by_gravity[::-1]
    page.click(".tile.failed")
    assert page.texts(CASES) == ["get_a", "get_b", "get_c"]
    page.type("#search", "INTEG siz")
    assert page.texts(CASES) == ["get_a", "get_b"]
    page.choose("#tag", "things")
    assert page.texts(CASES) == ["get_a"]
    page.choose("#kind", "auth")
    assert page.text("main") == "No result matches."


def test_the_address_keeps_the_view_for_a_reload_a_copy_and_back(page, visit):
    visit(REPORT)
    page.click(".cause > summary", "5xx")
    page.click(".cause > summary", "size")
    page.click(".result > summary", "get_b")
    failures = view_of(page)
    assert page.texts(OPEN_CASES) == ["get_a", "get_b"]
    page.click(".tile.failed")
    unsearched = view_of(page)
    page.type("#search", "size")
    page.click(".result > summary", "get_b")
    page.click(".exchange > summary")
    searched, address = view_of(page), page.address
    assert (page.texts(CASES), page.texts(OPEN_CASES)) == (["get_a", "get_b"], ["get_b"])

    page.reload()
    assert view_of(page) == searched
    page.back()
    assert view_of(page) == unsearched
    page.back()
    assert view_of(page) == failures
    page.open(address)
    assert view_of(page) == searched


def test_each_case_has_a_link_of_its_own(page, visit):
    name = "a&b=c #1 100% 项目"
    visit(report_of(passed(name), passed(name, title="on another server"), passed(f"{name} too")), "#tab=results")

    page.click(".result > summary", "on another server")
    page.click("a", "Link to this case")
    page.open(page.address)

    assert (
        page.texts(".result > summary .grow") == page.texts("[open] > summary .grow") == [f"{name} on another server"]
    )


def test_an_address_that_fits_another_report_shows_its_filters_and_the_way_out(page, visit):
    visit(REPORT, "#tab=gone&status=xfailed&case=gone&open=gone&sort=%")

    assert view_of(page)[1][:2] == ["", "xfailed"]
    assert page.text("main") == "No failure matches."
    page.click("#clear")
    assert len(page.texts(".cause")) == 2


def test_a_link_drops_earlier_filters_and_its_own_can_be_cleared(page, visit):
    visit(REPORT, "#tab=results&status=skipped&search=wipe")

    tab(page, "Coverage")
    assert page.texts(ROWS) == [
        "GET /c 200 500 ×1 ! No: answered only 500",
        "DELETE /a 204 No: skipped: deletes everything",
        "GET /a 200 ×1 401 ×1 404 Yes",
        "GET /b 200 ×1 Yes",
    ]
    page.click("td a", "GET /a")
    assert page.texts(CASES) == ["get_a", "a_needs_a_token"]
    page.click(".tile.skipped")
    assert page.texts(CASES) == ["wipe"]
    page.click("#clear")
    assert len(page.texts(CASES)) == 5
    assert page.texts("#clear") == []


def test_search_finds_every_word_that_a_failure_shows(page, visit):
    request = Message(headers={"x-trace": "abc-1"}, body='{"colour":"teal"}')
    exchanges = [exchange(201, role="resource", name="shelf"), exchange(200, {"size": "3"}, request=request)]
    remarks = {"notices": ["new rank"], "unchecked": ["odd media"], "source_requirement": "Sizes count."}
    shown = failed(wrong_type("/size"), case_id="shown", title="Sized", exchanges=exchanges, retries=1, **remarks)
    visit(report_of(shown, unsent("error", case_id="other", error="refused")))
    page.click(".exchange > summary", "shelf")
    text = page.text(".cause[open]")
    for label in ("Link to this case", "Copy curl"):
        text = text.replace(label, "")
    assert all(words in text for words in ("x-trace", '"colour": "teal"', "201 Created", "<-- expected integer"))

    page.run("(text) => { search.value = text; search.dispatchEvent(new Event('input')) }", " ".join(text.split()))

    assert page.texts(CASES) == ["shown"]
    assert len(page.texts(".cause")) == 1


def test_a_body_that_is_not_json_is_shown_as_it_came(page, visit):
    bodies = ['[ERROR] no "db": a,  b {c}\n  at line 2', '{name} is "not, known', '{"a":1}\n{"a":2}']
    exchanges = [exchange(500, body, step=step) for step, body in enumerate(bodies)]
    visit(report_of(failed(*(wrong_status(500, step=step) for step in range(3)), exchanges=exchanges)))

    shown = page.run("() => [...document.querySelectorAll('.message > div > pre')].map((it) => it.textContent)")

    assert shown == [f"{body}\n" for body in bodies]


def test_each_fault_in_a_long_body_is_marked_and_scrolled_to(page, visit):
    body = {"a/b": [{"size": "3" if n in (300, 450) else n} for n in range(500)]}
    red = failed(wrong_type("/a~1b/300/size"), wrong_type("/a~1b/450/size"), body=body)
    visit(report_of(red, passed("other")), "#tab=results", height=1100)

    page.click(".result > summary")

    assert page.texts("mark") == ['"size": "3" <-- expected integer'] * 2
    assert [page.run(IS_IN_VIEW, f"mark:nth-of-type({n})") for n in (1, 2)] == [True, False]
    page.click("button", "Next of 2 marks")
    assert [page.run(IS_IN_VIEW, f"mark:nth-of-type({n})") for n in (1, 2)] == [False, True]


def test_a_fault_beyond_the_cut_of_a_body_is_shown_with_its_neighbours(page, real_run):
    page.open(real_run, height=1100)

    assert page.texts("pre:has(mark)") == ['{ "id": 2500, "size": "wrong" <-- expected integer }']
    assert page.run(IS_IN_VIEW, "mark")
    assert page.texts(".message > div > .muted") == ["At /2500", "The start of the body"]


def test_an_operation_that_timed_out_is_named_in_coverage_and_latency(page, real_run):
    page.open(f"{real_run}#tab=coverage")
    assert page.texts(ROWS)[0].startswith("GET /slow 200 timed out ×1 No: timed out after ")

    tab(page, "Latency")

    assert page.texts(ROWS)[0].startswith("GET /slow 0 timed out after ")
    assert page.text("main > p").startswith("Times of 2 responses")


def test_the_latency_plot_gives_percentiles(page, visit):
    calls = [Call(operation="GET /a", status=200, duration_ms=ms) for ms in range(1, 101)]
    visit(report_of(passed(calls=calls), passed(operation="GET /b")), "#tab=latency")

    assert page.texts(ROWS) == ["GET /a 100 50 ms 95 ms 100 ms", "GET /b 1 3.0 ms 3.0 ms 3.0 ms"]
    tips = page.run("() => [...document.querySelectorAll('rect title')].map((it) => it.textContent)")
    assert sum(int(tip.split()[0]) for tip in tips) == 101


def test_requirements_cases_results_and_diagnoses_are_one_matrix_with_its_gaps(page, tmp_path):
    def source(quote, line, file="prd.md"):
        return {"quote": quote, "file": file, "line": line}

    def planned(case_id, source):
        words = {"title": "", "case_type": "api", "priority": "high", "steps": [], "expected_result": ""}
        return {"id": case_id, "source_requirement": source, **words}

    names, sizes = source("Things have names.", 2), source("Sizes are numbers.", 5)
    plan = {
        "requirements": [names, sizes, source("A list is sorted, and has pages.", 11)],
        "cases": [planned("sized", sizes), planned("unsized", sizes)],
        "uncovered": [names],
        "held_back": [{"title": "Invented", "quote": "Things fly.", "reason": "not in the document"}],
    }
    verdict = {"by": "model", "failure_type": "product", "confidence": 0.8, "diagnosis": "It sends text."}
    entry = {"file": "cases/things.json", "case_id": "sized", "cause": "", "evidence": [], "suggestions": [], **verdict}
    report = report_of(
        passed("paged", source_requirement=source("has pages", 11, "../prd.md")),
        failed(wrong_type("/size"), case_id="sized", source_requirement="Sizes are numbers."),
        failed(wrong_status(500), case_id="crash"),
        passed(),
    )
    write_artifact(tmp_path / "r.json", report)
    write_artifact(tmp_path / "p.json", Plan.model_validate(plan))
    write_artifact(tmp_path / "d.json", Diagnosis.model_validate({"diagnoses": [entry]}))
    inputs = [tmp_path / "r.json", "--plan-file", tmp_path / "p.json", "--diagnosis-file", tmp_path / "d.json"]
    lingtest("report", *inputs, "--html", tmp_path / "report.html", "--no-annotations")

    page.open(f"{(tmp_path / 'report.html').as_uri()}#tab=requirements")

    assert page.text("main > p") == "2 of 3 requirements have a case that ran."
    assert page.texts(ROWS) == [
        "Things have names. prd.md:2 gap no case",
        'Sizes are numbers. prd.md:5 sized failed body at /size: "3" is not of type integer '
        "product It sends text. (by a model, confidence 80%, pending)",
        "unsized gap waits for review",
        "A list is sorted, and has pages. prd.md:11 paged passed",
        "Things fly. not a requirement of the plan Invented gap held back: not in the document",
        "No requirement crash failed server_error: expected 200, got 500 not diagnosed",
    ]


def test_green_cases_do_not_hide_what_is_wrong_with_the_session(page, visit):
    problems = {"stopped": "interrupted", "gate": "Too few reached", "session_problems": ["Other failures: test_a"]}
    visit(report_of(passed(), **problems))

    assert page.texts(".alert") == [
        "Stopped early: interrupted",
        "The run fails: Too few reached",
        "The session fails: Other failures: test_a",
    ]
    assert page.run("() => document.title").startswith("Stopped early. The run fails. The session fails.")


def test_every_view_fits_a_screen_of_390_px(page, visit):
    word = "long_" * 30
    operation, left = f"GET /{word}", Leftover(name=word, request=word, reason=word)
    changed = Failure(check="snapshot", message="changed", pointer=f"/{word}", expected=word, actual=word, fault="$.a")
    texts = {"case_id": word, "operation": operation, "tags": [word], "source_requirement": word, "suspected": [word]}
    red = failed(changed, exchanges=[exchange(body={word: word}, path=f"/{word}")], **texts)
    statuses = {operation: ["200", "301", "404", "500", "default"]}
    visit(report_of(red, operations=statuses, leftovers=[left], base_url=word, stopped=word), width=390)
    unreadable = """() => [...document.querySelectorAll("body :not(svg *, option)")].filter((node) => {
      const { width, right } = node.getBoundingClientRect();
      return right > 390 || (node.matches("td, .grow") && node.innerText.length > 50 && width < 120);
    }).map((node) => node.outerHTML.slice(0, 80))"""

    tabs = page.texts("#tabs a")
    assert len(tabs) == 7
    for name in tabs:
        tab(page, name)
        assert page.run(unreadable) == [], name


def test_the_keyboard_alone_keeps_its_place_and_stays_in_view(page, visit):
    def focus():
        page.run("() => new Promise(requestAnimationFrame)")  # a browser may put off scrolling until it draws
        assert page.run(IS_IN_VIEW, ":focus")
        return page.run("() => document.activeElement.id || document.activeElement.innerText.replace(/\\s+/g, ' ')")

    results = [passed(f"case_{n}", f"GET /{n}") for n in range(102)]
    visit(report_of(*results, operations={result.operation: ["200"] for result in results}), height=400)

    page.press(*["Tab"] * 5, "Enter")
    assert (focus(), page.texts("[aria-current=true]")) == ("Coverage", ["Coverage"])
    assert [page.press("Tab") or focus() for _ in range(22)] == ["Latency", "search", *(f"GET /{n}" for n in range(20))]
    page.press("Enter")
    assert focus().startswith("passed case_19 ")
    page.back()
    assert focus() == "GET /19"
    page.press("Enter", "Enter")
    assert (focus().split()[1], page.texts(OPEN_CASES)) == ("case_19", [])
    page.press("Shift+Tab", "Enter")
    assert (focus(), len(page.texts(CASES))) == ("search", 100)
    page.press("c", "a")
    assert focus() == "search"
    page.run("() => document.querySelector('.result:last-child > summary').focus()")
    page.press("Tab", "Enter")
    assert focus().startswith("passed case_100 ")


def test_text_from_a_spec_or_a_server_stays_text(page, visit):
    report = unruly_report()
    report.results[0].suspected.append(report.base_url)
    report.session_problems.append(report.base_url)
    visit(report)

    tabs = page.texts("#tabs a")
    assert len(tabs) == 7
    for name in tabs:
        tab(page, name)
        assert "</script><img src=x" in page.text("main")
        assert "\u202e" not in page.text("body")
    assert page.run("() => [document.images.length, document.title === 'ran']") == [0, False]


def test_long_lists_are_drawn_a_page_at_a_time_and_searched_in_full(page, visit):
    visit(report_of(*(failed(wrong_type("/size"), case_id=f"case_{n}") for n in range(250))))
    assert len(page.texts(CASES)) == 100

    page.click("button", "Show more (150 left)")
    page.reload()

    assert len(page.texts(CASES)) == 200
    page.type("#search", "_249")
    assert page.texts(CASES) == ["case_249"]


@pytest.mark.parametrize("page", ["chromium"], indirect=True, scope="module")  # Firefox ESR cannot emulate a scheme
def test_it_follows_the_colour_scheme(page, visit):
    visit(REPORT)
    brightness = {}

    for scheme in ("dark", "light"):
        page.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        brightness[scheme] = page.run("() => Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")

    assert brightness["dark"] < 50 < 200 < brightness["light"]


def test_a_snapshots_difference_is_side_by_side(page, visit):
    def differs(field, **values):
        return Failure(
            check="snapshot", message=f"$.{field}: differs", pointer=f"/{field}", fault=f"$.{field}", **values
        )

    changes = differs("state", expected='"open"', actual='"new"'), differs("key", actual='"k"')
    visit(report_of(failed(*changes, body={"state": "new", "key": "k"}, notices=["a reply has the new field rank"])))

    assert page.texts(".difference tr") == ["Field Recorded Actual", '/state "open" "new"', '/key nothing "k"']
    corner = (
        "(selector) => { const box = document.querySelector(selector).getBoundingClientRect(); return [box.x, box.y] }"
    )
    (left, top), (right, same_top) = page.run(corner, ".recorded"), page.run(corner, ".actual")
    assert (left < right, top) == (True, same_top)
    assert "lingtest snapshot --update" in page.texts(".difference code")
    assert "Notice: a reply has the new field rank" in page.text(".detail")


def test_coverage_says_how_deeply_each_operation_is_checked(page, visit):
    verified = {"PUT /a": {"result": True, "fields": False}, "GET /a": {"fields": False}}
    calls = [Call(operation=name, status=200, verified=aspects) for name, aspects in verified.items()]
    visit(report_of(passed(calls=calls), operations={name: ["200"] for name in verified}), "#tab=coverage")
    hollow = "GET /a 200 ×1 not verified Hollow: only status and schema"

    assert page.texts("th") == ["Operation", "2xx", "Result", "Fields", "Reached"]
    assert page.texts(ROWS) == [hollow, "PUT /a 200 ×1 verified not verified Yes"]
    page.click(".tile", "hollow")
    assert page.texts(ROWS) == [hollow]


def test_suspected_faults_and_leftovers_are_counted_and_listed(page, visit):
    left = Leftover(name="shelf", request="DELETE /shelves/4", reason="answered 409")
    visit(report_of(passed(), passed("list_a", "GET /a", suspected=["?size= filters nothing"]), leftovers=[left]))

    page.click(".tile", "left on the server")
    assert page.texts(ROWS) == ["shelf DELETE /shelves/4 answered 409"]
    page.click(".tile", "suspected")
    assert page.texts(ROWS) == ["?size= filters nothing GET /a list_a"]
    page.click("td a")
    assert "Suspected fault: ?size= filters nothing" in page.text(".detail")


def test_observed_tests_are_shown_with_their_breaches(page, visit):
    wrong = failed(wrong_type("/size"), body={"size": "3"}, case_id="test_wrong", operation="GET /b")
    observed = [passed("test_right", "GET /a"), wrong.model_copy(update={"status": "passed"})]
    visit(report_of(operations=REPORT.operations).model_copy(update={"observed": observed}))

    assert "1 test, in GET /b" in page.text(".cause")
    assert "<-- expected integer" in page.text("mark")
    page.click(".tile", "with a breach")
    assert page.texts(CASES) == ["test_wrong"]
    page.click(".tile", "reached")
    assert "No: no test calls it" in page.text("main")


def test_a_report_of_an_earlier_release_opens(page, tmp_path):
    saved = Path(__file__).parent / "report-v1.json"
    lingtest("report", saved, "--html", tmp_path / "report.html", "--no-annotations")
    page.open((tmp_path / "report.html").as_uri())

    assert page.texts(".exchange[open]")
    tab(page, "Results")
    assert page.texts(CASES) == [result["case_id"] for result in json.loads(saved.read_bytes())["results"]]
