"""The examples of docs/reference/hooks.md, run as plugins; and plugins that are broken."""

import hashlib
import json
import re
import sys
from pathlib import Path

import pytest

from pytest_lingtest.config.load import load_settings
from pytest_lingtest.workflows.hooks import parse_document
from tests.support.cli import lingtest
from tests.support.engine import step
from tests.support.server import Reply, serve

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "reference/hooks.md").read_text("utf-8"), re.DOTALL))
SORTED = [{"check": "sorted_by", "args": "name"}]


@pytest.fixture
def server():
    routes = {"GET /sorted": [{"name": "a"}, {"name": "b"}], "GET /mixed": [{"name": "b"}, {"name": "a"}], "*": {}}
    with serve(routes) as running:
        yield running


@pytest.fixture
def project(tmp_path, monkeypatch, server):
    """A project whose plugin has this source. The result runs its cases from the CLI."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(source, *cases, setting='plugins = ["api_hooks"]'):
        Path("api_hooks.py").write_text(source, encoding="utf-8")
        Path("lingtest.toml").write_text(f'base_url = "{server.url}"\n{setting}', encoding="utf-8")
        named = [{"id": f"case_{number}", **case} for number, case in enumerate(cases)]
        Path("cases.json").write_text(json.dumps({"schema_version": 1, "cases": named}), encoding="utf-8")
        return lingtest("run", "cases.json")

    yield run
    sys.modules.pop("api_hooks", None)


def results():
    return json.loads(Path("lingtest-report.json").read_text("utf-8"))["results"]


@pytest.mark.parametrize("setting", ['plugins = ["api_hooks"]', 'plugins = ["api_hooks.py"]'])
def test_a_check_and_a_reporter(project, setting):
    cases = [step(f"GET /{path}", assertions=SORTED) for path in ("sorted", "mixed")]
    done = project(EXAMPLES, *cases, step("GET /a", assertions=[{"check": "other"}]), setting=setting)
    assert Path("results.csv").read_text() == "case_0,passed\ncase_1,failed\ncase_2,error\n"
    assert "sorted_by: ['b', 'a'] is out of order" in done.out
    assert 'no plugin provides the check "other"' in done.out


def test_an_entry_point_needs_no_setting(project, tmp_path):
    package = tmp_path / "their_plugin-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: their-plugin\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[pytest_lingtest]\ntheirs = api_hooks\n")
    sys.path.insert(0, str(tmp_path))
    assert project(EXAMPLES, step("GET /sorted", assertions=SORTED), setting="").code == 0


def test_credentials(project, server):
    Path("tokens").mkdir()
    Path("tokens/bob").write_text("bobs-token\n")
    done = project(
        EXAMPLES, step("GET /a"), step("GET /a", auth="bob", expected_status=403), step("GET /a", auth="eve")
    )
    assert [seen.headers["authorization"] for seen in server.seen] == [None, "Bearer bobs-token"]
    assert ("bobs-token" in done.text, results()[2]["status"]) == (False, "error")


def test_requests_and_responses(project, server):
    server.routes = {"*": Reply(headers={"Deprecation": "@1"})}
    with pytest.warns(UserWarning, match="/old is deprecated"):
        project(EXAMPLES, step("POST /old", raw="abc"))
    assert server.seen[0].headers["x-body-digest"] == hashlib.sha256(b"abc").hexdigest()


def test_input_formats(project, server):
    project(EXAMPLES, step("GET /a"))
    Path("api.routes").write_text("GET /sorted 200\nGET /other 201\n")
    assert lingtest("generate", "api.routes", "-o", "made-cases.json").code == 0
    lingtest("run", "made-cases.json")
    assert [result["status"] for result in results()] == ["passed", "failed"]
    Path("prd.csv").write_text("id,requirement\n1,Names are sorted.\n")
    assert parse_document(Path("prd.csv"), load_settings()) == "Names are sorted."


def test_the_same_examples_work_in_a_conftest(pytester, server):
    pytester.makeconftest(EXAMPLES)
    cases = [step(f"GET /{path}", id=path, assertions=SORTED) for path in ("sorted", "mixed")]
    pytester.makefile(".json", cases=json.dumps({"schema_version": 1, "cases": cases}))
    pytester.runpytest("cases.json", f"--lingtest-base-url={server.url}", "-p", "no:langsmith_plugin")
    assert sorted((pytester.path / "results.csv").read_text().split()) == ["mixed,failed", "sorted,passed"]
    assert "x-body-digest" in server.seen[0].headers


@pytest.mark.parametrize(
    ("source", "code", "said"),
    [
        ("def pytest_lingtest_chek(): pass", 2, "Did you mean pytest_lingtest_check?"),
        ("def pytest_lingtest_check(nome): pass", 2, "nome"),
        ("import nowhere", 2, "api_hooks cannot be imported"),
        ("def pytest_lingtest_check(): assert 1 == 2, 'not so'", 1, "sorted_by: not so"),
        ("import pytest\ndef pytest_lingtest_check(): pytest.fail('not so')", 1, "sorted_by: not so"),
        ("def pytest_lingtest_check(): 1 / 0", 1, "pytest_lingtest_check hook raised ZeroDivisionError"),
        ("def pytest_lingtest_auth(): return 5", 1, "cannot be of type int"),
        (f"{EXAMPLES}\ndef pytest_lingtest_report(): 1 / 0", 1, "pytest_lingtest_report hook raised"),
    ],
    ids=range(8),
)
def test_a_broken_plugin_is_named_without_a_traceback(project, source, code, said):
    done = project(source, step("GET /sorted", assertions=SORTED))
    assert (done.code, said in done.text, "Traceback" in done.text) == (code, True, False)


def test_a_hook_cannot_send_a_request_elsewhere(project, server):
    with serve() as other:
        source = f"def pytest_lingtest_before_request(request): request.url = type(request.url)('{other.url}')"
        assert "away from the base URL" in project(source, step("GET /a")).out
    assert server.seen == other.seen == []


def test_what_a_request_made_is_removed_though_a_hook_breaks_on_its_response(project, server):
    server.routes = {"*": {"id": 7}}
    source = "def pytest_lingtest_after_response(request): assert request.method != 'POST'"
    project(source, step("POST /a", capture={"id": "$.id"}, cleanup=step("DELETE /a/${this.id}")))
    assert (results()[0]["status"], server.lines) == ("error", ["POST /a", "DELETE /a/7"])


@pytest.mark.parametrize(
    ("page", "identities"), [("how-to/auth.md", 5), ("reference/identities.md", 1), ("reference/safety.md", 0)]
)
def test_the_settings_in_the_docs_load(tmp_path, page, identities):
    blocks = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    (tmp_path / "lingtest.toml").write_text("\n".join(blocks), encoding="utf-8")
    settings = load_settings(start=tmp_path)
    assert len(settings.identities) == identities if identities else settings.reveal == ("x-tenant", "page_token")
