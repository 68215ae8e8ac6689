"""What the example's cases catch. Only the cases that should catch a fault are run against it."""

import pytest

from example_project.taskboard.faults import FAULTS
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.load import load_settings
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.spec.load import load_spec
from pytest_lingtest.workflows.run import open_target
from tests.support.example import CASES, PROJECT, SPEC, catches

IN_SPEC = [name for name, fault in FAULTS.items() if fault.in_spec]


@pytest.fixture(scope="module")
def cases():
    spec = load_spec(SPEC)
    return [(case, suite, spec) for suite in load_suites([CASES]) for case in suite.cases]


@pytest.fixture
def runner(example):
    before = example.rows()
    with open_target(load_settings({"base_url": example.base_url}, PROJECT)) as target:
        runner = Runner(target)
        yield runner
        assert runner.close() == []
    assert example.rows() == before


def test_every_fault_is_accounted_for():
    assert len(IN_SPEC) >= 20
    assert {fault for fault, *_ in catches()} == FAULTS.keys() - IN_SPEC


@pytest.mark.parametrize("fault", IN_SPEC)
def test_generated_cases_catch_each_fault_that_the_spec_shows(fault, example, runner, cases):
    example.set_faults(fault)

    near = (entry for entry in cases if entry[0].is_generated and entry[0].operation == FAULTS[fault].operation)

    assert any(failure.check != "snapshot" for entry in near for failure in runner.run(*entry).failures)


@pytest.mark.parametrize(("fault", "case_id", "through"), catches())
def test_the_other_faults_are_caught_as_the_readme_says(fault, case_id, through, example, runner, cases):
    [(case, suite, spec)] = [entry for entry in cases if entry[0].id == case_id]
    example.set_faults(fault)

    result = runner.run(case, suite, spec)

    assert result.status == "failed"
    if {failure.check for failure in result.failures} == {"snapshot"}:
        assert through == "snapshot"
    else:
        assert (through, case.origin and case.origin.by) in [("calibration", "calibrate"), ("rules.json", None)]
