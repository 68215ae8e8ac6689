import sqlite3
import struct
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.example import SPEC
from tests.support.proposals import case, load, save, verdict
from tests.support.provider import scripted_provider

NOTES = """\
# Defects

## BUG-7
Carts with duplicated lines were counted twice. Ask ann@corp.example.

## BUG-9
退款金额没有包含运费。
"""


@pytest.fixture(autouse=True)
def notes(workspace):
    Path("team").mkdir()
    Path("team/defects.md").write_text(NOTES, "utf-8")


def found(query):
    return lingtest("index", "--search", query).out.splitlines()


def report(message):
    result = {"case_id": "total", "status": "failed", "failures": [{"check": "assertion[0]", "message": message}]}
    save("report.json", {"started_at": "2030-01-01T00:00:00Z", "base_url": "", "results": [result]})


def test_specs_and_notes_are_found_by_their_words():
    Path("team/broken.json").write_text("{")
    done = lingtest("index", "team", SPEC)
    assert (done.code, "broken.json" in done.err) == (0, True)
    assert found("counting a cart's line")[0] == "team/defects.md:3: BUG-7"
    assert found("退款的运费") == ["team/defects.md:6: BUG-9"]
    assert found("completeTask")[0].endswith("POST /tasks/{task_id}/complete: Mark a task as done")
    assert found('zebra" NEAR( *') == ["Nothing matches."]
    assert b"ann@" not in Path(".lingtest/index.sqlite").read_bytes()


def test_indexing_again_replaces_a_file_and_forgets_one_that_is_gone():
    Path("team/style.md").write_text("Money is in cents.")
    lingtest("index", "team")
    Path("team/style.md").unlink()
    Path("team/defects.md").write_text("Carts were lost.")
    lingtest("index", "team")
    assert found("carts cents") == ["team/defects.md:1: Carts were lost."]


def test_planning_draws_on_the_index_and_cites_it():
    lingtest("index", "team", "prd.md")
    with scripted_provider({"cases": [case("Duplicates", "at most 20 lines", notes=[1, 9])]}) as provider:
        lingtest("ai-generate", "prd.md", *provider.flags)
    assert "[1] BUG-7" in provider.requests[0].text
    plan, cited = load("ai-cases.json"), [{"file": "team/defects.md", "line": 3, "title": "BUG-7"}]
    assert plan["cases"][0]["sources"] == plan["sources"] == cited


def test_diagnosis_draws_on_earlier_diagnoses_unless_they_were_rejected():
    report("total is off by one cent")
    with scripted_provider(verdict("off by one cent", diagnosis="Rounding of the total.", notes=[1])) as provider:
        lingtest("diagnose", "report.json", "-o", "team/may.json", *provider.flags)
        lingtest("index", "team")
        lingtest("diagnose", "report.json", *provider.flags)
    assert "Rounding of the total." in provider.requests[1].text
    assert load("diagnosis.json")["diagnoses"][0]["sources"][0]["file"] == "team/may.json"
    lingtest("review", "team/may.json", "--reject", "total")
    lingtest("index", "team")
    assert found("rounding") == ["Nothing matches."]


def test_embeddings_find_what_words_miss(monkeypatch):
    def embed(model, texts):
        return [struct.pack("2f", *((1, 0) if "Carts" in text or "trolley" in text else (0, 1))) for text in texts]

    monkeypatch.setattr("pytest_lingtest.ai.retrieval.embed", embed)
    lingtest("index", "team")
    assert found("trolley") == ["Nothing matches."]
    assert lingtest("index", "prd.md", "--embedding-model", "two-dimensional").code == 0
    assert found("trolley") == ["team/defects.md:3: BUG-7"]


def test_embeddings_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlite_vec", None)
    assert '".[rag]"' in lingtest("index", "team", "--embedding-model", "any").err


def test_another_file_is_not_taken_for_an_index():
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    assert "not a lingtest index" in lingtest("index", "team", "--index-file", "shop.db").err
    assert "cannot be used as an index" in lingtest("index", "team", "--index-file", "prd.md").err
    assert "there is no index here" in lingtest("index", "--search", "cart").err
    assert "no such file" in lingtest("index", "missing.md").err
