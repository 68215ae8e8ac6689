"""What the example's cases catch. Only the cases that should catch a fault are run against it."""

import re

import pytest

from example_project.taskboard.faults import FAULTS
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.load import load_settings
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.spec.load import load_spec
from pytest_lingtest.workflows.run import open_target
from tests.support.example import CASES, PLANNED, PROJECT, README, SPEC, catches

IN_SPEC = [name for name, fault in FAULTS.items() if fault.in_spec]


@pytest.fixture(scope="module")
def cases():
    spec = load_spec(SPEC)
    return [(case, suite, spec) for suite in load_suites([CASES, PLANNED]) for case in suite.cases]


@pytest.fixture
def runner(example):
    before = example.rows()
    with open_target(load_settings({"base_url": example.base_url}, PROJECT)) as target:
        runner = Runner(target)
        yield runner
        # What a fault lets the other user make, they cannot see again. It goes with its parent.
        assert [each for each in runner.close() if not each.name.endswith("__other_user")] == []
    assert example.rows() == before


def test_every_fault_is_accounted_for():
    assert len(IN_SPEC) >= 20
    missed = re.findall(r"`(\w+)`", README.partition("No case catches")[2].partition("\n")[0])
    assert {*missed, *(fault for fault, *_ in catches())} == FAULTS.keys() - IN_SPEC


@pytest.mark.parametrize("fault", IN_SPEC)
def test_generated_cases_catch_each_fault_that_the_spec_shows(fault, example, runner, cases):
    example.set_faults(fault)

    near = (entry for entry in cases if entry[0].is_generated and entry[0].operation == FAULTS[fault].operation)

    assert any(failure.check != "snapshot" for entry in near for failure in runner.run(*entry).failures)


@pytest.mark.parametrize(("fault", "case_id", "through"), catches())
def test_the_other_faults_are_caught_as_the_readme_says(fault, case_id, through, example, runner, cases):
    near = (entry for entry in cases if (entry[1].path.parent.name == "planned") == (through == "plan"))
    [(case, suite, spec)] = [entry for entry in near if entry[0].id == case_id]
    example.set_faults(fault)

    result = runner.run(case, suite, spec)

    assert result.status == "failed"
    if {failure.check for failure in result.failures} == {"snapshot"}:
        assert through == "snapshot"
    else:
        authors = {"calibration": "calibrate", "rules.json": None, "plan": "model"}
        assert (case.origin and case.origin.by) == authors[through]


def test_the_planned_cases_are_green_and_the_generated_ones_miss_what_they_catch(example, runner, cases):
    def verdicts(is_planned):
        return {runner.run(*it).status for it in cases if it[0].origin and (it[0].origin.by == "model") == is_planned}

    assert verdicts(is_planned=True) == {"passed"}
    example.set_faults(*(fault for fault, _, through in catches() if through == "plan"))
    assert verdicts(is_planned=False) == {"passed"}
