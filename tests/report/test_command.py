"""`lingtest report`, and through it what every face does with a finished run."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.text.store import read_artifact, write_artifact
from tests.support.cli import lingtest
from tests.support.results import failed, passed, report_of, unsent, wrong_status, wrong_type

SAMPLE = Path(__file__).with_name("report-v1.json")
TWO_OPERATIONS = {"GET /a": ["200"], "GET /b": ["200"]}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, *results, **fields):
    write_artifact(Path(name), report_of(*results, **fields))
    return name


def test_a_version_1_report_is_still_read_whole():
    done = lingtest("report", SAMPLE, "-o", "copy.json", "--junit", "junit.xml", "--html", "report.html")

    assert done.code == 1
    assert "1 failed, 1 error, 1 passed, 1 skipped, 1 xfailed" in done.out
    sample = json.loads(SAMPLE.read_text(encoding="utf-8"))
    assert read_artifact(SAMPLE, RunReport).model_dump(mode="json", exclude_unset=True) == sample
    assert read_artifact(Path("copy.json"), RunReport) == read_artifact(SAMPLE, RunReport)


@pytest.mark.parametrize(
    ("results", "stopped", "code"),
    [
        ([passed(), unsent("skipped")], None, 0),
        ([failed(wrong_status(500), status="xfailed")], None, 0),
        ([passed(), failed(wrong_status(500))], None, 1),
        ([unsent("error")], None, 1),
        ([passed()], "interrupted", 1),
        ([unsent("skipped")], None, 2),
        ([], None, 2),
    ],
)
def test_it_exits_as_the_run_did(results, stopped, code):
    assert lingtest("report", saved("a.json", *results, stopped=stopped), "--html", "a.html").code == code


def test_shards_merge_into_the_same_file_in_any_order():
    saved("a.json", passed("third", line=30), passed("first", line=4), operations={"GET /a": ["200"]})
    saved("b.json", passed("second", line=9), operations={"GET /b": ["200"]}, duration_ms=5000)

    lingtest("report", "a.json", "b.json", "-o", "ab.json")
    lingtest("report", "b.json", "a.json", "-o", "ba.json")

    merged = read_artifact(Path("ab.json"), RunReport)
    assert [result.case_id for result in merged.results] == ["first", "second", "third"]
    assert (merged.operations, merged.duration_ms) == (TWO_OPERATIONS, 5000)
    assert Path("ab.json").read_bytes() == Path("ba.json").read_bytes()


def test_a_case_in_two_reports_counts_once_and_keeps_its_failure():
    saved("a.json", failed(wrong_status(500)))
    saved("b.json", passed(), started_at="2031-01-01T00:00:00Z")

    assert lingtest("report", "a.json", "b.json").out.splitlines()[-1] == "1 failed in 1.2 s"


def test_the_coverage_gate_is_judged_on_the_merged_shards():
    saved("a.json", passed("a", "GET /a"), operations=TWO_OPERATIONS)
    saved("b.json", passed("b", "GET /b"), operations=TWO_OPERATIONS)

    alone = lingtest("report", "a.json", "--min-coverage", "51")

    assert alone.code == 1
    assert "GET /b: no case of this run calls it" in alone.out
    assert lingtest("report", "a.json", "--min-coverage", "50%").code == 0
    assert lingtest("report", "a.json", "b.json", "--min-coverage", "100").code == 0


def test_the_coverage_gate_does_not_pass_for_want_of_a_spec():
    done = lingtest("report", saved("a.json", passed()), "--min-coverage", "1")

    assert done.code == 1
    assert '"spec"' in done.out


def test_junit_carries_verdicts_places_and_properties():
    results = [
        failed(wrong_type("/size"), source_requirement="A size is a number."),
        unsent("error", case_id="b", error="refused"),
        unsent("skipped", case_id="c", reason="destructive", file="other.json"),
        failed(wrong_status(500), case_id="d", status="xfailed", reason="known"),
        passed("e"),
    ]
    lingtest("report", saved("a.json", *results), "--junit", "out/junit.xml")

    root = ElementTree.parse("out/junit.xml").getroot()
    cases = {case.get("name"): case for case in root.iter("testcase")}
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["5", "1", "1"]
    assert {name: [child.tag for child in case][1:] for name, case in cases.items()} == {
        "get_thing": ["failure"],
        "b": ["error"],
        "c": ["skipped"],
        "d": ["skipped"],
        "e": [],
    }
    red = cases["get_thing"]
    assert (red.get("file"), red.get("line")) == ("cases/things.json", "7")
    assert "curl " in red.find("failure").text
    assert {each.get("name"): each.get("value") for each in red.iter("property")} == {
        "operation": "GET /things/{id}",
        "requirement": "A size is a number.",
        "kind": "happy",
    }


def test_junit_of_a_run_that_was_cut_short_is_not_green():
    lingtest("report", saved("a.json", passed(), stopped="interrupted"), "--junit", "junit.xml")

    assert ElementTree.parse("junit.xml").find(".//error").get("message") == "Stopped early: interrupted"


def test_the_summary_as_data_is_alone_on_standard_output():
    saved("a.json", failed(wrong_type("/size"), operation="GET /a"), operations=TWO_OPERATIONS)

    summary = json.loads(lingtest("report", "a.json", "--format", "json", "--min-coverage", "90", "-o", "b.json").out)

    assert summary["counts"]["failed"] == 1
    assert summary["causes"][0]["cases"] == ["cases/things.json::get_thing"]
    assert list(summary["coverage"]["missed"]) == ["GET /b"]


def test_on_github_each_cause_is_annotated_at_its_line(monkeypatch, tmp_path):
    (tmp_path / "service").mkdir()
    monkeypatch.chdir(tmp_path / "service")
    saved("a.json", *[failed(wrong_type("/size"))] * 60, failed(wrong_type("/id"), case_id="rare", line=40), passed())
    assert "::error" not in lingtest("report", "a.json").text
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))

    lines = [line for line in lingtest("report", "a.json").out.splitlines() if line.startswith("::error")]

    assert len(lines) == 50
    assert lines[1].startswith("::error file=service/cases/things.json,line=40,title=rare::body at /id")
    assert "61 failed, 1 passed" in (tmp_path / "summary.md").read_text()
    assert "::error" not in lingtest("report", "a.json", "--no-annotations").text


def test_a_job_summary_that_cannot_be_written_changes_no_verdict(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "missing/summary.md")

    done = lingtest("report", saved("a.json", passed()))

    assert done.code == 0
    assert "::warning::" in done.out


def test_a_stored_report_setting_does_not_make_the_input_an_output():
    Path("lingtest.toml").write_text('report = "a.json"\nhtml = "a.html"\n')

    assert lingtest("report", saved("a.json", passed())).code == 0
    assert Path("a.html").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.json"], "missing.json: no such file"),
        (["later.json"], "version 2"),
        (["a.json", "--html", "a.json"], "also an input"),
        (["a.json", "--html", "x", "--junit", "x"], "both `junit` and `html`"),
        (["a.json", "--html", "."], "is a folder"),
        (["a.json", "--min-coverage", "101"], "from 0 to 100"),
        (["a.json", "--plan-file", "later.json"], "Add --html"),
        (["a.json", "--junit", "x", "--html", "y", "--plan-file", "a.json"], "a plan file is needed"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(arguments, words):
    saved("a.json", passed())
    Path("later.json").write_text('{"schema_version": 2}')
    before = {path: path.read_bytes() for path in Path().iterdir()}

    done = lingtest("report", *arguments)

    assert done.code == 2
    assert words in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
