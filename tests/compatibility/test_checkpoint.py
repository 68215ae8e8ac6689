"""`job-v1` is what `lingtest agent` left when it waited for approval, which has since been given."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.item_api import ITEM_SPEC
from tests.support.server import Reply, serve

CHECKPOINT = Path("job/checkpoint.sqlite")
ITEM = {"id": 7, "name": "pen"}


def execute(script):
    with closing(sqlite3.connect(CHECKPOINT)) as database:
        database.executescript(script)


@pytest.fixture(autouse=True)
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prd.md").write_text("# Items\n\nAn item must have a name, or the request is refused.\n")
    Path("spec.json").write_text(json.dumps(ITEM_SPEC))
    shutil.copytree(Path(__file__).with_name("job-v1"), "job")
    execute(Path("job/checkpoint.sql").read_text("utf-8"))


@pytest.fixture
def api():
    routes = {
        "POST /items": lambda seen: Reply(201, ITEM | seen.json) if seen.json else Reply(422),
        "GET /items/7": ITEM,
        "DELETE /items/7": Reply(204),
    }
    with serve(routes) as server:
        yield server


def resume(api):
    """With no provider, so a step that was done again would fail."""
    return lingtest("agent", "prd.md", "--spec", "spec.json", "--base-url", api.url, "-o", "job")


def test_a_version_1_job_goes_on_from_where_it_waited(api):
    done = resume(api)

    assert done.code == 0, done.text
    lines = map(json.loads, Path("job/audit.jsonl").read_text("utf-8").splitlines())
    steps = [line["step"] for line in lines if line["event"] == "step_finished"]
    assert steps == ["approve", "generate", "convert", "run", "diagnose", "report"]
    results = json.loads(Path("job/lingtest-report.json").read_text("utf-8"))["results"]
    assert {result["case_id"]: result["status"] for result in results}["no_name"] == "passed"
    assert "Spent 240 tokens" in done.out


def test_a_later_version_is_refused_and_left_alone(api):
    execute("PRAGMA user_version = 2")
    later = CHECKPOINT.read_bytes()

    done = resume(api)

    assert (done.code, api.lines) == (2, [])
    assert "is version 2, and this pytest-lingtest reads version 1. Upgrade pytest-lingtest" in done.err
    assert CHECKPOINT.read_bytes() == later


@pytest.mark.parametrize("damage", ["checkpoint = x'c1'", "checkpoint = x'80'", "type = 'other'"])
def test_a_checkpoint_that_cannot_be_decoded_needs_a_restart(api, damage):
    execute(f"UPDATE checkpoints SET {damage}")
    done = resume(api)
    assert (done.code, "the checkpoint cannot be used" in done.err, "--restart" in done.err) == (2, True, True)
