"""Our kinds of file by name, and their JSON Schemas."""

from typing import Any

from pydantic import BaseModel

from pytest_lingtest.artifacts.proposals import Analysis, Diagnosis, Plan
from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.cases.format import CaseFile
from pytest_lingtest.cases.snapshots import Snapshots
from pytest_lingtest.errors import InputError

_MODELS: dict[str, type[BaseModel]] = {
    "cases": CaseFile,
    "report": RunReport,
    "analysis": Analysis,
    "plan": Plan,
    "diagnosis": Diagnosis,
    "snapshots": Snapshots,
}
NAMES = tuple(_MODELS)


def model_of(name: str) -> type[BaseModel]:
    """The model of a kind of file."""
    if name not in _MODELS:
        raise InputError(f"no kind of file is called {name!r}", remedy=f"Choose one of: {', '.join(NAMES)}.")
    return _MODELS[name]


def json_schema(name: str) -> dict[str, Any]:
    """The JSON Schema of a kind of file."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **model_of(name).model_json_schema()}
