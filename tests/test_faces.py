"""One engine: every face gives the same verdicts, and none shows a secret."""

import base64
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

from pytest_lingtest import run_cases
from pytest_lingtest.config.declarations import declarations
from tests.support.cli import lingtest
from tests.support.project import USER_RESOURCE, Project, case, users_spec
from tests.support.server import Raw, Reply, serve

DOCS = Path(__file__).parents[1] / "docs"
ROUTES = {
    "POST /users": {"id": 7},
    "DELETE /users/7": Reply(403),
    "GET /users/7": {"id": 7},
    "GET /users/500": Reply(500),
    "GET /users/0": Raw([]),
    "GET /me": {"id": "seven"},
}
VERDICTS = {
    "reads": "passed",
    "crashes": "failed",
    "breaks_contract": "failed",
    "no_reply": "error",
    "no_variable": "error",
    "later": "skipped",
    "known": "xfailed",
    "fixed": "failed",
}


@pytest.fixture
def project(pytester, monkeypatch):
    pytest.importorskip("xdist")
    return Project(pytester, monkeypatch)


@contextmanager
def socket_worker(project) -> Iterator[str]:
    """execnet's server, as it would run on another machine."""
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with subprocess.Popen([*command, address], cwd=project.path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Entering Accept loop" in line for line in server.stdout)
            yield f"socket={address}//chdir={project.path}"
        finally:
            server.kill()


def essence(report):
    """All of a report that does not depend on the clock, or on how many workers made a resource."""
    kept = ("file", "line", "case_id", "status", "operation", "actual_status", "failures", "error", "reason")
    results = [{key: result[key] for key in kept} for result in report["results"]]
    return results, report["base_url"], report["operations"], {each["request"] for each in report["leftovers"]}


def test_pytest_xdist_the_cli_and_the_sdk_agree(project):
    project.write("openapi.json", users_spec())
    first = [case("reads", "/users/${user.id}"), case("crashes", "/users/500"), case("breaks_contract", "/me")]
    first += [case("no_reply", "/users/0"), case("no_variable", "/users/${var.id}")]
    project.cases(first, "cases/a.json", spec="../openapi.json", resources={"user": USER_RESOURCE})
    second = [case("later", skip="later"), case("known", "/me", xfail="bug"), case("fixed", "/users/7", xfail="bug")]
    project.cases(second, "cases/b.json", spec="../openapi.json")
    outcomes = {"passed": 1, "failed": 3, "errors": 2, "skipped": 1, "xfailed": 1}
    with serve(ROUTES) as server, socket_worker(project) as remote:
        project.write("lingtest.toml", f'base_url = "{server.url}"')
        project.pytest("--lingtest-report=pytest.json").assert_outcomes(**outcomes)
        workers = ("-p", "xdist", "--dist=load", "--tx=popen", f"--tx={remote}")
        # In a process of its own, since execnet leaves its socket open.
        spread = project.pytester.runpytest_subprocess(*workers, "--lingtest-report=xdist.json", "-v")
        assert lingtest("run", "cases", "--workers", "4", "-o", "cli.json").code == 1
        with pytest.warns(UserWarning, match="an earlier run may have left"):
            run_cases("cases", report="sdk.json")
    spread.assert_outcomes(**outcomes)
    assert set(re.findall(r"\[(gw\d)\] \[", spread.stdout.str())) == {"gw0", "gw1"}
    assert list(project.verdicts("pytest.json").items()) == list(VERDICTS.items())
    for face in ("xdist", "cli", "sdk"):
        assert essence(project.read(f"{face}.json")) == essence(project.read("pytest.json")), face


CANARIES = {name: f"canary/{name}+9f3e" for name in ("header", "env", "password", "token", "fixture", "captured")}
SECRET_SETTINGS = """
secrets = ["CANARY"]
[identities.default]
type = "login"
path = "/login"
body = { password = "${env.CANARY_PASSWORD}" }
capture = "$.token"
"""
SECRET_CONFTEST = """
import os, pytest

@pytest.fixture
def lingtest_auth(request):
    return os.environ["CANARY_FIXTURE"] if request.node.name == "by_fixture" else None

@pytest.fixture(autouse=True)
def breaks(request, lingtest_auth):
    if request.node.name == "fixture_breaks":
        password = os.environ["CANARY_PASSWORD"]
        raise RuntimeError(password)

def pytest_lingtest_after_response(response):
    print(response.text)
"""
SECRET_TEST = """
def test_by_hand(lingtest_client):
    echoed = lingtest_client.get("/echo").text
    assert not echoed
"""


def echo(seen):
    said = " ".join([seen.target, *seen.headers.values(), seen.body.decode()])
    body = {"message": said, "as_url": quote(said, safe=""), "as_base64": base64.b64encode(said.encode()).decode()}
    return Reply(500, body, {"X-Echo": said})


def test_a_secret_that_the_server_echoes_is_in_no_output(project, monkeypatch):
    pytest.importorskip("allure_pytest")
    for variable, name in {"CANARY": "env", "CANARY_PASSWORD": "password", "CANARY_FIXTURE": "fixture"}.items():
        monkeypatch.setenv(variable, CANARIES[name])
    monkeypatch.setenv("LINGTEST_HEADER", f"X-Api-Key: {CANARIES['header']}")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.write("out/summary.md", "")))
    session = {"method": "POST", "path": "/sessions", "capture": {"token": "$.token"}}
    cases = [
        case("sent", "/echo/${env.CANARY}", "POST", query={"q": "${env.CANARY}"}, body={"note": "${env.CANARY}"}),
        case(
            "compared", "/echo", expected_status=500, assertions=[{"jsonpath": "$.message", "equals": "${env.CANARY}"}]
        ),
        case("captured", "/echo", headers={"X-Note": "${session.token}"}),
        case("known", "/echo", xfail="bug"),
        case("by_fixture", "/echo"),
        case("fixture_breaks", "/echo"),
    ]
    project.cases(cases, resources={"session": session})
    project.conftest(SECRET_CONFTEST)
    project.pytester.makepyfile(test_own=SECRET_TEST)
    routes = {"POST /login": {"token": CANARIES["token"]}, "POST /sessions": {"token": CANARIES["captured"]}, "*": echo}
    loud = ("-l", "-vv", "-rA", "--log-level=DEBUG", "-o", "junit_logging=all")

    def files(face, prefix):
        return [f"--{prefix}{kind}=out/{face}.{kind}" for kind in ("report", "junit", "html")]

    with serve(routes) as server:
        project.write("lingtest.toml", f'base_url = "{server.url}"{SECRET_SETTINGS}')
        allure = ("-p", "allure_pytest", "--alluredir=out/allure")
        alone = project.pytest(*loud, *allure, "--junitxml=out/alone.xml", *files("pytest", "lingtest-"))
        spread = project.pytest(*loud, "-p", "xdist", "-n1", "--junitxml=out/spread.xml", *files("xdist", "lingtest-"))
        report = run_cases("cases")
        outputs = {
            "pytest": alone.stdout.str() + alone.stderr.str(),
            "xdist": spread.stdout.str() + spread.stderr.str(),
            "cli": lingtest("run", "cases", "-v", "--workers=2", *files("cli", "")).text,
            "dry run": lingtest("run", "cases", "--dry-run").text,
            "baseline": lingtest("baseline", "out/cli.report").text + (project.path / "cases/api.json").read_text(),
            "sdk": repr(report) + report.model_dump_json(),
        }
    outputs |= {str(path): path.read_text("utf-8") for path in (project.path / "out").rglob("*") if path.is_file()}

    for result in (alone, spread):
        result.assert_outcomes(failed=5, errors=1, xfailed=1)
    received = " ".join(f"{seen.target} {seen.headers} {seen.body}" for seen in server.seen)
    assert all(canary in received for canary in CANARIES.values())
    assert "[redacted]" in outputs["pytest"]
    for place, text in outputs.items():
        assert not re.findall(r".{0,60}canary(?:/|%2F|%252F)\w*|\w*(?:\+|%2B)9f3e|Y2FuYXJ5|NhbmFye|jYW5hcn", text), (
            place
        )


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_examples_of_the_docs_work(project, monkeypatch, capsys):
    monkeypatch.setenv("API_TOKEN", "sesame-token")
    project.write("openapi.json", users_spec())
    conftest, by_hand, *_ = examples("reference/pytest.md", "python")  # the rest need an app and a database
    project.conftest(conftest)
    project.pytester.makepyfile(by_hand)
    project.cases([case("a", "/${var.shop}")])
    with serve({"*": {"id": 1}}) as server:
        project.write("lingtest.toml", re.sub('http[^"]+', server.url, *examples("reference/configuration.md", "toml")))
        project.pytest("--lingtest-env=staging").assert_outcomes(passed=2)
        exec(examples("reference/sdk.md", "python")[0].replace("http://127.0.0.1:8000", server.url), {})
    assert server.lines[:2] == ["GET /north", "GET /health"]
    assert capsys.readouterr().out.endswith("get_me passed []\nget_user passed []\n")


def test_the_docs_name_every_setting_of_a_run():
    groups = {"project", "target", "selection", "pace", "report", "evidence", "limits"}
    named = set(re.findall(r"`(\w+)`", (DOCS / "reference/configuration.md").read_text("utf-8")))
    assert {name for name, declared in declarations().items() if declared.option.group in groups} <= named
