"""What was written can be read back, and what was deleted is gone."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.binding import UNIQUE
from pytest_lingtest.generate.oracles.base_case import BaseCase, Edit, label
from pytest_lingtest.model import traits
from pytest_lingtest.request.data import json_path
from pytest_lingtest.request.fill import left_out, success_status
from pytest_lingtest.request.slots import Slot, type_of
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT

_MAX_ASSERTIONS = 5


def lifecycle_cases(base: BaseCase) -> Iterator[TestCase]:
    if base.documents(202):  # accepted is not yet done
        return
    if base.case.method == "DELETE":
        yield from _gone(base)
    elif base.case.method == "POST" and (base.variation.creates or base.case.cleanup):  # or renames
        yield from _created(base)
        yield from _listed(base)
    elif base.case.method in ("PUT", "PATCH"):
        yield from _updated(base)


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


def _created(base: BaseCase) -> Iterator[TestCase]:
    cleanup, capture = base.case.cleanup, base.case.capture
    if cleanup is not None and cleanup.method == "DELETE":
        path = cleanup.path.partition("?")[0]
    elif "id" in base.response_schema(base.operation).get("properties", {}):
        path, capture = f"{base.case.path.partition('?')[0].rstrip('/')}/${{this.id}}", {"id": "$.id"} | capture
    else:
        return
    reader = _reader(base, path)
    if reader and (variables := templates.variables(reader.path)) and reader.path.rstrip("/").endswith("}"):
        if cleanup is None and traits.last_word(variables[-1]) != "id":
            return
        step = _step(base, reader, path, success_status(reader), _comparisons(base, reader, []))
        yield _case(base, "read back", "it can be read back", then=[step], capture=capture or ABSENT)


def _listed(base: BaseCase) -> Iterator[TestCase]:
    """On a fresh server a top-level list is empty, so its happy case never sees an item."""
    path = base.case.path.partition("?")[0]
    reader = _reader(base, path)
    if reader and reader.path == base.operation.path and not base.route.keys and base.case.cleanup:
        step = _step(base, reader, path, success_status(reader))
        yield _case(base, "then list", "the list keeps its contract afterwards", then=[step])


def _updated(base: BaseCase) -> Iterator[TestCase]:
    cleanup = base.case.cleanup
    # After a rename, the thing is where the case's own cleanup looks for it.
    path = (cleanup.path if cleanup and cleanup.method == "DELETE" else base.case.path).partition("?")[0]
    reader = _reader(base, path)
    if reader is None or (cleanup is None and _may_rename(base)):
        return
    edits = _a_change(base, reader)
    if assertions := _comparisons(base, reader, edits):
        step = _step(base, reader, path, success_status(reader), assertions)
        claim = f"the new {label(edits[0][0])} can be read back" if edits else "the change can be read back"
        yield _case(base, "read back", claim, edits, then=[step])


def _may_rename(base: BaseCase) -> bool:
    in_path = {traits.last_word(found.name) for found in placeholders.find(base.case.path)}
    sent = (slot for slot in base.all_slots.values() if slot.place[0] == "body" and slot.is_sent)
    return any(traits.last_word(slot.name) in in_path and str(slot.value) not in base.case.path for slot in sent)


def _a_change(base: BaseCase, reader: Operation) -> list[Edit]:
    """An update that sends what the creation did shows nothing, so one free text gets a value of its own."""
    prose = [slot for slot in base.slots if slot.is_free_text and traits.remark_rank(slot.name) is not None]
    for slot in sorted(prose, key=lambda slot: (not slot.is_sent, traits.remark_rank(slot.name))):
        edits = [(slot.place, f"changed {UNIQUE}")]
        if not base.variation.may_select(slot.place) and _is_shown(base, reader, slot):
            return [] if base.breaks_the_spec(edits) else edits
    return []


def _reader(base: BaseCase, path: str) -> Operation | None:
    """The GET of a path, if it takes nothing but that path."""
    reader = base.spec.called("GET", path)
    if reader and not reader.read_error and base.graph.model.endpoint(reader).may_write:
        return None
    deleter = base.spec.called("DELETE", path)
    if reader is None or reader.read_error or (deleter and deleter.path != reader.path):
        return None
    asked = (it for it in reader.parameters if it.required and it.location != "path")
    return reader if all(left_out(parameter, base.spec) for parameter in asked) else None


def _step(
    base: BaseCase, reader: Operation, path: str, expected: Any, assertions: list[Any] | None = None
) -> dict[str, Any]:
    step = {"operation": reader.key, "method": "GET", "path": path, "expected_status": expected}
    optional = {"auth": base.case.auth, "assertions": assertions or None}
    return step | {key: value for key, value in optional.items() if value is not None}


def _comparisons(base: BaseCase, reader: Operation, edits: list[Edit]) -> list[dict[str, Any]]:
    """That the fields which were sent, and which the reader's schema shows too, come back the same."""
    slots = base.all_slots
    sent = dict(edits) | {place: slot.value for place, slot in slots.items() if place not in dict(edits)}
    comparable = (
        {"jsonpath": json_path(place[1:]), "equals": value}
        for place, value in sent.items()
        if _is_stable(slots[place], value) and _is_shown(base, reader, slots[place])
    )
    return list(islice(comparable, _MAX_ASSERTIONS))


def _is_stable(slot: Slot, value: Any) -> bool:
    """Many servers leave false, zero and empty out, and each `${now}` and `${uuid}` is another value."""
    if not value or not isinstance(value, str | int) or any(isinstance(step, int) for step in slot.place):
        return False
    if any(found.owner is None and found.name != "unique" for found in placeholders.find(value)):
        return False
    if traits.is_precondition(slot.name):
        return False
    is_normalised = traits.is_normalised(slot.name) or "format" in slot.schema
    return (
        not isinstance(value, str)
        or slot.is_choice
        or slot.schema.get("format") in ("date", "uuid")
        or not is_normalised
    )


def _is_shown(base: BaseCase, reader: Operation, slot: Slot) -> bool:
    if slot.place[0] != "body" or not base.sends_json or looks_sensitive(slot.name) or slot.schema.get("writeOnly"):
        return False
    shown = base.response_schema(reader, slot.place[1:])
    return slot.type is not None and type_of(shown) == slot.type and not shown.get("writeOnly")
