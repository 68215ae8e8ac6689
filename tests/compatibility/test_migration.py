"""suite-v1/ was generated and calibrated by 0.3.0, and then edited in each way that people do."""

import json
import shutil
from pathlib import Path

import pytest

from pytest_lingtest.cases.suite import load_suite
from tests.golden.servers import SERVERS
from tests.support.cli import lingtest
from tests.support.server import serve

CASES = Path("shop.json")
GENERATE = ("generate", "spec.json", "-o", CASES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("suite-v1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def verdicts():
    with serve(SERVERS["shop"]()) as server:
        lingtest("run", CASES, "--base-url", server.url, "--report", "report.json")
    results = json.loads(Path("report.json").read_text("utf-8"))["results"]
    return {result["case_id"]: (result["kind"], result["status"]) for result in results}


def cases():
    return {case.id: case for case in load_suite(CASES).cases}


def test_a_migrated_suite_has_the_same_ids_steps_and_verdicts():
    def steps():
        plain = {"expected_status": "2XX"}
        return {name: [plain | step.step_json() for step in case.steps] for name, case in cases().items()}

    before, steps_before, lines = verdicts(), steps(), CASES.read_text("utf-8").count("\n")
    assert {status for _, status in before.values()} == {"passed", "failed", "skipped", "xfailed"}
    done = lingtest("baseline", "report.json")
    assert "Migrated to version 2 of the case format: shop.json" in done.text
    assert steps() == steps_before
    excused = {name: (kind, "xfailed" if status == "failed" else status) for name, (kind, status) in before.items()}
    assert verdicts() == excused
    assert CASES.read_text("utf-8").count("\n") < lines * 0.6


def test_generate_keeps_every_decision_and_removes_no_case():
    before = cases()
    assert lingtest(*GENERATE).code == 0
    after, file = cases(), load_suite(CASES).file
    assert after.keys() > before.keys()
    assert file.generated.deleted == ["get_products_id", "post_categories__null_name"]
    assert not after.keys() & {*file.generated.deleted}
    assert (file.schema_version, file.model_extra) == (2, {"x-owner": "shop"})
    assert after["get_products"].headers == {"X-Team": "red"}
    assert after["post_products__missing_price"].expected_status == [201, 422]
    assert after["post_products__max_name"].title == "The longest name that the catalogue shows"
    assert after["post_orders__null_lines"].skip == "waits for the new cart"
    assert {name: after[name].annotations for name in before} == {name: it.annotations for name, it in before.items()}
    assert (after["mine"], after["planned"]) == (before["mine"], before["planned"])
    assert not after["planned"].lacks_approval
    calibrated = [name for name, case in before.items() if case.origin and case.origin.by == "calibrate"]
    assert len(calibrated) == 4
    assert [after[name].content("origin") for name in calibrated] == [
        before[name].content("origin") for name in calibrated
    ]
    assert lingtest(*GENERATE, "--check").code == 0


def test_the_format_alone_is_no_drift():
    CASES.unlink()
    lingtest(*GENERATE, "--kind", "all")
    suite = load_suite(CASES)
    flat = [case.signed("generate").to_json() for case in suite.cases]
    resources = {name: it.signed("generate").to_json() for name, it in suite.file.resources.items()}
    record = {
        "kinds": suite.file.generated.kinds,
        "cases": {case["id"]: case["origin"]["fingerprint"] for case in flat},
        "resources": {name: it["origin"]["fingerprint"] for name, it in resources.items()},
    }
    old = json.dumps(
        {"schema_version": 1, "spec": "spec.json", "resources": resources, "cases": flat, "generated": record}
    )
    CASES.write_text(old)
    Path("shop.json.lock").unlink()
    done = lingtest(*GENERATE, "--check")
    assert (done.code, CASES.read_text()) == (0, old), done.text
    assert "Without --check, they are migrated" in done.text


def test_running_changes_no_file():
    before = CASES.read_bytes()
    verdicts()
    assert (CASES.read_bytes(), list(Path().glob("*.lock"))) == (before, [])
