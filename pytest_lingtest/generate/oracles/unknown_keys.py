"""Keys that nothing has: the only ones, besides its own, that a run may send a write to."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.steps import ExpectedStatus
from pytest_lingtest.generate.binding import UNIQUE
from pytest_lingtest.generate.oracles.base_case import REFUSED, BaseCase, Edit, label
from pytest_lingtest.model import CHOICE, UNUSED_INT32, UNUSED_INT64, PathKey
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.render import render
from pytest_lingtest.request.slots import Slot, type_of
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT


def unknown_key(base: BaseCase, slot: Slot) -> Any:
    """A well-formed key that nothing has, or `ABSENT` if the schema allows none."""
    written = str(slot.schema.get("format", ""))
    options: list[Any] = [f"missing{UNIQUE}", UNIQUE, "${uuid}", str(UNUSED_INT64)]
    if slot.type in ("integer", "number"):
        options = [UNUSED_INT64 if written == "int64" else UNUSED_INT32]
    elif "uuid" in written:
        options = ["${uuid}"]
    fitting = (it for it in options if base.spec.schemas.is_valid(slot.schema, base.sample(it), "request"))
    return next(fitting, ABSENT)


def unknown_key_cases(base: BaseCase) -> Iterator[TestCase]:
    """One for the last key of the path, and one for each key in the query or body."""
    if base.variation.may_change_keys and (slot := _last_known_key(base)):
        yield from _case(base, slot, _expected(base, slot))
    for slot in base.slots:
        if isinstance(slot.value, str) and _is_from_a_resource(base, slot.value) and slot.type != "array":
            # Whether a reference is checked at all is the server's choice.
            yield from _case(base, slot, base.not_a_crash)


def _last_known_key(base: BaseCase) -> Slot | None:
    """The last path key that is that of a resource. After it come only names that the request itself gives."""
    keys = [base.all_slots[key.place] for key in base.route.keys]
    return next((slot for slot in reversed(keys) if _is_from_a_resource(base, slot.value)), None)


def with_path_edits(base: BaseCase, edits: Sequence[Edit]) -> tuple[list[Edit], dict[str, Any]]:
    """The edits, and the keys that go with a changed path: a write may make what it cannot find."""
    changed = [key for key in base.route.keys if key.place in dict(edits)]
    if not changed:
        return list(edits), {}
    keys: dict[str, Any] = {"needs": ABSENT}  # they prepared the thing that the path no longer names
    deleter = _deleter_of_what_may_appear(base, changed[-1])
    if deleter is None:
        return list(edits), keys if base.variation.creates else keys | {"cleanup": ABSENT}
    # Each ${uuid} is another, and the cleanup must name the same one.
    steady = [(place, "${this.unknown}" if value == "${uuid}" else value) for place, value in edits]
    if steady != list(edits):
        keys["let"] = base.case.let | {"unknown": "${uuid}"}
    request, own_keys = base.edited(steady), base.graph.model.index.route(deleter).keys
    values = {theirs.name: request.get(ours.place) for theirs, ours in zip(own_keys, base.route.keys, strict=False)}
    wait = base.graph.model.queues.wait_for(deleter)
    cleanup = render(base.graph.with_known_wait(RequestData(deleter, None, {"path": values}, wait)))
    del cleanup["operation"]
    return steady, keys | {"cleanup": cleanup | {"after_status": "2XX"}}


def _deleter_of_what_may_appear(base: BaseCase, key: PathKey) -> Operation | None:
    """A PUT may make its thing. A write that is queued, or that lists no 404, may also make its missing parent."""
    route, method = base.route, base.case.method
    if method in ("PUT", "POST") and route.ends_in_key:
        shape = route.shape
    elif base.step.may_write and method != "DELETE" and not base.case.cleanup and not base.variation.only_reads:
        shape = route.through(key) if base.documents(202) or not base.documents(404) else ()
    else:
        return None
    deleter = base.graph.model.index.at(shape).get("DELETE") if shape else None
    return deleter if deleter and not deleter.body and CHOICE not in shape else None


def _is_from_a_resource(base: BaseCase, value: Any) -> bool:
    return base.refers(value) and "${var." not in str(value) and "${env." not in str(value)


def _expected(base: BaseCase, slot: Slot) -> ExpectedStatus:
    method, keys = base.case.method, base.route.keys
    names_the_thing = slot.place == keys[-1].place and base.route.ends_in_key
    gives_a_list = type_of(base.response_schema(base.operation)) == "array"
    if names_the_thing and method in ("GET", "HEAD") and not gives_a_list:
        return REFUSED
    may_create = names_the_thing and method in ("PUT", "POST") and (base.documents(201) or base.case.cleanup)
    # With several keys, a listed 404 may be meant for the parent, while an idempotent write or a list says "nothing".
    is_unclear = len(keys) > 1 and (method in ("PUT", "DELETE") or gives_a_list)
    return REFUSED if base.documents(404, 410) and not (may_create or is_unclear) else base.not_a_crash


def _case(base: BaseCase, slot: Slot, expected: ExpectedStatus) -> Iterator[TestCase]:
    key, name = unknown_key(base, slot), label(slot.place)
    if key is ABSENT:
        return
    edits, keys = with_path_edits(base, [(slot.place, key)])
    yield base.variant("negative", f"unknown {name}", edits, expected_status=expected, **keys)
