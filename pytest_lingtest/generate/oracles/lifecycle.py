"""What was written can be read back, and what was deleted is gone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.oracles.base_case import BaseCase, Edit
from pytest_lingtest.generate.oracles.distinct import Turn, distinct_edits, is_repeatable
from pytest_lingtest.model import traits
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.request.fill import left_out, success_status
from pytest_lingtest.request.slots import type_of
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT


def lifecycle_cases(base: BaseCase) -> Iterator[TestCase]:
    if base.documents(202):  # accepted is not yet done
        return
    if base.case.method == "DELETE":
        yield from _gone(base)
    elif base.case.method == "POST" and (base.variation.creates or base.case.cleanup):  # or renames
        yield from _read_back(base, "it can be read back")
        yield from _listed(base)
    elif base.case.method in ("PUT", "PATCH"):
        yield from _read_back(base, "the change can be read back")


def _case(base: BaseCase, name: str, claim: str, edits: Sequence[Edit] = (), **keys: Any) -> TestCase:
    """The write only has to work: a fault in its own response is the happy case's to report, once."""
    expected = ["2XX", "3XX"] if base.redirects else "2XX"
    return base.variant("lifecycle", name, edits, claim=claim, expected_status=expected, contract=False, **keys)


def _gone(base: BaseCase) -> Iterator[TestCase]:
    path = base.case.path.partition("?")[0]
    reader = _reader(base, path)
    if reader is None or reader.path != base.operation.path or base.request.get(("body",)) is not ABSENT:
        return
    shown = base.response_schema(reader).get("properties", {})
    if base.route.ends_in_key and not any(_marks_deletion(base, *field) for field in shown.items()):
        # A server that checks permissions first cannot tell a deleted thing from a forbidden one.
        gone = [403, 404, 410] if "403" in reader.responses else [404, 410]
        yield _case(base, "gone", "it is gone afterwards", then=[_step(base, reader, path, gone)])


def _marks_deletion(base: BaseCase, name: str, schema: Any) -> bool:
    """A `deleted_at`, or a status that can be "deleted", tells of a soft delete."""
    choices = base.spec.schemas.flatten(schema).get("enum", ())
    return any(traits.marks_deletion(text) for text in (name, *choices) if isinstance(text, str))


def reading_back(base: BaseCase) -> tuple[Operation, dict[str, Any], Mapping[str, str]] | None:
    """The read of what a write has made or changed: its operation, its step, and the captures that the write needs."""
    cleanup, capture, path = base.case.cleanup, base.case.capture, base.case.path.partition("?")[0]
    if cleanup is not None and cleanup.method == "DELETE":  # also after a rename
        path = cleanup.path.partition("?")[0]
    elif base.case.method == "POST":
        if "id" not in base.response_schema(base.operation).get("properties", {}):
            return None
        path, capture = f"{path.rstrip('/')}/${{this.id}}", {"id": "$.id"} | capture
    elif cleanup is None and _may_rename(base):
        return None
    if (reader := _reader(base, path)) is None:
        return None
    variables = templates.variables(reader.path) if reader.path.rstrip("/").endswith("}") else ()
    if base.case.method == "POST" and not (variables and (cleanup or traits.last_word(variables[-1]) == "id")):
        return None
    return reader, _step(base, reader, path, success_status(reader)), capture


def _read_back(base: BaseCase, claim: str) -> Iterator[TestCase]:
    """The values of the first turn differ from the plain ones, which the thing of an update has."""
    if (found := reading_back(base)) is None:
        return
    reader, step, capture = found
    edits = [edit for edit in distinct_edits(base, Turn.FIRST) if _is_comparable(base, reader, *edit)]
    sent = dict(edits) | {place: slot.value for place, slot in base.all_slots.items() if place not in dict(edits)}
    assertions = [
        {"jsonpath": json_path(place[1:]), "equivalent": value}
        for place, value in sent.items()
        if _is_comparable(base, reader, place, value)
    ]
    if assertions or base.case.method == "POST":
        step |= {"assertions": assertions} if assertions else {}
        yield _case(base, "read back", claim, edits, then=[step], capture=capture or ABSENT)


def _listed(base: BaseCase) -> Iterator[TestCase]:
    """On a fresh server a top-level list is empty, so its happy case never sees an item."""
    path = base.case.path.partition("?")[0]
    reader = _reader(base, path)
    if reader and reader.path == base.operation.path and not base.route.keys and base.case.cleanup:
        step = _step(base, reader, path, success_status(reader))
        yield _case(base, "then list", "the list keeps its contract afterwards", then=[step])


def _may_rename(base: BaseCase) -> bool:
    in_path = {traits.last_word(found.name) for found in placeholders.find(base.case.path)}
    sent = (slot for slot in base.all_slots.values() if slot.place[0] == "body" and slot.is_sent)
    return any(traits.last_word(slot.name) in in_path and str(slot.value) not in base.case.path for slot in sent)


def _reader(base: BaseCase, path: str) -> Operation | None:
    """The GET of a path, if it takes nothing but that path."""
    reader = base.spec.called("GET", path)
    if reader and not reader.request_error and base.graph.model.endpoint(reader).may_write:
        return None
    deleter = base.spec.called("DELETE", path)
    if reader is None or reader.request_error or (deleter and deleter.path != reader.path):
        return None
    asked = (it for it in reader.parameters if it.required and it.location != "path")
    return reader if all(left_out(parameter, base.spec) for parameter in asked) else None


def _step(base: BaseCase, reader: Operation, path: str, expected: Any) -> dict[str, Any]:
    step = {"operation": reader.key, "method": "GET", "path": path, "expected_status": expected}
    return step | ({} if base.case.auth is None else {"auth": base.case.auth})


def _is_comparable(base: BaseCase, reader: Operation, place: Place, value: Any) -> bool:
    """Whether the spec says that a plain value comes back. Many servers leave false, zero and empty out."""
    if place[0] != "body" or not base.sends_json or any(isinstance(step, int) for step in place):
        return False
    if not value or not isinstance(value, str | int | float) or not is_repeatable(value):
        return False
    name, sent = str(place[-1]), base.request_schema(place)
    if traits.is_precondition(name) or looks_sensitive(name) or sent.get("writeOnly"):
        return False
    is_rewritten = isinstance(value, str) and traits.is_normalised(name) and not sent.keys() & {"enum", "format"}
    shown = base.response_schema(reader, place[1:])
    is_same_choice = value in sent.get("enum", ()) and value in shown.get("enum", ())
    is_same_type = type_of(sent) is not None and type_of(shown) == type_of(sent)
    return not is_rewritten and (is_same_type or is_same_choice) and not shown.get("writeOnly")
