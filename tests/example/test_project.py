"""The example project, used as its README says."""

import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from pytest_lingtest.cases.format import KINDS
from tests.support.cli import lingtest
from tests.support.example import CASES, ENVIRONMENT, PROJECT, README


def run_pytest(*arguments, cwd):
    """With no plugins but ours and those named, as after installing only the `example` extra."""
    environment = {name: value for name, value in os.environ.items() if name not in ENVIRONMENT}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "lingtest", "-p", "no:cacheprovider", *map(str, arguments)]
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", check=False)


def run_cli(example, tmp_path, *arguments):
    done = lingtest("run", CASES, "--base-url", example.base_url, "-o", tmp_path / "report.json", *arguments)
    return done, json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))["results"]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def test_the_committed_files_are_what_the_readmes_commands_give(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases").mkdir()
    for name in ("openapi.yaml", "lingtest.toml", "cases/rules.json", "cases/test_ordering.py"):
        shutil.copy(PROJECT / name, name)
    block = README.partition("## Make the suite again")[2].split("```")[1]
    commands = re.findall(
        r"(?m)^lingtest (.*)", block.replace("--app taskboard.app:app", f"--base-url {example.base_url}")
    )
    before = example.rows()

    for command in commands:
        done = lingtest(*command.split())
        assert done.code == 0, done.text

    assert files_in(tmp_path / "cases") == files_in(CASES), 'see "Make the suite again" in example_project/README.md'
    assert example.rows() == before


def test_every_case_is_green_and_the_database_is_left_as_it_was(example, tmp_path):
    before = example.rows()

    done, results = run_cli(example, tmp_path, "--min-coverage", "100", "--workers", "2", "--snapshot-strict")

    assert done.code == 0, done.text
    assert {result["status"] for result in results} == {"passed"}
    assert {result["kind"] for result in results} == set(KINDS)
    assert example.rows() == before


def test_staging_is_only_read(example, tmp_path):
    done, results = run_cli(example, tmp_path, "--env", "staging", "--kind", "happy")

    assert done.code == 0, done.text
    assert [each["case_id"] for each in results if each["status"] == "passed"] == [
        "get_health",
        "get_me",
        "list_projects",
    ]


def test_a_crash_and_all_that_it_blocks_are_one_cause(example, tmp_path):
    example.set_faults("crash_on_create")

    done, results = run_cli(example, tmp_path, "--kind", "happy")

    blocked = sum(result["status"] == "error" for result in results)
    assert blocked >= 10
    assert f"1 cause behind {blocked + 1} red cases" in done.out
    assert "Resource task could not be made. POST /projects/{project_id}/tasks answered 500" in done.out


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("bash")), reason="needs curl and bash")
def test_the_curl_line_of_a_failure_sends_the_same_text_again(example, tmp_path):
    name = 'it\'s "$(touch ran)" `touch ran` !! \\ 项目\n\x1b[2J ##[x]'
    case = {"id": "a", "method": "POST", "path": "/projects", "body": {"name": name}, "expected_status": 200}
    case |= {"capture": {"id": "$.id"}, "cleanup": {"method": "DELETE", "path": "/projects/${this.id}"}}
    (tmp_path / "cases.json").write_text(json.dumps({"schema_version": 1, "cases": [case]}))
    settings = ["--config", PROJECT / "lingtest.toml", "--base-url", example.base_url, "-o", tmp_path / "report.json"]
    shown = lingtest("run", tmp_path / "cases.json", *settings).out.partition("Send it again:\n")[2].splitlines()[0]

    environment = {"PATH": os.environ["PATH"], "ALICE_TOKEN": example.tokens["alice"]}
    sent = subprocess.run(["bash", "-c", shown], cwd=tmp_path, env=environment, capture_output=True, check=True)

    assert json.loads(sent.stdout)["name"] == name
    assert not (tmp_path / "ran").exists()


def test_pytest_from_the_repository_root_shows_a_fault_readably():
    faults = ["--fault=wrong_type", "--fault=wrong_order"]

    done = run_pytest(PROJECT.name, *faults, "-k", "get_task or urgent", cwd=PROJECT.parent)

    assert "FAILED example_project/cases/tasks.json::get_task " in done.stdout
    assert "FAILED example_project/cases/test_ordering.py::" in done.stdout
    assert '"priority": "2",  <-- expected integer' in done.stdout
    assert "$ALICE_TOKEN" in done.stdout


def test_pytest_from_inside_passes_under_xdist(tmp_path):
    pytest.importorskip("xdist")

    done = run_pytest(
        "cases/",
        "-p",
        "xdist",
        "-n",
        "2",
        "-m",
        "kind_happy or kind_query",
        f"--junitxml={tmp_path / 'junit.xml'}",
        cwd=PROJECT,
    )

    assert done.returncode == 0, done.stdout
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert int(suite.get("tests")) > 20
    assert suite.get("skipped") == "0"
