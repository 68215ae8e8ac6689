"""The one judge of whether a request may be sent unasked, from its operation's effect and the source of each key."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from pytest_lingtest.model.effects import Effect
from pytest_lingtest.model.endpoint import Endpoint
from pytest_lingtest.model.pins import effect_pin, pin_advice, pin_name
from pytest_lingtest.request.slots import Slot


class Source(StrEnum):
    """Where the value of a key comes from, the safest first."""

    OWN = "own"  # a thing that this run made, and that is surely new
    UNUSED = "unused"  # a value that nothing has, such as ${unique}
    UNPROVEN = "unproven"  # what a write of this run returned, which may have been there before
    PINNED = "pinned"  # a person gave it
    EXAMPLE = "example"  # the spec's example
    LISTED = "listed"  # a read found it
    OTHER_ENTITY = "other_entity"  # the key of a thing of another kind, which may match any thing of this kind
    GUESSED = "guessed"


@dataclass(frozen=True)
class SentKey:
    """`selects` is set where a key outside the path picks from the operation's own collection."""

    slot: Slot
    source: Source
    selects: bool = False


@dataclass(frozen=True)
class ComposedRequest:
    """`other_keys` are in the query and the body. `is_marked` says that it holds a value which nothing else has."""

    endpoint: Endpoint
    path_keys: Sequence[SentKey] = ()
    other_keys: Sequence[SentKey] = ()
    is_marked: bool = False


class Refusal(Enum):
    EFFECT = auto()  # no key could confine what it does
    NOT_OWN = auto()  # it would change or delete a target that the run did not make
    UNKNOWN_KEY = auto()  # nothing made the key, and nobody gave it
    OTHER_ENTITY = auto()


@dataclass(frozen=True)
class Verdict:
    """`key` is the key at fault in a refusal, and otherwise the write's target, if it has one."""

    endpoint: Endpoint
    refusal: Refusal | None = None
    key: SentKey | None = None

    @property
    def is_allowed(self) -> bool:
        return self.refusal is None

    @property
    def is_confined(self) -> bool:
        """Whether the path leads to, or into, something that this run made or that nobody has."""
        return self._has_made_target and self.key is not None and self.key.slot.place[0] == "path"

    @property
    def may_be_varied(self) -> bool:
        """A write to what a person or the spec named is sent as it is written, and in no other form."""
        return self._has_made_target or (self.is_allowed and (not self.key or self.endpoint.effect == Effect.READS))

    @property
    def _has_made_target(self) -> bool:
        """Also where the target is not proven new, since a person may have taken the `skip` off such a case."""
        return self.refusal in (None, Refusal.NOT_OWN) and self.key is not None and self.key.source in _MADE

    @property
    def remedy(self) -> str | None:
        """The pin that would change a refusal."""
        if self.refusal is None:
            return None
        if self.key is None:
            pin = effect_pin(self.endpoint.operation, Effect.READS)
            return f"if the effect is wrong, pin the right one under [effects], such as {pin}; {_BY_HAND}"
        if self.refusal is Refusal.UNKNOWN_KEY and not _overwrites(self.endpoint):
            return pin_advice(self.endpoint.route, self.key.slot)
        pin = pin_name(self.endpoint.route, self.key.slot)
        return f'pin "{pin}" under [producers] to the operation that makes it; {_BY_HAND}'

    def __str__(self) -> str:
        """For display alone; nothing may parse it."""
        verb = "delete" if self.endpoint.effect == Effect.DELETES else "change"
        if self.refusal is None:
            return "safe to send"
        if self.refusal is Refusal.EFFECT:
            return f"destructive: {_NEVER_SENT[self.endpoint.effect]}"
        if self.key is None:
            return f"destructive: it would {verb} what this run did not make"
        slot = self.key.slot
        name = f"{{{slot.name}}}" if slot.place[0] == "path" else slot.name
        if self.refusal is Refusal.NOT_OWN:
            return f"destructive: it would {verb} a {name} that this run did not make"
        if self.refusal is Refusal.OTHER_ENTITY:
            return f"destructive: {name} would be the key of another kind of thing"
        return f"this run did not make the {name} that it would write to; {pin_advice(self.endpoint.route, slot)}"


_NEVER_SENT = {
    Effect.BULK: "it would delete or change in bulk what this run did not make",
    Effect.ACCOUNT: "it would change the caller's own account or session",
    Effect.SERVER: "it would change settings or state of the server, which this run did not make",
    Effect.UNKNOWN: "its effect is pinned as unknown",
}
_BY_HAND = 'or delete the case\'s "skip" to send it as it is'
_OWNED = frozenset({Source.OWN, Source.UNUSED})
_MADE = _OWNED | {Source.UNPROVEN}
_MADE_OR_PINNED = _MADE | {Source.PINNED}


def judge(request: ComposedRequest) -> Verdict:
    """A write is judged by its target: the last key of its path, or else a key in its query or body."""
    endpoint = request.endpoint
    if not endpoint.may_write:
        return Verdict(endpoint)
    if endpoint.effect in _NEVER_SENT and (endpoint.effect != Effect.UNKNOWN or endpoint.evidence.is_pin):
        return Verdict(endpoint, Refusal.EFFECT)
    verdict = _by_path(request) if request.path_keys else _by_query_and_body(request)
    if verdict.is_allowed and (stray := _stray_key(request)):
        return Verdict(endpoint, Refusal.UNKNOWN_KEY, stray)
    return verdict


def _overwrites(endpoint: Endpoint) -> bool:
    is_put = endpoint.effect == Effect.UPSERTS and (endpoint.operation.method != "POST" or endpoint.evidence.is_pin)
    return is_put or endpoint.effect in (Effect.UPDATES, Effect.DELETES)


def _by_path(request: ComposedRequest) -> Verdict:
    endpoint, target = request.endpoint, request.path_keys[-1]
    if target.source == Source.OTHER_ENTITY:
        return Verdict(endpoint, Refusal.OTHER_ENTITY, target)
    if _overwrites(endpoint):
        return Verdict(endpoint, None if target.source in _OWNED else Refusal.NOT_OWN, target)
    # A creation only adds to its parent, so the spec's own example of one will do.
    is_accepted = target.source in _MADE_OR_PINNED or (target.source == Source.EXAMPLE and endpoint.producer)
    return Verdict(endpoint, None if is_accepted else Refusal.UNKNOWN_KEY, target)


def _by_query_and_body(request: ComposedRequest) -> Verdict:
    endpoint = request.endpoint
    if endpoint.effect == Effect.ACTS:
        target = next((key for key in request.other_keys if key.source in _MADE_OR_PINNED), None)
        return Verdict(endpoint, None if target or _stray_key(request) else Refusal.NOT_OWN, target)
    if not _overwrites(endpoint) or (endpoint.effect == Effect.UPSERTS and request.is_marked):
        return Verdict(endpoint)
    target = next((key for key in request.other_keys if key.selects and key.source == Source.OWN), None)
    return Verdict(endpoint, None if target else Refusal.NOT_OWN, target)


def _stray_key(request: ComposedRequest) -> SentKey | None:
    """A key besides the target that may be anyone's: a guessed parent, or the `order_id` of POST /refund."""
    endpoint = request.endpoint
    stray = [key for key in request.path_keys if key.source == Source.GUESSED]
    only_refers = endpoint.producer is not None or endpoint.effect == Effect.READS
    if not only_refers and not any(key.source in _OWNED for key in request.path_keys):
        stray += [key for key in request.other_keys if key.source not in _MADE_OR_PINNED]
    return next(iter(stray), None)
