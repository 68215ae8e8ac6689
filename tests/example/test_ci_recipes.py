"""The recipes of docs/how-to/ci.md, run against the example service."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.cli import lingtest
from tests.support.example import PROJECT, SPEC

PAGE = (PROJECT.parent / "docs" / "how-to/ci.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL)
[SETTINGS] = (block for language, block in BLOCKS if language == "toml")
[COMMENT] = (block for _, block in BLOCKS if "gh pr comment" in block)
STAND_INS = f"""
pip() {{ :; }}
gh() {{ echo "$@" >gh-arguments; cat >gh-input; }}
lingtest() {{ {shlex.quote(sys.executable)} -m pytest_lingtest "$@"; }}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SPEC, tmp_path)
    lingtest("generate", SPEC.name, "-o", "cases/")


def test_the_commands_of_the_recipes_pass_and_write_the_files_that_they_archive(example, monkeypatch):
    monkeypatch.setenv("API_TOKEN", example.tokens["alice"])
    # The hosts keep their names, since on loopback a recipe would pass without `allow_writes`.
    port, resolve = example.base_url.rpartition(":")[2], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **options: resolve("127.0.0.1", *rest, **options))
    monkeypatch.setenv("no_proxy", "*")
    Path("lingtest.toml").write_text(re.sub(r"https?://([\w.]+)(:\d+)?", rf"http://\1:{port}", SETTINGS))
    recipes = "".join(block for _, block in BLOCKS if block != COMMENT)
    commands = dict.fromkeys(re.findall(r"lingtest ([^'\n]+)", recipes))

    outcomes = {command: lingtest(*shlex.split(command)) for command in commands}

    assert {command: done.text for command, done in outcomes.items() if done.code} == {}
    assert Path("report.html").exists()
    assert Path("junit.xml").exists()
    documents = [yaml.safe_load(block) for language, block in BLOCKS if language == "yaml"]
    assert {list(document)[-1] for document in documents} == {"jobs", "api"}


def commit():
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Change the API"]):
        subprocess.run(["git", *command], check=True)


def run_comment_job():
    """The exit code of the job's shell steps, which stop at the first failure as on GitHub."""
    script = "\n".join(step.get("run", "") for step in yaml.safe_load(COMMENT)["jobs"]["summary"]["steps"])
    environment = os.environ | {"GITHUB_STEP_SUMMARY": "job-summary.md", "PULL_REQUEST": "7"}
    return subprocess.run(["bash", "-ec", STAND_INS + script], env=environment).returncode


@pytest.mark.skipif(os.name == "nt", reason="the recipe is for a Linux runner")
class TestTheComment:
    def test_it_has_the_diff_and_the_regeneration_that_the_author_has_committed(self):
        commit()
        spec = yaml.safe_load(SPEC.read_text("utf-8"))
        del spec["paths"]["/me"]
        Path(SPEC.name).write_text(yaml.safe_dump(spec, sort_keys=False), "utf-8")
        lingtest("generate", SPEC.name, "-o", "cases/")
        commit()

        assert run_comment_job() == 0

        posted = Path("gh-input").read_text("utf-8")
        assert re.search(r"### Breaking\n\n- `GET /me`.*\n  - cases: `cases/", posted), posted
        assert "\n\n**API cases: 0 added, 0 changed, 1 removed**" in posted
        assert Path("job-summary.md").read_text("utf-8") == posted
        assert Path("gh-arguments").read_text().startswith("pr comment 7 --body-file -")

    def test_a_spec_that_cannot_be_compared_fails_the_job(self):
        Path(SPEC.name).write_text("not a spec")
        commit()
        shutil.copy(SPEC, ".")
        commit()
        assert (run_comment_job() != 0, Path("gh-input").exists()) == (True, False)
