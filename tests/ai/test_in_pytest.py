from pathlib import Path

import pytest

from tests.support.proposals import PRD, analysis, case, finding, load, save, verdict
from tests.support.provider import Raw, scripted_provider
from tests.support.server import Reply, serve

FLAWED = analysis(ambiguities=[finding("a suitable discount")])


@pytest.fixture
def session(pytester):
    """Runs pytest on one case that fails and one that passes."""
    Path("prd.md").write_text(PRD)
    cases = [{"id": name, "method": "GET", "path": f"/{name}", "expected_status": 200} for name in ("cart", "me")]
    cases[0] |= {"id": "full_cart", "source_requirement": "A cart holds at most 20 lines."}
    save("cases.json", {"schema_version": 1, "cases": cases})

    def run(replies, *arguments):
        routes = {"GET /cart": Reply(500, "KeyError in cart_total"), "GET /me": {"a": 1}}
        with scripted_provider(*replies) as provider, serve(routes) as server:
            flags = [each.replace("--", "--lingtest-") for each in provider.flags]
            quick = ("-p", "no:langsmith_plugin", "-p", "no:allure_pytest", "-p", "no:cacheprovider")
            result = pytester.runpytest(Path.cwd(), *quick, *flags, f"--lingtest-base-url={server.url}", *arguments)
        return result, provider.requests, server.lines

    return run


def test_each_step_runs_once_under_xdist_and_reaches_the_html(session):
    replies = [FLAWED, {"cases": [case("Full cart", "A cart holds at most 20 lines.")]}, verdict("KeyError")]
    steps = ("--lingtest-analyze=prd.md", "--lingtest-ai-generate=prd.md", "--lingtest-diagnose")
    result, sent, _ = session(replies, *steps, "-n", "2", "--lingtest-html=report.html")
    result.assert_outcomes(passed=1, failed=1)
    assert len(sent) == 3
    result.stdout.fnmatch_lines(
        ["*lingtest analysis*", "1 finding, 1 open*", "*lingtest plan*", "1 case*", "*lingtest diagnosis*", "*product*"]
    )
    assert load("diagnosis.json")["diagnoses"][0]["case_id"] == "full_cart"
    html = Path("report.html").read_text("utf-8")
    assert all(text in html for text in ("The handler crashes.", "Loyal customers get a suitable discount."))


def test_the_gate_stops_the_session_before_any_case_runs(session):
    result, _, requests = session([FLAWED], "--lingtest-analyze=prd.md", "--lingtest-fail-on=high")
    assert (result.ret, requests) == (pytest.ExitCode.TESTS_FAILED, [])
    assert "Open findings of severity high" in result.stdout.str() + result.stderr.str()


def test_a_failing_provider_is_a_usage_error_before_collection(session):
    result, _, requests = session([Raw(401)], "--lingtest-analyze=prd.md")
    assert (result.ret, requests) == (pytest.ExitCode.USAGE_ERROR, [])
    result.stderr.fnmatch_lines(["*rejected the key*"])


def test_a_failing_diagnosis_changes_no_exit_code(session):
    result, _, _ = session([Raw(401)], "--lingtest-diagnose")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["No diagnosis was written:*rejected the key*"])
    Path("diagnosis.json").write_text("not ours")
    assert session([{}], "--lingtest-diagnose", "-k", "not full_cart")[0].ret == pytest.ExitCode.OK


def test_a_preview_sends_nothing(session):
    result, sent, _ = session([{}], "--lingtest-analyze=prd.md", "--lingtest-diagnose", "--lingtest-preview")
    assert sent == []
    result.stdout.fnmatch_lines(["<document>", "<failures>"])
