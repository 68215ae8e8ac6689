"""The example project's cases and their export give the same verdicts, with each fault on.

For each fault, the cases that should catch it are compared. LINGTEST_TEST_ALL_FAULTS=1 compares every case.
"""

import os

from example_project.taskboard.faults import FAULTS
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.load import load_settings
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.spec.load import load_spec
from pytest_lingtest.workflows.export import export
from pytest_lingtest.workflows.run import open_target
from tests.support.example import CASES, ENVIRONMENT, PLANNED, PROJECT, SPEC, catches, example_server
from tests.support.server import serve

EVERYTHING = os.environ.get("LINGTEST_TEST_ALL_FAULTS") == "1"


def verdicts(fault, cases, runner, spec):
    """Short of everything: up to the first case that the fault turns red."""
    named = {case_id for name, case_id, _ in catches() if name == fault}
    for suite, case in cases:
        near = fault and (case.operation == FAULTS[fault].operation if FAULTS[fault].in_spec else case.id in named)
        if EVERYTHING or near or (not fault and (case.kind == "happy" or not case.is_generated)):
            status = runner.run(case, suite, spec).status
            runner.close()
            yield suite, case, status
            if status == "failed" and not EVERYTHING:
                return


def test_the_export_agrees_with_the_cases_under_each_fault(tmp_path, monkeypatch, run_exported, ruff):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    spec, cases = load_spec(SPEC), [(suite, case) for suite in load_suites([CASES, PLANNED]) for case in suite.cases]
    with example_server() as example, serve(lambda seen: example.set_faults(*filter(None, [seen.path[1:]]))) as switch:
        settings = load_settings({"base_url": example.base_url}, PROJECT)
        done = export([CASES, PLANNED], tmp_path / "out", settings)
        nodes = {(suite.path, case_id): node for (suite, case_id), node in done.tests.items()}
        plan, expected = [], []
        with open_target(settings) as target:
            for fault in ["", *FAULTS]:
                example.set_faults(*filter(None, [fault]))
                for suite, case, status in verdicts(fault, cases, Runner(target), spec):
                    plan.append((nodes[suite.path, case.id], f"{switch.url}/{fault}"))
                    expected.append(status)
        before = example.rows()

        found = run_exported(tmp_path / "out", plan, {"LINGTEST_BASE_URL": example.base_url})

        assert [
            (step, ours, theirs) for step, ours, theirs in zip(plan, expected, found, strict=True) if ours != theirs
        ] == []
        caught = {name for name, fault in FAULTS.items() if fault.in_spec} | {name for name, *_ in catches()}
        assert expected.count("failed") >= len(caught)
        assert example.rows() == before
    assert done.warnings == []
    assert ruff("check", tmp_path / "out") + ruff("format", "--diff", tmp_path / "out") == ""
    print(f"{len(plan)} verdicts agree; {len(plan) - expected.count('passed')} are not passes")
