"""The samples are never regenerated. Those of the JSON and SQLite files lie beside the tests that read them."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from pytest_lingtest.artifacts.catalog import json_schema
from pytest_lingtest.config.load import load_settings
from tests.support.cli import lingtest
from tests.support.rest import Store
from tests.support.server import serve

HERE = Path(__file__).parent
TESTS = HERE.parent
CASES = TESTS / "artifacts/samples/version-1.json"
REPORT = TESTS / "report/report-v1.json"
(EXCHANGE,) = TESTS.glob("ai/samples/recording/*.json")


def test_version_1_settings_mean_what_they_did():
    local, staging = (load_settings({"config": HERE / "lingtest-v1.toml", "env": env}) for env in (None, "staging"))
    assert (local.app, local.timeout, local.share_resources, local.allow_writes) == ("main:app", 5, False, False)
    assert (local.exclude_tag, local.variables, local.html) == (("slow",), {"shop": "north"}, HERE / "out/report.html")
    assert list(local.identities) == ["default", "clerk", "partner", "service", "buyer", "cloud"]
    assert (staging.base_url, staging.allow_writes) == ("https://staging.shop.example/v1", True)
    assert (staging.rate_limit, staging.variables) == (20, {"shop": "demo"})


def test_a_version_1_report_fits_the_published_schema():
    jsonschema.validate(json.loads(REPORT.read_text("utf-8")), json_schema("report"))


@pytest.mark.parametrize(
    ("sample", "command"),
    [
        (CASES, "run FILE --dry-run"),
        (CASES, "generate SPEC -o FILE"),
        (CASES, "calibrate FILE"),
        (CASES, "export FILE -o out"),
        (REPORT, "baseline FILE"),
        (REPORT, "diagnose FILE"),
        (TESTS / "ai/samples/plan.json", "convert FILE"),
        (EXCHANGE, "analyze prd.md --replay ."),
    ],
    ids=lambda each: each.split()[0] if isinstance(each, str) else "",
)
def test_a_later_version_is_refused_and_left_alone(sample, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prd.md").write_text("- A cart holds ten items.")
    latest = 2 if sample == CASES else 1
    later = json.dumps(json.loads(sample.read_text("utf-8")) | {"schema_version": latest + 1, "new_key": True})
    Path(sample.name).write_text(later)
    words = {"FILE": sample.name, "SPEC": TESTS / "quirks/specs/no-content-204/openapi.yaml"}

    done = lingtest(*(words.get(word, word) for word in command.split()))

    assert done.code == 2
    assert f"version {latest}. Upgrade pytest-lingtest" in done.err
    assert Path(sample.name).read_text() == later


def test_a_version_1_journal_is_swept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".lingtest/journal").mkdir(parents=True)
    team = {"id": 5, "name": "testk3jx9qplm2ab"}
    with serve({"GET /teams": [team], "* /teams/5": team}) as server:
        text = (HERE / "journal-v1.jsonl").read_text("utf-8").replace("http://localhost:8000", server.url)
        Path(".lingtest/journal/run.jsonl").write_text(text, "utf-8")
        assert lingtest("sweep", "--base-url", server.url).out == "Removed 1 thing.\n  DELETE /teams/5\n"


@pytest.mark.parametrize(("extra", "code"), [({}, 0), ({"name": "another"}, 1)])
def test_version_1_snapshots_judge_as_they_did(extra, code, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "snapshots-v1", tmp_path / "cases"))
    api = Store()
    api.rules["PATCH .*"] = lambda seen: api.things[seen.path] | extra
    with serve(api) as server:
        done = lingtest("run", "cases.json", "--base-url", server.url, "--snapshot-strict")
    assert (done.code, "recorded" in done.out) == (code, bool(code)), done.text
