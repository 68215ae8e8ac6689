"""The samples were written by the first release. They are never regenerated: every later release must read them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

from pytest_lingtest.artifacts.catalog import json_schema, model_of
from pytest_lingtest.cases.recognition import is_case_file
from pytest_lingtest.text.store import read_artifact
from tests.support.cli import lingtest
from tests.support.item_api import ITEM_SPEC
from tests.support.proposals import load, save

SAMPLES = Path(__file__).with_name("samples")
NAMES = ["analysis", "plan", "diagnosis"]


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_is_read_whole_and_fits_the_published_schema(name):
    path = SAMPLES / f"{name}.json"
    assert read_artifact(path, model_of(name)).to_json() == load(path)
    jsonschema.validate(load(path), json_schema(name))
    assert not is_case_file(path.read_text("utf-8"))


@pytest.mark.parametrize("name", NAMES)
def test_a_later_version_is_refused(name):
    save("later.json", load(SAMPLES / f"{name}.json") | {"schema_version": 2})
    assert "Upgrade pytest-lingtest" in lingtest("review", "later.json", "--list").err


def test_an_approval_still_holds():
    assert lingtest("review", SAMPLES / "plan.json", "--list").out.startswith("a_full_cart  approved")


def test_a_recording_still_replays():
    assert "4 findings" in lingtest("analyze", "prd.md", "--replay", SAMPLES / "recording").out


def test_an_index_is_still_searched_unless_it_is_later():
    shutil.copy(SAMPLES / "index.sqlite", ".")
    search = ("index", "--index-file=index.sqlite", "--search=carts")
    assert "defects.md:1: BUG-7" in lingtest(*search).out
    with closing(sqlite3.connect("index.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    assert "Upgrade pytest-lingtest" in lingtest(*search).err


def test_a_recording_of_a_plan_from_a_spec_alone_still_replays():
    save("spec.json", ITEM_SPEC)
    done = lingtest("ai-generate", "spec.json", "--replay", SAMPLES / "spec-recording")
    assert [each["title"] for each in load("ai-cases.json")["cases"]] == ["No name"], done.text
