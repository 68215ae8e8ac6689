"""From a file, a URL or a parsed document to a `Spec`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError
from pytest_lingtest.spec.api import WEBHOOK_KEYS, Spec
from pytest_lingtest.spec.documents import read_document
from pytest_lingtest.spec.operations import text
from pytest_lingtest.spec.sources import display_name

_DEFAULT_LIMITS = Limits()
_OTHER_DOCUMENTS = {
    "asyncapi": "an AsyncAPI document",
    "swaggerVersion": "a Swagger 1 document",
    "item": "a Postman collection",
    "cases": "a case file",
}
_REMEDY = "Give a Swagger 2.0 or OpenAPI 3 document."


def load_spec(source: str | Path, limits: Limits = _DEFAULT_LIMITS, *, needs_paths: bool = True) -> Spec:
    """Read a spec from a file or an HTTP URL. Unless it `needs_paths`, one that has only webhooks will do."""
    return _spec(*read_document(str(source), limits), limits, needs_paths)


def parse_spec(
    document: Any, source: str = "spec", limits: Limits = _DEFAULT_LIMITS, *, needs_paths: bool = True
) -> Spec:
    """A spec from Python data. References to other files are relative to `source`."""
    try:
        return _spec(_as_json(document), source, limits, needs_paths)
    except RecursionError:
        raise InputError("the document contains itself or is nested too deeply", where=display_name(source)) from None


def _spec(document: Any, source: str, limits: Limits, needs_paths: bool) -> Spec:
    where = display_name(source)
    if not isinstance(document, dict):
        problem = "the document is empty" if document is None else "this is not an OpenAPI document"
        raise InputError(problem, where=where, remedy=_REMEDY)
    version = document.get("openapi", document.get("swagger"))
    if version is None:
        other = next((name for key, name in _OTHER_DOCUMENTS.items() if key in document), None)
        problem = f"this is {other}" if other else 'there is no "openapi" or "swagger" version'
        if "paths" not in document:
            raise InputError(problem if other else f'{problem} and no "paths"', where=where, remedy=_REMEDY)
    elif text(version).partition(".")[0] not in ("2", "3"):
        raise InputError(f'version "{text(version)[:20]}" is not supported', where=where, remedy=_REMEDY)
    webhooks_will_do = not needs_paths and not document.get("paths") and any(key in document for key in WEBHOOK_KEYS)
    if not isinstance(document.get("paths"), dict) and not webhooks_will_do:
        problem = '"paths" is not an object' if document.get("paths") else 'the document has no "paths"'
        remedy = "Give the API's main document, and not one that holds only components or webhooks."
        raise InputError(f"{problem}, so there is nothing to test", where=where, remedy=remedy)
    return Spec(document, source, limits)


def _as_json(value: Any) -> Any:
    """Python data may have integer keys, tuples and dates, as what PyYAML loads does."""
    if isinstance(value, str):
        return _without_lone_surrogates(value)
    if isinstance(value, Mapping):
        return {_without_lone_surrogates(str(key)): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, int | float | None):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else _without_lone_surrogates(str(value))


def _without_lone_surrogates(written: str) -> str:
    """As in a file, a surrogate pair is one character, and half of one is replaced."""
    return written if written.isascii() else written.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
