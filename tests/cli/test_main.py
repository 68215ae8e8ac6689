import json
import subprocess
import sys
from importlib.metadata import version

import jsonschema
import pytest
import yaml

from pytest_lingtest.artifacts.catalog import NAMES
from pytest_lingtest.cli.main import COMMANDS
from tests.support.cli import lingtest


def test_version():
    done = lingtest("--version")
    assert (done.code, done.out) == (0, f"lingtest {version('pytest-lingtest')}\n")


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
