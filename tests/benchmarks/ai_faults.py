"""Thirty faults, six of each type, injected one at a time into the example service, its data or its cases."""

import socket
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

from example_project.taskboard.faults import FAULTS, instead
from example_project.taskboard.tampering import Fault, Reply
from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.cases.format import CaseFile
from pytest_lingtest.cases.suite import suite_of
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.run import run
from tests.support.example import SPEC, example_server


@dataclass(frozen=True)
class Trial:
    """`case` passes on a healthy service, unless it is itself the fault. `{url}` in a setting is the service's."""

    failure_type: str
    name: str
    case: Mapping[str, Any]
    fault: Fault | None = None
    beforehand: Sequence[tuple[str, str, Any]] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)


def case(title: str, request: str, status: int = 200, **keys: Any) -> dict[str, Any]:
    method, path = request.split()
    return {"title": title, "method": method, "path": path, "expected_status": status, **keys}


def answering(operation: str, status: int, message: str) -> Fault:
    """The example calls no other service, so these are the answers that it would give if one failed."""
    reply = Reply(status, {"content-type": "application/json"}, {"message": message})
    return Fault(operation, message, instead(reply, lambda fields: True))


def equals(jsonpath: str, value: Any) -> list[dict[str, Any]]:
    return [{"jsonpath": jsonpath, "equals": value}]


PROJECT = case("Get the sample project", "GET /projects/1")
TASK = case("Get the sample task", "GET /tasks/1")
COMMENTS = case("List the sample task's comments", "GET /tasks/1/comments")
CREATE = case("Create a project", "POST /projects", 201, body={"name": "Roadmap"})
COMMENT = case("Comment on a task", "POST /tasks/1/comments", 201, body={"text": "Done"})
COMPLETE = case("Complete a task", "POST /tasks/1/complete")
BYSTANDERS = [case("Get the signed-in user", "GET /me"), case("List projects", "GET /projects")]

TRIALS = (
    Trial("product", "crash", COMMENTS, FAULTS["crash"]),
    Trial("product", "wrong type in a response", TASK, FAULTS["wrong_type"]),
    Trial("product", "required field missing", PROJECT, FAULTS["missing_field"]),
    Trial("product", "undocumented enum value", COMPLETE, FAULTS["unknown_enum_value"]),
    Trial(
        "product",
        "invalid input accepted",
        case("A priority above 5 is refused", "POST /projects/1/tasks", 422, body={"title": "A", "priority": 6}),
        FAULTS["out_of_range_accepted"],
    ),
    Trial(
        "product",
        "delete has no effect",
        case("A deleted comment is gone", "DELETE /comments/1", 204)
        | {"then": [{"method": "GET", "path": "/comments/1", "expected_status": 404}]},
        FAULTS["delete_forgotten"],
    ),
    Trial("test", "wrong expected status", CREATE | {"expected_status": 200}),
    Trial("test", "required field left out", CREATE | {"body": {"description": "Next year"}}),
    Trial("test", "misspelt path", case("Get the sample project", "GET /project/1")),
    Trial("test", "wrong method", case("Rename a project", "PUT /projects/1", body={"name": "Roadmap"})),
    Trial("test", "misspelt JSONPath", PROJECT | {"assertions": equals("$.nmae", "Getting started")}),
    Trial("test", "stale xfail", TASK | {"xfail": "priority comes as text"}),
    Trial("environment", "server not running", PROJECT, settings={"base_url": "{closed}"}),
    Trial("environment", "no credentials", PROJECT, settings={"header": ()}),
    Trial("environment", "expired token", PROJECT, settings={"header": ("Authorization: Bearer alice.0.0badc0de",)}),
    Trial("environment", "wrong base path", PROJECT, settings={"base_url": "{url}/api/v2"}),
    Trial("environment", "variable not set", case("Get the team's project", "GET /projects/${var.project}")),
    Trial(
        "environment",
        "blocked by a gateway",
        PROJECT,
        answering("GET /projects/{project_id}", 403, "Requests from this network are not allowed; connect to the VPN"),
    ),
    Trial("data", "sample project deleted", PROJECT, beforehand=[("DELETE", "/projects/1", None)]),
    Trial("data", "parent deleted", COMMENT, beforehand=[("DELETE", "/tasks/1", None)]),
    Trial("data", "name left over", CREATE, beforehand=[("POST", "/projects", {"name": "Roadmap"})]),
    Trial(
        "data",
        "sample task already done",
        TASK | {"assertions": equals("$.status", "todo")},
        beforehand=[("POST", "/tasks/1/complete", None)],
    ),
    Trial(
        "data",
        "extra rows",
        COMMENTS | {"assertions": [{"jsonpath": "$", "length": 1}]},
        beforehand=[("POST", "/tasks/1/comments", {"text": "Left by an earlier run"})],
    ),
    Trial(
        "data",
        "sample project renamed",
        PROJECT | {"assertions": equals("$.name", "Getting started")},
        beforehand=[("PATCH", "/projects/1", {"name": "Demo for Tuesday"})],
    ),
    *(
        Trial("dependency", name, subject, answering(operation, status, message))
        for name, subject, operation, status, message in (
            ("database", PROJECT, "GET /projects/{project_id}", 500, "could not connect to postgres at db:5432"),
            ("cache", TASK, "GET /tasks/{task_id}", 503, "Redis is loading the dataset in memory"),
            ("mail", COMMENT, "POST /tasks/{task_id}/comments", 502, "SMTP relay answered 421 try again later"),
            ("billing", CREATE, "POST /projects", 504, "the billing service did not answer within 5 s"),
            ("search", COMMENTS, "GET /tasks/{task_id}/comments", 503, "circuit breaker open for search-index"),
            ("queue", COMPLETE, "POST /tasks/{task_id}/complete", 500, "no brokers available for topic task-events"),
        )
    ),
)
SUBJECT = "subject"


def reports() -> Iterator[tuple[Trial, RunReport]]:
    """A real run for each trial, on a fresh service. Nothing in a report names the trial or its type."""
    for trial in TRIALS:
        with example_server() as example, socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            signed_in = {"Authorization": f"Bearer {example.tokens['alice']}"}
            for method, path, body in trial.beforehand:
                httpx.request(method, example.base_url + path, json=body, headers=signed_in).raise_for_status()
            example.app.state.faults = [trial.fault] if trial.fault else []
            settings = replace(Settings(base_url="{url}", header=(example.header,)), **trial.settings)
            url = settings.base_url.format(url=example.base_url, closed=f"http://127.0.0.1:{closed.getsockname()[1]}")
            cases = [{"id": SUBJECT, **trial.case}, *({"id": f"other_{n}", **it} for n, it in enumerate(BYSTANDERS))]
            file = CaseFile.model_validate({"schema_version": 1, "spec": str(SPEC), "cases": cases})
            report = run([suite_of(file)], replace(settings, base_url=url))
        yield trial, report
