"""RPC families: operations on one entity that have their verb in the path, and the key in the body or the query.

/user/add, /user/get and /user/delete are one. So are /users.create and /users.delete, and /CreateUser and /DeleteUser.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from more_itertools import map_reduce

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.names import Words, is_plural, snake, split_key, words
from pytest_lingtest.model.routes import Route, Shape
from pytest_lingtest.model.titles import title_verbs
from pytest_lingtest.model.traits import may_widen_a_target
from pytest_lingtest.request.data import Place, RequestData
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.spec.schemas import Schemas


class Verb(Enum):
    CREATE = auto()
    PUT = auto()
    LIST = auto()
    READ = auto()
    DELETE = auto()
    ACT = auto()


@dataclass(frozen=True, eq=False)
class Member:
    """`stem` stands for the family's collection. `key` is the input that names the thing."""

    operation: Operation
    stem: Shape
    verb: Verb
    key: Slot | None

    @property
    def target(self) -> Place | None:
        """Where it names a thing that exists."""
        return self.key.place if self.key and self.verb not in (Verb.CREATE, Verb.PUT) else None


class _Call(NamedTuple):
    """An operation as a candidate for one family. `said` is its last segment without the family's noun."""

    operation: Operation
    said: Words
    is_plural: bool


def find_families(routes: Sequence[tuple[Operation, Route]], taken: set[Shape], schemas: Schemas) -> dict[str, Member]:
    """By operation. `taken` are the collections that pick by a key in the path, which need none of this."""
    by_prefix = map_reduce((it for it in routes if it[1].shape and not it[1].keys), lambda it: it[1].shape[:-1])
    members: dict[str, Member] = {}
    for prefix, siblings in by_prefix.items():
        for stem, calls in _candidates(prefix, siblings):
            if stem not in taken:
                members = {it.operation.key: it for it in _family(stem, calls, schemas)} | members
    # A gateway may offer one method under a second prefix.
    endings = {route.shape[-2:]: it for op, route in routes if (it := members.get(op.key)) and len(route.shape) > 2}
    for operation, route in routes:
        twin = endings.get(route.shape[-2:]) if not route.keys and operation.key not in members else None
        if twin and twin.operation.summary and twin.operation.summary == operation.summary:
            members[operation.key] = Member(operation, twin.stem, twin.verb, twin.key)
    return members


def _candidates(prefix: Shape, siblings: Sequence[tuple[Operation, Route]]) -> Iterator[tuple[Shape, list[_Call]]]:
    """The noun is in the last segment, beside a verb such as "create"; or else it is the segment before."""
    named = [(operation, words(route.last_segment), is_plural(route.last_segment)) for operation, route in siblings]
    nouns = [name[1:] for _, name, _ in named if len(name) > 1 and name[0] in vocabulary.CREATE]
    for noun in sorted(dict.fromkeys(nouns), key=len, reverse=True):
        about = (it for it in named if it[1][1 : len(noun) + 1] == noun)
        yield (*prefix, snake(noun)), [_Call(op, (name[0], *name[len(noun) + 1 :]), many) for op, name, many in about]
    if prefix and len(named) > 1:
        noun = words(prefix[-1])
        yield prefix, [_Call(op, tuple(it for it in name if it not in noun), many) for op, name, many in named]


def _family(stem: Shape, calls: Sequence[_Call], schemas: Schemas) -> list[Member]:
    """It takes a way to make a thing, and a way to read or to delete one by its key."""
    verbs = [(call, verb) for call in calls if (verb := _verb(call))]
    if not any(verb in (Verb.CREATE, Verb.PUT) for _, verb in verbs):
        return []
    noun, inputs = words(stem[-1]), {call.operation.key: _inputs(call.operation, schemas) for call, _ in verbs}
    pickers = (call for wanted in (Verb.DELETE, Verb.READ) for call, verb in verbs if verb is wanted)
    picked_by = [inputs[call.operation.key] for call in pickers]
    keys = (_key_among(it, noun, _ANY_SUFFIX) for it in picked_by)
    if (key := next(filter(None, keys), None) or _only_key(picked_by)) is None:
        return []
    # Beneath /user or /account, a `name` may be the caller's own, unless there is a list of many.
    if vocabulary.SELF.issuperset(noun) and not any(verb is Verb.LIST for _, verb in verbs):
        return []
    suffixes = [split_key(key.name)[1]] if split_key(key.name)[1] else _ANY_SUFFIX
    members = []
    for call, verb in verbs:
        own = _key_among(inputs[call.operation.key], noun, suffixes)
        own = (
            own
            if _key_among({words(key.name): key}, noun, _ANY_SUFFIX)
            else inputs[call.operation.key].get(words(key.name))
        )
        if verb is Verb.ACT and call.said == ("revoke",) and [*inputs[call.operation.key].values()] == [own]:
            verb = Verb.DELETE
        if own or verb in (Verb.CREATE, Verb.LIST):
            members.append(Member(call.operation, stem, verb, None if verb is Verb.LIST else own))
    return members


_ANY_SUFFIX = [(it,) for it in ("id", "uid", "uuid", "name", "key", "slug")]


def _verb(call: _Call) -> Verb | None:
    said, titled, may_write = call.said, title_verbs(call.operation), call.operation.method != "GET"
    first = said[0] if said else ""
    if vocabulary.BULK.intersection(said):
        return None
    if first == "list" or (call.is_plural and len(said) <= 1 and (not said or first in vocabulary.FIND)):
        return Verb.LIST if first or "list" in titled else None
    if may_write and len(said) == 1 and (first in vocabulary.CREATE or "create" in titled) and not call.is_plural:
        return Verb.CREATE
    if may_write and said in [(it,) for it in vocabulary.PUT]:
        return Verb.PUT
    if first in vocabulary.REMOVE or (len(said) == 1 and titled & {"delete"} and first.startswith("delete")):
        return Verb.DELETE if vocabulary.KEY.union({"by"}).issuperset(said[1:]) else Verb.ACT
    is_read = first in vocabulary.OBTAIN | vocabulary.SHOW or (titled & vocabulary.OBTAIN and first not in _WRITES)
    return Verb.READ if is_read else Verb.ACT if may_write else None


_WRITES = vocabulary.COMMANDS | vocabulary.CHANGE | vocabulary.CREATE


def _inputs(operation: Operation, schemas: Schemas) -> dict[Words, Slot]:
    media = operation.body.media[0] if operation.body and operation.body.media else None
    found = slots(RequestData(operation, media), schemas, with_path=False)
    return {words(slot.name): slot for slot in found if slot.place[0] in ("body", "query")}


def _only_key(picked_by: Sequence[Mapping[Words, Slot]]) -> Slot | None:
    """The one input that both the deletion and the read have, such as the `channel` of a conversation."""
    shared = (
        [slot for name, slot in picked_by[0].items() if any(name in it for it in picked_by[1:])] if picked_by else []
    )
    keys = [slot for slot in shared if slot.is_free_text and not looks_sensitive(slot.name)]
    return keys[0] if len(keys) == 1 and not may_widen_a_target(keys[0].name) else None


def _key_among(inputs: Mapping[Words, Slot], noun: Words, suffixes: Sequence[Words]) -> Slot | None:
    """`user_id`, `user` or `id`, in that order."""
    names = [*((*noun, *suffix) for suffix in suffixes), noun, *suffixes]
    found = (inputs.get(name) for name in names)
    return next((it for it in found if it and it.type in ("string", "integer") and not it.is_choice), None)
