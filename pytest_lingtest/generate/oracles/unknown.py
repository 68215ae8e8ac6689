"""Keys that nothing has: the only ones, besides its own, that a run may aim a write at."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.steps import ExpectedStatus
from pytest_lingtest.generate.infer.fields import type_of
from pytest_lingtest.generate.infer.slots import Slot
from pytest_lingtest.generate.infer.unique import UNIQUE
from pytest_lingtest.generate.oracles.subject import REFUSED, Edit, Subject, label
from pytest_lingtest.request.render import render
from pytest_lingtest.text.record import ABSENT

# The largest that a 32-bit column holds, and the largest that every JSON reader keeps exact.
_NO_SUCH_INT32 = 2**31 - 1
_NO_SUCH_INT64 = 2**53 - 1


def unknown_key(subject: Subject, slot: Slot) -> Any:
    """A well-formed key that nothing has, or `ABSENT` if the schema allows none."""
    written = str(slot.schema.get("format", ""))
    options: list[Any] = [f"missing{UNIQUE}", UNIQUE, "${uuid}", str(_NO_SUCH_INT64)]
    if slot.type in ("integer", "number"):
        options = [_NO_SUCH_INT64 if written == "int64" else _NO_SUCH_INT32]
    elif "uuid" in written:
        options = ["${uuid}"]
    fitting = (it for it in options if subject.spec.schemas.is_valid(slot.schema, subject.sample(it), "request"))
    return next(fitting, ABSENT)


def unknown_key_cases(subject: Subject) -> Iterator[TestCase]:
    """One for the last key of the path, and one for the first key in the query or body."""
    if subject.reach.may_change_keys and (slot := _last_known_key(subject)):
        yield from _case(subject, slot, _expected(subject, slot))
    for slot in subject.slots:
        if isinstance(slot.value, str) and _is_a_resources(subject, slot.value) and slot.type != "array":
            # Whether a reference is checked at all is the server's choice.
            yield from _case(subject, slot, subject.not_a_crash)
            return


def _last_known_key(subject: Subject) -> Slot | None:
    """The last path key that is that of a resource. After it come only names that the request itself gives."""
    keys = [subject.all_slots[key.place] for key in subject.route.keys]
    return next((slot for slot in reversed(keys) if _is_a_resources(subject, slot.value)), None)


def with_cleanup(subject: Subject, edits: Sequence[Edit]) -> tuple[list[Edit], dict[str, Any]]:
    """The edits, and the keys that go with a changed path. A PUT makes what it cannot find, so it gets a cleanup."""
    if not any(place[0] == "path" for place, _ in edits):
        return list(edits), {}
    keys: dict[str, Any] = {"needs": ABSENT}  # they prepared the thing that the path no longer names
    deleter = subject.spec.operation(f"DELETE {subject.operation.path}")
    if subject.case.method not in ("PUT", "POST") or not deleter or deleter.body or not subject.route.ends_in_key:
        return list(edits), keys if subject.reach.creates else keys | {"cleanup": ABSENT}
    # Each ${uuid} is another, and the cleanup must name the same one.
    steady = [(place, "${this.unknown}" if value == "${uuid}" else value) for place, value in edits]
    if steady != list(edits):
        keys["let"] = subject.case.let | {"unknown": "${uuid}"}
    path = render(subject.edited(steady))["path"].partition("?")[0]
    return steady, keys | {"cleanup": {"method": "DELETE", "path": path, "after_status": "2XX"}}


def _is_a_resources(subject: Subject, value: Any) -> bool:
    return subject.refers(value) and "${var." not in str(value) and "${env." not in str(value)


def _expected(subject: Subject, slot: Slot) -> ExpectedStatus:
    method, keys = subject.case.method, subject.route.keys
    names_the_thing = slot.place == keys[-1].place and subject.route.ends_in_key
    gives_a_list = type_of(subject.shown(subject.operation)) == "array"
    if names_the_thing and method in ("GET", "HEAD") and not gives_a_list:
        return REFUSED
    may_create = names_the_thing and method in ("PUT", "POST") and (subject.documents(201) or subject.case.cleanup)
    # With several keys, a listed 404 may be meant for the parent, while an idempotent write or a list says "nothing".
    is_unclear = len(keys) > 1 and (method in ("PUT", "DELETE") or gives_a_list)
    return REFUSED if subject.documents(404, 410) and not (may_create or is_unclear) else subject.not_a_crash


def _case(subject: Subject, slot: Slot, expected: ExpectedStatus) -> Iterator[TestCase]:
    key, name = unknown_key(subject, slot), label(slot.place)
    if key is ABSENT:
        return
    edits, keys = with_cleanup(subject, [(slot.place, key)])
    claim = f"{'refuses' if expected == REFUSED else 'does not crash on'} an unknown {name}"
    yield subject.variant("negative", f"unknown {name}", claim, edits, expected_status=expected, **keys)
