"""The contract checks of the engine, of an export and of an observer, on one response that was never sent."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import httpx

from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.export.contract import Contract
from pytest_lingtest.export.runtime import api_contract
from pytest_lingtest.observe.traffic import Headers
from pytest_lingtest.run.checks.contract import check_contract
from pytest_lingtest.run.response import Response
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.load import parse_spec
from tests.support.server import Reply


class Judges:
    """For a spec's `GET /it`. A reply's header may hold a list, for one that is repeated."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        self.spec = spec
        extract = Contract()
        self._key = extract.add(Step(method="GET", path="/it"), spec)
        (folder / "contract.json").write_text(json.dumps(extract.to_json()), "utf-8")
        self._exported = api_contract.Contract(folder / "contract.json")

    def engine(self, reply: Reply, on_unchecked: Callable[[str], object] = lambda _: None) -> list[Failure]:
        got = _received(reply)
        response = Response(got.status_code, got.headers, got.content, got.request)
        return check_contract(self.spec.operations[0], response, self.spec, on_unchecked)

    def export(self, reply: Reply) -> list[tuple[str, str, str]]:
        return self._exported.violations(_received(reply), self._key)

    def observer(self, reply: Reply) -> list[Failure]:
        got = _received(reply)
        response = Response(got.status_code, cast(Any, Headers(got.headers.multi_items())), got.content, got.request)
        return check_contract(self.spec.operations[0], response, self.spec)

    def faults(self, reply: Reply) -> list[str]:
        """Each as "CHECK: FAULT". All three must find the same."""
        found = sorted({f"{it.check}: {it.fault}" for it in self.engine(reply)})
        assert sorted({f"{check}: {fault}" for check, fault, _ in self.export(reply)}) == found
        assert sorted({f"{it.check}: {it.fault}" for it in self.observer(reply)}) == found
        return found


def judges_of(
    response: dict[str, Any], folder: Path, version: str = "3.0.3", *, strict: bool = False, **schemas: Any
) -> Judges:
    """Of a spec in `folder` with this response for every status. For Swagger, `produces` may be among its keys."""
    operation = {"produces": response.get("produces"), "responses": {"200": response, "default": response}}
    document = {"openapi": version, "paths": {"/it": {"get": operation}}, "components": {"schemas": schemas}}
    if version == "2.0":
        text = json.dumps({"swagger": version, "paths": document["paths"], "definitions": schemas})
        document = json.loads(text.replace("#/components/schemas/", "#/definitions/"))
    (folder / "lingtest.toml").touch()
    return Judges(parse_spec(document, str(folder / "openapi.json"), Settings(contract_strict=strict)), folder)


def _received(reply: Reply) -> httpx.Response:
    listed = ((name, value if isinstance(value, list) else [value]) for name, value in reply.headers.items())
    headers, request = (
        [(name, it) for name, values in listed for it in values],
        httpx.Request("GET", "http://127.0.0.1"),
    )
    body = {"content": reply.body} if isinstance(reply.body, str | bytes) else {"json": reply.body}
    return httpx.Response(reply.status, headers=headers, request=request, **body)
