"""Workflows of several steps, and the limits that one thing sets for another."""

import shutil

import pytest

from tests.support.calibrated import red
from tests.support.lending import SETTINGS
from tests.support.school import School, operations


@pytest.fixture
def school(project, tmp_path_factory):
    """The project, calibrated against the healthy school. That is done once."""
    kept = tmp_path_factory.getbasetemp() / "school"
    if not kept.exists():
        project.file.with_name("lingtest.toml").write_text(SETTINGS)
        project.generate(operations(), "--kind", "happy,negative,lifecycle,query,isolation")
        done = project.calibrate(api := School())
        assert (done.code, "skipped" in done.out, "not fully tried" in done.out) == (0, False, False), done.text
        assert not api.things
        shutil.copytree(project.file.parent, kept)
    shutil.copytree(kept, project.file.parent, dirs_exist_ok=True)
    return project


def test_the_healthy_server_is_green_and_left_empty(school):
    assert red(school, api := School(), "--exclude-kind", "negative") == set()  # it validates no input
    assert not api.things


def test_each_step_of_a_workflow_needs_the_one_before(school):
    resources = school.content["resources"]
    assert [school.cases["post_courses_id_close"]["needs"], resources["pay"]["needs"]] == [["pay"], ["staff"]]


def test_a_parent_gets_room_for_three_children_and_no_more_is_changed(school):
    course = {"language": "en", "seats": 10000, "budget": 10000, "starts_on": "2020-01-15", "name": "test${unique}"}
    assert school.content["resources"]["course"]["body"] == school.cases["post_courses"]["body"] == course


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("names_are_global", "post_teachers__namesake"),
        ("names_heed_case", "post_teachers__twice"),
        ("search_heeds_case", "get_teachers__filters"),
        ("lists_the_archived", "get_teachers__hidden"),
        ("null_breaks_sort", "get_teachers__nulls"),
        ("never_touched", "patch_teachers_id__read_back"),
        ("one_seat_more", "post_courses_id_pupils__full"),
        ("two_speakers", "patch_pupils_id__only_one"),
        ("moves_onto_a_twin", "post_pupils_id_move__clash"),
        ("refuses_the_next_lesson", "post_courses_id_lessons__overlap"),
        ("drops_the_offset", "post_courses_id_lessons__zones"),
        ("forgets_earlier_expenses", "post_courses_id_expenses__threshold"),
        ("refusal_is_saved", "patch_expenses_id__threshold"),
        ("no_tax", "post_courses_id_expenses__computed"),
        ("ends_a_day_late", "post_courses__computed"),
        ("pays_in_a_draft", "post_expenses_id_pay__too_early"),
        ("closes_the_cancelled", "post_courses_id_cancel__effects"),
        ("keeps_the_teacher", "post_courses_id_cancel__later"),
        ("deletion_keeps_the_teacher", "delete_courses_id__releases"),
        ("staffs_the_archived", "post_courses_id_staff__barred"),
        ("search_takes_patterns", "get_teachers__filters"),
        ("marks_go_back", "post_courses_id_marks__backwards"),
        ("update_restores", "post_teachers_id_archive__effects"),
        ("sums_the_unpaid", "post_courses_id_expenses__sums"),
    ],
)
def test_a_regression_turns_its_case_red(school, fault, case):
    only = ("--operation", school.cases[case]["operation"], "--kind", school.cases[case]["kind"])
    assert case in red(school, School(fault), *only) - red(school, School(), *only)
