import json
import os
import subprocess
import sys

import pytest
import yaml

from pytest_lingtest.text.store import write_artifact
from tests.support.cli import lingtest
from tests.support.project import case
from tests.support.results import passed, report_of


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
