"""Gives `other_bodies.py` the engine's response and validator, as `api_contract.py` gives it an export's."""

from collections.abc import Sequence
from typing import Any

from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.run.checks.other_bodies import Body, BodyJudge, Fault
from pytest_lingtest.run.response import Response
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.compiling import OnUnchecked
from pytest_lingtest.spec.media import bare_type, body_kind
from pytest_lingtest.spec.model import Media, Schema


def check_other_body(
    media: Sequence[Media], response: Response, spec: Spec, on_unchecked: OnUnchecked
) -> list[Failure]:
    def faults(schema: Schema, value: Any) -> list[Fault]:
        found = spec.schemas.mismatches(schema, value, "response", on_unchecked)
        return [Fault(it.message, it.fault, it.pointer, it.expected, it.actual) for it in found]

    plans, label = spec.body_plans, response.content_type
    body = Body(
        response.status, bare_type(label), body_kind(label), response.headers, response.content, lambda: response.text
    )
    judge = BodyJudge(faults, plans.layouts.table, spec.schemas.strict, on_unchecked, response.max_depth)
    return [Failure(**fault._asdict()) for fault in judge.judge([*map(plans.of, media)], body)]
