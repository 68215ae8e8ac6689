"""Our kinds of file by name, and their JSON Schemas."""

from importlib import import_module
from typing import Any

from pydantic import BaseModel

from pytest_lingtest.errors import InputError

# Models are imported on demand, so that telling one file from another costs nothing.
_MODELS = {
    "cases": "cases.format:CaseFile",
    "report": "artifacts.report:RunReport",
    "analysis": "artifacts.analysis:Analysis",
    "plan": "artifacts.plan:Plan",
    "diagnosis": "artifacts.diagnosis:Diagnosis",
}
NAMES = tuple(_MODELS)


def model_of(name: str) -> type[BaseModel]:
    """The model of a kind of file."""
    if name not in _MODELS:
        raise InputError(f"no kind of file is called {name!r}", remedy=f"Choose one of: {', '.join(NAMES)}.")
    module, _, attribute = _MODELS[name].partition(":")
    model: type[BaseModel] = getattr(import_module(f"pytest_lingtest.{module}"), attribute)
    return model


def json_schema(name: str) -> dict[str, Any]:
    """The JSON Schema of a kind of file."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **model_of(name).model_json_schema()}
