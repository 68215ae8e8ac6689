"""What was written can be read back, and what was deleted is gone."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.infer.fields import json_path, type_of
from pytest_lingtest.generate.infer.slots import Slot
from pytest_lingtest.generate.infer.unique import UNIQUE
from pytest_lingtest.generate.infer.words import words
from pytest_lingtest.generate.oracles.subject import Edit, Subject, label
from pytest_lingtest.request.fill import left_out, success_status
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT

_MOST_ASSERTIONS = 5
_PROSE = ("description", "note", "summary", "comment", "body", "text", "title", "subject")
_MARKS_OF_DELETION = {"deleted", "archived", "trashed", "removed"}
# Servers write these in a spelling of their own.
_RESPELT = {"url", "uri", "path", "color", "colour", "phone", "date", "time", "at", "content", "html", "markdown"}
# A write sends these to say which state it builds on, and so makes them old.
_PRECONDITIONS = {"sha", "etag", "version", "revision", "rev", "hash", "checksum"}


def lifecycle_cases(subject: Subject) -> Iterator[TestCase]:
    if subject.documents(202):  # accepted is not yet done
        return
    if subject.case.method == "DELETE":
        yield from _gone(subject)
    elif subject.reach.creates:
        yield from _created(subject)
        yield from _listed(subject)
    elif subject.case.method in ("PUT", "PATCH"):
        yield from _updated(subject)


def _case(subject: Subject, name: str, claim: str, edits: Sequence[Edit] = (), **keys: Any) -> TestCase:
    """The write only has to work: a fault in its own response is the happy case's to report, once."""
    expected = ["2XX", "3XX"] if subject.redirects else "2XX"
    return subject.variant("lifecycle", name, claim, edits, expected_status=expected, contract=False, **keys)


def _gone(subject: Subject) -> Iterator[TestCase]:
    path = subject.case.path.partition("?")[0]
    reader = _reader(subject, path)
    if reader is None or reader.path != subject.operation.path or subject.draft.get(("body",)) is not ABSENT:
        return
    shown = subject.shown(reader).get("properties", {})
    if subject.route.ends_in_key and not any(_MARKS_OF_DELETION.intersection(words(name)) for name in shown):
        # A server that checks permissions first cannot tell a deleted thing from a forbidden one.
        gone = [403, 404, 410] if "403" in reader.responses else [404, 410]
        yield _case(subject, "gone", "it is gone afterwards", then=[_step(subject, reader, path, gone)])


def _created(subject: Subject) -> Iterator[TestCase]:
    cleanup, capture = subject.case.cleanup, subject.case.capture
    if cleanup is not None and cleanup.method == "DELETE":
        path = cleanup.path.partition("?")[0]
    elif "id" in subject.shown(subject.operation).get("properties", {}):
        path, capture = f"{subject.case.path.partition('?')[0].rstrip('/')}/${{this.id}}", {"id": "$.id"} | capture
    else:
        return
    reader = _reader(subject, path)
    if reader and (variables := templates.variables(reader.path)) and reader.path.rstrip("/").endswith("}"):
        if cleanup is None and words(variables[-1])[-1:] != ("id",):
            return
        step = _step(subject, reader, path, success_status(reader), _comparisons(subject, reader, []))
        yield _case(subject, "read back", "it can be read back", then=[step], capture=capture or ABSENT)


def _listed(subject: Subject) -> Iterator[TestCase]:
    """On a fresh server a top-level list is empty, so its happy case never sees an item."""
    path = subject.case.path.partition("?")[0]
    reader = _reader(subject, path)
    if reader and reader.path == subject.operation.path and not subject.route.keys and subject.case.cleanup:
        step = _step(subject, reader, path, success_status(reader))
        yield _case(subject, "then list", "the list keeps its contract afterwards", then=[step])


