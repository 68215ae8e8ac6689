import json
import shutil
from pathlib import Path

import pytest

from pytest_lingtest.cases.suite import load_suites
from tests.golden.servers import SERVERS
from tests.golden.specs import SPECS
from tests.support.cli import lingtest
from tests.support.server import serve


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spec.json").write_text(json.dumps(SPECS["shop"]()))
    lingtest("generate", "spec.json", "-o", "cases", "--kind", "all")


def verdicts(folder):
    with serve(SERVERS["shop"]()) as server:
        lingtest("run", folder, "--base-url", server.url, "--report", "report.json")
    return {it["case_id"]: it["status"] for it in json.loads(Path("report.json").read_text("utf-8"))["results"]}


def test_the_expanded_suite_is_flat_and_has_the_same_verdicts_wherever_it_is_copied():
    assert lingtest("expand", "cases", "-o", "plain").code == 0
    shutil.copytree("plain", "copy")
    written = [case for suite in load_suites(["copy"]) for case in suite.file.cases]
    assert not any(case.variants or case.origin for case in written)
    assert not list(Path("plain").glob("*.lock"))
    found = verdicts("copy")
    assert (found, list(found)) == (verdicts("cases"), [case.id for case in written])
    assert {"passed", "failed"} <= set(found.values())


def test_an_edit_to_the_output_is_not_overwritten_unasked():
    lingtest("expand", "cases", "-o", "plain")
    assert lingtest("expand", "cases", "-o", "plain").code == 0
    Path("plain/resources.json").write_text("mine")
    assert (lingtest("expand", "cases", "-o", "plain").code, Path("plain/resources.json").read_text()) == (2, "mine")
    assert lingtest("expand", "cases", "-o", "plain", "--force").code == 0


@pytest.mark.parametrize(
    ("output", "words"), [("cases", "among the cases"), ("cases/plain", "among the cases"), ("a.json", "is a folder")]
)
def test_a_bad_output_is_refused(output, words):
    done = lingtest("expand", "cases", "-o", output, "--force")
    assert (done.code, words in done.err) == (2, True)
