"""The commands of docs/ci.md, run against the example service."""

import re
import shlex
import shutil
from pathlib import Path

import yaml

from tests.support.cli import lingtest
from tests.support.example import PROJECT, SPEC

PAGE = (PROJECT.parent / "docs" / "ci.md").read_text(encoding="utf-8")
SETTINGS = """
identities.default = {{ type = "bearer", token = "${{env.API_TOKEN}}" }}
environments.staging = {{ base_url = "{}" }}
"""


def test_the_commands_of_the_recipes_pass_and_write_the_files_that_they_archive(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("API_TOKEN", example.tokens["alice"])
    shutil.copy(SPEC, tmp_path)
    Path("lingtest.toml").write_text(SETTINGS.format(example.base_url))
    lingtest("generate", SPEC.name, "-o", "cases/")
    blocks = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL)
    commands = dict.fromkeys(line for _, block in blocks for line in re.findall(r"lingtest ([^'\n]+)", block))

    outcomes = {command: lingtest(*shlex.split(command)) for command in commands}

    assert {command: done.text for command, done in outcomes.items() if done.code} == {}
    assert Path("report.html").exists()
    assert Path("junit.xml").exists()
    assert [list(yaml.safe_load(block))[-1] for language, block in blocks if language == "yaml"] == ["jobs", "api"]