def _updated(subject: Subject) -> Iterator[TestCase]:
    cleanup = subject.case.cleanup
    # After a rename, the thing is where the case's own cleanup looks for it.
    path = (cleanup.path if cleanup and cleanup.method == "DELETE" else subject.case.path).partition("?")[0]
    reader = _reader(subject, path)
    if reader is None or (cleanup is None and _may_rename(subject)):
        return
    edits = _a_change(subject, reader)
    if assertions := _comparisons(subject, reader, edits):
        step = _step(subject, reader, path, success_status(reader), assertions)
        claim = f"the new {label(edits[0][0])} can be read back" if edits else "the change can be read back"
        yield _case(subject, "read back", claim, edits, then=[step])


def _may_rename(subject: Subject) -> bool:
    in_path = {words(found.name)[-1:] for found in placeholders.find(subject.case.path)}
    sent = (slot for slot in subject.all_slots.values() if slot.place[0] == "body" and slot.is_sent)
    return any(words(slot.name)[-1:] in in_path and str(slot.value) not in subject.case.path for slot in sent)


def _a_change(subject: Subject, reader: Operation) -> list[Edit]:
    """An update that sends what the creation did shows nothing, so one free text gets a value of its own."""
    prose = [slot for word in _PROSE for slot in subject.slots if words(slot.name) == (word,) and slot.is_free_text]
    for slot in sorted(prose, key=lambda slot: not slot.is_sent):
        edits = [(slot.place, f"changed {UNIQUE}")]
        if not subject.reach.points(slot.place) and _is_shown(subject, reader, slot):
            return [] if subject.breaks_the_spec(edits) else edits
    return []


def _reader(subject: Subject, path: str) -> Operation | None:
    """The GET of a path, if it takes nothing but that path."""
    reader = subject.spec.called("GET", path)
    deleter = subject.spec.called("DELETE", path)
    if reader is None or reader.flaw or (deleter and deleter.path != reader.path):
        return None
    asked = (it for it in reader.parameters if it.required and it.location != "path")
    return reader if all(left_out(parameter, subject.spec) for parameter in asked) else None


def _step(
    subject: Subject, reader: Operation, path: str, expected: Any, assertions: list[Any] | None = None
) -> dict[str, Any]:
    step = {"operation": reader.key, "method": "GET", "path": path, "expected_status": expected}
    optional = {"auth": subject.case.auth, "assertions": assertions or None}
    return step | {key: value for key, value in optional.items() if value is not None}


def _comparisons(subject: Subject, reader: Operation, edits: list[Edit]) -> list[dict[str, Any]]:
    """That the fields which were sent, and which the reader's schema shows too, come back the same."""
    slots = subject.all_slots
    sent = dict(edits) | {place: slot.value for place, slot in slots.items() if place not in dict(edits)}
    comparable = (
        {"jsonpath": json_path(place[1:]), "equals": value}
        for place, value in sent.items()
        if _is_stable(slots[place], value) and _is_shown(subject, reader, slots[place])
    )
    return list(islice(comparable, _MOST_ASSERTIONS))


def _is_stable(slot: Slot, value: Any) -> bool:
    """Many servers leave false, zero and empty out, and each `${now}` and `${uuid}` is another value."""
    if not value or not isinstance(value, str | int) or any(isinstance(step, int) for step in slot.place):
        return False
    if any(found.owner is None and found.name != "unique" for found in placeholders.find(value)):
        return False
    if _PRECONDITIONS.intersection(words(slot.name)[-1:]):
        return False
    is_respelt = _RESPELT.intersection(words(slot.name)[-1:]) or "format" in slot.schema
    return (
        not isinstance(value, str) or slot.is_choice or slot.schema.get("format") in ("date", "uuid") or not is_respelt
    )


def _is_shown(subject: Subject, reader: Operation, slot: Slot) -> bool:
    if slot.place[0] != "body" or not subject.sends_json or looks_sensitive(slot.name) or slot.schema.get("writeOnly"):
        return False
    shown = subject.shown(reader, slot.place[1:])
    return slot.type is not None and type_of(shown) == slot.type and not shown.get("writeOnly")
