"""A queued write is waited for and judged by its task, in every kind of case."""

import json

import pytest

from tests.support.calibrated import red
from tests.support.cli import lingtest
from tests.support.queued import TASK, Queued, operations
from tests.support.rest import NUMBER, TEXT, collection, obj, op
from tests.support.server import serve
from tests.support.small_specs import ref

RECEIPT = obj(job_id=NUMBER)
BY_KEY = {"task": "$.job_id", "path": "/jobs/{task}"}


def waits(project):
    return {case["operation"]: case.get("wait") for case in project.cases.values()}


def test_every_kind_of_case_waits_and_leaves_nothing(project):
    project.generate(operations(RECEIPT), "--kind", "all")
    api = Queued()
    statuses = project.run(api)
    assert set(statuses.values()) == {"passed"}
    assert "post_shelves__missing_name" in statuses  # answered 202, and refused by its task
    assert api.shelves == {}


def test_a_task_that_fails_is_red_with_its_error(project):
    project.generate(operations(RECEIPT))
    with serve(Queued(lambda method, _: method == "PATCH" and "the disk is full")) as server:
        done = lingtest("run", project.file, "--base-url", server.url)
    assert done.code == 1
    assert 'answered 202, and then its task failed: "the disk is full"' in done.out


def test_a_task_that_never_ends_is_an_error_that_says_what_to_do(project):
    project.generate(operations(RECEIPT))
    content = project.content
    for step in (content["cases"][0], content["cases"][0]["cleanup"]):
        step["wait"]["timeout_s"] = 0.1
    project.file.write_text(json.dumps(content))
    with serve(Queued(looks=1000)) as server:
        done = lingtest("run", project.file, "--base-url", server.url, "--operation", "POST /shelves")
    assert "its task has not ended after 0.1 s: it is queued" in done.out
    assert "Start the server's worker" in done.out


@pytest.mark.parametrize(("by_link", "wait"), [(False, BY_KEY), (True, {"task": "header:Location"})])
def test_calibration_finds_a_task_that_the_spec_does_not_name(project, by_link, wait):
    project.generate(operations(), "--kind", "all")
    assert not any(waits(project).values())
    done = project.calibrate(api := Queued(by_link=by_link))
    assert [waits(project)[key] for key in operations() if not key.startswith("GET")] == [wait] * 3, done.text
    assert project.content["resources"]["shelf"]["cleanup"]["wait"] == wait
    assert not red(project, fresh := Queued(by_link=by_link))
    assert api.shelves == fresh.shelves == {}


def test_calibration_mends_a_request_by_the_error_of_its_task(project):
    def picky():
        return Queued(lambda method, body: method == "POST" and "colour" not in body and "colour is required")

    project.generate(operations(RECEIPT))
    project.calibrate(picky())
    assert "colour" in project.cases["post_shelves"]["body"]
    assert not red(project, picky())


def test_a_task_that_crashes_stays_red_and_is_no_refusal(project):
    def crashing():
        return Queued(lambda method, _: method == "PATCH" and "internal error")

    project.generate(operations(RECEIPT), "--kind", "all")
    done = project.calibrate(crashing())
    assert (done.code, 'its task failed with "internal error"' in done.out) == (1, True)
    assert {"patch_shelves_name", "patch_shelves_name__unknown_name"} <= red(project, crashing())


def test_the_key_of_what_a_task_makes_is_in_its_result(project):
    task = TASK | {"properties": TASK["properties"] | {"result": obj(report_id=NUMBER)}}
    reports = {"POST /reports": op(obj(title_=TEXT), RECEIPT, 202), "DELETE /reports/{report_id}": op()}
    project.generate(reports | {"GET /jobs/{id}": op(returns=task)})
    assert project.cases["post_reports"]["capture"] == {"report_id": "$.result.report_id"}


@pytest.mark.parametrize(
    ("write", "wait"),
    [
        (op(obj(), RECEIPT, 202), BY_KEY),
        (op(obj(), RECEIPT), BY_KEY),
        (op(obj(), obj(job=obj(id=NUMBER)), 202), {"task": "$.job.id", "path": "/jobs/{task}"}),
        (op(obj(), ref("Job"), 202), {"task": "$.id", "path": "/jobs/{task}"}),
        (op(obj(), TASK), {"task": "$.id", "path": "/jobs/{task}"}),
        (op(obj(), obj(status_url=TEXT), 202), {"task": "$.status_url"}),
        (op(obj(), None, 202, {"headers": {"Location": {"schema": TEXT}}}), {"task": "header:Location"}),
        (op(obj(), obj(id=NUMBER, job_id=NUMBER), 201), None),  # a thing that only refers to a job
        (op(obj(), None, 201, {"headers": {"Location": {"schema": TEXT}}}), None),
    ],
)
def test_how_a_reply_names_its_task(project, write, wait):
    project.generate({"GET /jobs/{id}": op(returns=ref("Job")), "POST /reports": write}, Job=TASK)
    assert waits(project)["POST /reports"] == wait


def test_a_job_that_is_an_entity_is_not_waited_for(project):
    project.generate(collection("/jobs", obj(name_=TEXT), ref("Job"), status=202), Job=TASK)
    assert not any(waits(project).values())


def test_a_task_beneath_a_parent_is_read_under_the_writes_own(project):
    beneath = {"GET /sites/{id}/jobs/{job}": op(returns=TASK), "PUT /sites/{id}/theme": op(obj(), RECEIPT, 202)}
    project.generate(beneath)
    assert waits(project)["PUT /sites/{id}/theme"] == {"task": "$.job_id", "path": "/sites/*/jobs/{task}"}
