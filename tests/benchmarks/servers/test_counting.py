"""The parts of the benchmark that count. No real server is installed or started."""

import socket

import pytest

from tests.benchmarks.servers import BenchmarkError, reports, sandbox
from tests.benchmarks.servers.operations import Operations, without_paths
from tests.benchmarks.servers.proxy import Request
from tests.benchmarks.servers.table import markdown

SPEC = {
    "paths": {
        "/users/{id}": {"get": {}, "delete": {}, "parameters": []},
        "/users/{id}.{format}": {"get": {}},
        "/users/me": {"get": {}},
        "/admin/jobs/{name}": {"post": {}},
    }
}


def report(**statuses):
    return {"results": [{"case_id": case, "operation": f"GET /{case}", "status": s} for case, s in statuses.items()]}


@pytest.mark.parametrize(
    ("method", "target", "operation"),
    [
        ("GET", "/v1/users/me?next=/users/7", "GET /users/me"),
        ("DELETE", "/v1/users/me", "DELETE /users/{id}"),
        ("GET", "/v1/users/7.csv", "GET /users/{id}.{format}"),
        ("GET", "/v1/users/a%2Fb", "GET /users/{id}"),
        ("GET", "/v1/users/7/keys", None),
        ("GET", "/users/7", None),
    ],
)
def test_a_request_belongs_to_the_most_literal_operation(method, target, operation):
    assert Operations(SPEC, "/v1").match(method, target) == operation


def test_an_operation_counts_once_and_an_excluded_one_never():
    operations = Operations(without_paths(SPEC, ["/admin/*"]), "")
    requests = [
        Request("GET", "/users/1", 200),
        Request("GET", "/users/2", 204),
        Request("DELETE", "/users/1", 500),
        Request("POST", "/admin/jobs/a", 200),
    ]
    assert len(operations.names) == 4
    assert operations.that_answered(2, requests) == ["GET /users/{id}"]
    assert operations.that_answered(5, requests) == ["DELETE /users/{id}"]


def test_skips_are_split_by_when_they_appeared():
    cold = report(a="skipped", b="failed", c="skipped")
    calibrated = report(a="skipped", b="skipped", c="passed")
    assert reports.skips(cold, calibrated) == {"no_valid_request": ["GET /b"], "unsafe": ["GET /a"]}


def test_a_missing_case_is_a_changed_verdict():
    changed = reports.changed_verdicts(report(a="passed", b="passed", c="passed"), report(b="error", a="passed"))
    assert changed == ["b: passed -> error", "c: passed -> absent"]


def test_the_table_has_the_rows_of_the_steps_that_ran():
    cold = {"cold": {"operations": 10, "2xx": 7}}
    assert markdown({"A": cold, "B": cold | {"calibrate": {"requests": 1234, "seconds": 5.6}}}, 45).splitlines() == [
        "| | A | B |",
        "|---|---|---|",
        "| operations | 10 | 10 |",
        "| 2xx from the generated happy cases | 7 | 7 |",
        "| calibration: requests, seconds | - | 1,234, 6 |",
    ]


def test_a_network_with_more_than_loopback_is_refused(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(BenchmarkError, match="eth0 besides loopback"):
        sandbox.require_only_loopback()
