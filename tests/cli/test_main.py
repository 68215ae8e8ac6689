import gc
import json
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
import yaml

from pytest_lingtest.artifacts.catalog import NAMES
from pytest_lingtest.cli.main import COMMANDS, main
from tests.support.cli import lingtest


def test_version():
    done = lingtest("--version")
    assert (done.code, done.out) == (0, f"lingtest {version('pytest-lingtest')}\n")


@pytest.mark.parametrize("name", ["lingtest", "pytest-lingtest", "python -m pytest_lingtest"])
def test_each_name_starts_the_program_and_is_the_one_in_its_messages(name, tmp_path):
    arguments = name.split()[1:]
    if not arguments:  # the script that an installer writes
        project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
        module, function = project["scripts"][name].split(":")
        (tmp_path / name).write_text(f"from {module} import {function}\nraise SystemExit({function}())")
        arguments = [tmp_path / name]
    done = subprocess.run([sys.executable, *arguments, "genrate"], capture_output=True, encoding="utf-8")
    assert (done.returncode, f"Usage: {name} " in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_listed_and_has_help(name):
    done = lingtest(name, "--help")
    assert (done.code, f"lingtest {name}" in done.out) == (0, True)


def test_a_misspelt_command_gets_a_suggestion():
    done = lingtest("genrate")
    assert (done.code, "generate" in done.err) == (2, True)


def test_help_loads_no_command():
    heavy = "{'httpx', 'pydantic', 'pytest', 'openai', 'hypothesis'}"
    script = f"import sys; from pytest_lingtest.cli.main import main; main(['-h']); print({heavy} & set(sys.modules))"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True).stdout
    assert all(name in output for name in COMMANDS)
    assert output.endswith("set()\n")


@pytest.mark.parametrize("name", NAMES)
def test_schema_prints_a_valid_json_schema(name):
    jsonschema.Draft202012Validator.check_schema(schema := json.loads(lingtest("schema", name).out))
    assert "schema_version" in schema["properties"]


def test_schema_as_yaml_and_by_a_wrong_name():
    as_yaml = yaml.safe_load(lingtest("schema", "report", "--format", "yaml").out)
    assert as_yaml == json.loads(lingtest("schema", "report").out)
    done = lingtest("schema", "case")
    assert (done.code, "cases, report" in done.err) == (2, True)


def test_a_caller_keeps_its_garbage_collector(monkeypatch):
    changes = []
    monkeypatch.setattr(gc, "set_threshold", lambda *thresholds: changes.append(thresholds))
    assert (main(["--version"]), changes) == (0, [])


def test_a_file_that_a_plugin_left_open_is_written_at_exit(tmp_path):
    (tmp_path / "lingtest.toml").write_text('plugins = ["logger.py"]')
    (tmp_path / "logger.py").write_text(
        "log = open('log.txt', 'w')\ndef pytest_lingtest_parse_spec(path):\n    log.write(path.name)"
    )
    (tmp_path / "spec.json").write_text('{"openapi": "3.0.0", "paths": {"/a": {"get": {"responses": {"200": {}}}}}}')
    subprocess.run([sys.executable, "-m", "pytest_lingtest", "generate", "spec.json"], cwd=tmp_path, check=True)
    assert (tmp_path / "log.txt").read_text() == "spec.json"
