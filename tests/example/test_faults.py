"""What the example's cases catch. Only the cases of a fault's own operation are run against it."""

import pytest

from example_project.taskboard.faults import FAULTS
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.load import load_settings
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.spec.load import load_spec
from pytest_lingtest.workflows.run import open_target
from tests.support.example import CASES, PROJECT, SPEC

IN_SPEC = [name for name, fault in FAULTS.items() if fault.in_spec]
ONLY_IN_PRD = {
    "others_project_shown": ["bob_cannot_see_alices_project"],
    "duplicate_name_accepted": ["project_names_are_unique"],
    "filter_ignored": ["tasks_can_be_filtered_by_status"],
    "wrong_count": ["completing_a_task_lowers_the_count"],
    "wrong_order": [],  # left to cases/test_ordering.py
}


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


def generated_for(fault, cases):
    return [entry for entry in cases if entry[0].is_generated and entry[0].operation == FAULTS[fault].operation]


def test_every_fault_is_accounted_for():
    assert len(IN_SPEC) >= 20
    assert set(FAULTS) == {*IN_SPEC, *ONLY_IN_PRD}


@pytest.mark.parametrize("fault", IN_SPEC)
def test_generated_cases_catch_each_fault_that_the_spec_shows(fault, example, runner, cases):
    example.set_faults(fault)

    assert any(runner.run(*entry).status == "failed" for entry in generated_for(fault, cases))


@pytest.mark.parametrize("fault", ONLY_IN_PRD)
def test_the_other_faults_take_a_hand_written_case(fault, example, runner, cases):
    example.set_faults(fault)

    tried = generated_for(fault, cases) + [entry for entry in cases if not entry[0].is_generated]

    assert [entry[0].id for entry in tried if runner.run(*entry).status != "passed"] == ONLY_IN_PRD[fault]
