"""Run cases, given as the JSON that a user would write, through the engine."""

import socket
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.cases.format import CaseFile
from pytest_lingtest.cases.suite import Suite, suite_of
from pytest_lingtest.config.identities import parse_identities
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.load import parse_spec
from pytest_lingtest.workflows.run import SpecCache, run

Json = Mapping[str, Any]


def step(line: str, **keys: Any) -> dict[str, Any]:
    """`step("GET /users", expected_status=200)`"""
    method, path = line.split(" ", 1)
    return {"method": method, "path": path, **keys}


def suite(cases: Sequence[Json], resources: Json | None = None) -> Suite:
    named = [{"id": f"case_{number}", **case} for number, case in enumerate(cases)]
    return suite_of(CaseFile.model_validate({"schema_version": 1, "resources": resources or {}, "cases": named}))


def settings_for(url: str | None, **given: Any) -> Settings:
    return Settings(base_url=url, **given | {"identities": parse_identities(given.get("identities", {}))})


def play(
    url: str | None,
    *cases: Json,
    resources: Json | None = None,
    spec: Json | None = None,
    target: Json | None = None,
    on_result: Any = None,
    **given: Any,
) -> RunReport:
    """`spec` is the part of an OpenAPI document that matters, `target` is for Target, and the rest is settings."""
    settings, loaded = settings_for(url, **given), suite(cases, resources)
    specs = SpecCache(settings)
    if spec is not None:
        specs.add(loaded, parse_spec({"openapi": "3.1.0", "info": {"title": "API", "version": "1"}, **spec}))
    overrides = dict(target or {})
    with Target(settings, hooks=overrides.pop("hooks", None), transport=overrides.pop("transport", None)) as api:
        return run([loaded], settings, target=api.using(**overrides), specs=specs, on_result=on_result)


def play_one(url: str | None, case: Json, **given: Any) -> TestResult:
    (result,) = play(url, case, **given).results
    return result


def statuses(report: RunReport) -> list[str]:
    return [result.status for result in report.results]


def checks(result: TestResult) -> list[str]:
    return [failure.check for failure in result.failures]


def refusing_url(held: socket.socket) -> str:
    """The URL of a socket that is bound and does not listen, so that nothing else can be there."""
    held.bind(("127.0.0.1", 0))
    return f"http://127.0.0.1:{held.getsockname()[1]}"
