import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pytest_lingtest.text.store import write_artifact
from tests.support.cli import lingtest
from tests.support.project import USER_RESOURCE, case
from tests.support.results import passed, report_of
from tests.support.server import Reply, serve


def test_an_error_that_quotes_a_file_cannot_act_on_a_terminal_or_a_ci_log(tmp_path):
    path = tmp_path / "cases.json"
    path.write_text(json.dumps({"schema_version": 1, "cases": [case("one", **{"\x1b]0;title\x07 ##[group]": 1})]}))
    done = lingtest("run", path, "--dry-run")
    assert (done.code, "\\x1b]0;title" in done.err) == (2, True)
    assert done.err.strip().isprintable()
    assert "##[" not in done.err


@pytest.mark.parametrize(("format", "load"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_data_survives_a_pipe_that_is_not_utf_8(tmp_path, format, load):
    write_artifact(tmp_path / "report.json", report_of(passed(), stopped="é 😀"))
    command = [sys.executable, "-m", "pytest_lingtest.cli", "report", "report.json", "--format", format]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=False)
    assert load(done.stdout.decode("cp1252"))["stopped"] == "é 😀"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only Linux has a device that is always full")
@pytest.mark.parametrize(
    ("redirection", "status", "code", "said"),
    [
        ("> /dev/full", 200, 2, "error: standard output cannot be written: No space left on device\n"),
        ("> /dev/full 2>&1", 500, 1, ""),
        (">&-", 200, 0, ""),
        ("", 200, 0, ""),
        ("", 500, 1, ""),
    ],
)
def test_a_run_finishes_when_its_output_cannot_be_written(tmp_path, redirection, status, code, said):
    file = {"schema_version": 2, "resources": {"user": USER_RESOURCE}, "cases": [case("a", "/users/${user.id}")]}
    (tmp_path / "cases.json").write_text(json.dumps(file))
    reader, closed_pipe = os.pipe()
    os.close(reader)
    with serve({"GET *": Reply(status), "*": {"id": 7}}) as server, os.fdopen(closed_pipe, "w") as output:
        command = [sys.executable, "-m", "pytest_lingtest", "run", "cases.json", "-v", "--base-url", server.url]
        shell = ["sh", "-c", f'"$@" {redirection}', "sh", *command]
        done = subprocess.run(shell, cwd=tmp_path, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr, server.lines[-1]) == (code, said, "DELETE /users/7")
    assert len(json.loads((tmp_path / "lingtest-report.json").read_text())["results"]) == 1
