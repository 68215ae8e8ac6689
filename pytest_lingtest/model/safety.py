"""The one judge of whether a request may be sent unasked, from its operation's effect and the source of each key."""

import json
from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from pytest_lingtest.model import traits, vocabulary
from pytest_lingtest.model.effects import Effect
from pytest_lingtest.model.endpoint import Endpoint
from pytest_lingtest.model.names import words
from pytest_lingtest.model.pins import effect_pin, pin_advice, pin_name
from pytest_lingtest.model.titles import title_verbs
from pytest_lingtest.request.slots import Slot


class Source(StrEnum):
    """Where the value of a key comes from, the safest first."""

    OWN = "own"  # a thing that this run makes, and proves to be new
    UNUSED = "unused"  # a value that nothing has, such as ${unique}
    UNPROVEN = "unproven"  # what a write of this run returned, which may have been there before
    PINNED = "pinned"  # a person gave it
    EXAMPLE = "example"  # the spec's example
    LISTED = "listed"  # a read found it
    OTHER_ENTITY = "other_entity"  # the key of a thing of another kind, which may match any thing of this kind
    GUESSED = "guessed"

    @property
    def is_ours(self) -> bool:
        """Whether it names the run's own thing, or nobody's."""
        return self in (Source.OWN, Source.UNUSED)


class Use(Enum):
    """What a request does with the thing that a key names."""

    MAY_CHANGE = auto()
    SELECTS = auto()  # picks it from the operation's own collection, as `id` does in PUT /pets
    MENTIONS = auto()  # plainly leaves it as it was, as an order does its product
    OWN_KEY = auto()  # creates under this key, and so may replace what has it
    NATURAL_KEY = auto()  # an upsert may find the thing to replace by this field


class SentKey(NamedTuple):
    slot: Slot
    source: Source
    use: Use = Use.MAY_CHANGE


class ComposedRequest(NamedTuple):
    """`other_keys` are in the query and the body, and `content` is the rest of those.

    `lacks_proof` is set for a creation whose cleanup could never be proven safe.
    """

    endpoint: Endpoint
    path_keys: Sequence[SentKey] = ()
    other_keys: Sequence[SentKey] = ()
    content: Sequence[Slot] = ()
    lacks_proof: bool = False
    is_cleaned_up: bool = False


class Refusal(Enum):
    EFFECT = auto()  # no key could confine what it does
    NOT_OWN = auto()  # it would change or delete a target that the run did not make
    UNKNOWN_KEY = auto()  # nothing made the key, and nobody gave it
    OTHER_ENTITY = auto()
    MAY_OVERWRITE = auto()  # a creation that may find an existing thing, and change that
    NO_PROOF = auto()


class Pin(NamedTuple):
    """A line for a table of the settings."""

    table: str
    line: str


class Verdict(NamedTuple):
    """`key` is the key at fault in a refusal, and otherwise the write's target, if it has one.

    `cause` is the refusal of the creation that would have made that key.
    """

    endpoint: Endpoint
    refusal: Refusal | None = None
    key: SentKey | None = None
    is_cleaned_up: bool = False
    cause: "Verdict | None" = None

    @property
    def is_allowed(self) -> bool:
        return self.refusal is None

    @property
    def is_confined(self) -> bool:
        """Whether the path leads to, or into, something that this run made or that nobody has."""
        return self._has_made_target and self.key is not None and self.key.slot.place[0] == "path"

    @property
    def may_be_varied(self) -> bool:
        """A write to what a person or the spec named is sent as it is written, and in no other form.

        A creation that is deleted again is no write to a parent that it leaves as it was, such as a namespace.
        """
        leaves_no_trace = self.key is None or (self.key.use is Use.MENTIONS and self.is_cleaned_up)
        is_harmless = self.endpoint.effect == Effect.READS or (self.endpoint.creates and leaves_no_trace)
        return self._has_made_target or (self.is_allowed and is_harmless)

    @property
    def _has_made_target(self) -> bool:
        """Also where the target is not proven new, since a person may have taken the `skip` off such a case."""
        is_made = self.key is not None and (self.key.source.is_ours or self.key.source == Source.UNPROVEN)
        return self.refusal in (None, Refusal.NOT_OWN) and is_made

    @property
    def pin(self) -> Pin | None:
        """The pin that would lift a refusal, for a person to complete or confirm."""
        operation, route = self.endpoint.operation, self.endpoint.route
        if self.refusal is None:
            return None
        if self.cause:
            return self.cause.pin
        if self.refusal is Refusal.NO_PROOF or (self.refusal is Refusal.MAY_OVERWRITE and not self._is_own_key):
            return Pin("effects", effect_pin(operation, Effect.CREATES))
        if self.key is None:
            return Pin("effects", effect_pin(operation, _likely_effect(self.endpoint)))
        name = json.dumps(pin_name(route, self.key.slot), ensure_ascii=False)
        if self.refusal is Refusal.MAY_OVERWRITE or not _overwrites(self.endpoint):
            return Pin("values", f'{name} = "..."')
        return Pin("producers", f'{name} = "POST /..."')

    @property
    def _is_own_key(self) -> bool:
        return self.key is not None and self.key.use is Use.OWN_KEY

    @property
    def remedy(self) -> str | None:
        if (pin := self.pin) is None:
            return None
        return f'if it is true, pin {pin.line} under [{pin.table}]; or delete the case\'s "skip" to send it as it is'

    def __str__(self) -> str:
        """For display alone; nothing may parse it."""
        verb = "delete" if self.endpoint.effect == Effect.DELETES else "change"
        if self.refusal is None:
            return "safe to send"
        if self.refusal is Refusal.EFFECT:
            return _NEVER_SENT[self.endpoint.effect]
        if self.refusal is Refusal.NO_PROOF:
            return "nothing could prove that what it returns is new, so that could not be cleaned up"
        if self.key is None:
            return f"destructive: it would {verb} what this run did not make"
        slot = self.key.slot
        name = f"{{{slot.name}}}" if slot.place[0] == "path" else slot.name
        if self.refusal is Refusal.MAY_OVERWRITE:
            return f"destructive: it may overwrite an existing thing that has the same {name}"
        if self.refusal is Refusal.NOT_OWN:
            return f"destructive: it would {verb} a {name} that this run did not make"
        if self.refusal is Refusal.OTHER_ENTITY:
            return f"destructive: {name} would be the key of another kind of thing"
        problem = f"this run did not make the {name} that it would write to"
        if self.cause and self.cause.key:
            advice = pin_advice(self.cause.endpoint.route, self.cause.key.slot)
            return f"{problem}, since {self.cause.endpoint.operation.key} is skipped; {advice}"
        return f"{problem}; {pin_advice(self.endpoint.route, slot)}"


_NEVER_SENT = {
    Effect.BULK: "destructive: it would delete or change in bulk what this run did not make",
    Effect.ACCOUNT: "destructive: it would change the caller's own account or session",
    Effect.SERVER: "destructive: it would change settings or state of the server, which this run did not make",
    Effect.UNKNOWN: "its effect is unknown; pin it under [effects] in lingtest.toml",
}


def judge(request: ComposedRequest) -> Verdict:
    """A write is judged by its target: the last key of its path, or else a key in its query or body."""
    endpoint = request.endpoint
    if not endpoint.may_write:
        return Verdict(endpoint)
    if endpoint.effect in _NEVER_SENT:
        return Verdict(endpoint, Refusal.EFFECT)
    verdict = _by_path(request) if request.path_keys else _by_query_and_body(request)
    if not verdict.is_allowed:
        return verdict
    if stray := _stray_key(request):
        return Verdict(endpoint, Refusal.UNKNOWN_KEY, stray)
    if endpoint.creates and not verdict.is_confined and (refused := _as_an_upsert(request)):
        return refused
    if request.lacks_proof:
        return Verdict(endpoint, Refusal.NO_PROOF)
    return verdict._replace(is_cleaned_up=request.is_cleaned_up)


def _likely_effect(endpoint: Endpoint) -> Effect:
    """A pin that is pasted without a thought must not let a write loose on the spec's example."""
    verbs = {*words(endpoint.route.last_segment), *title_verbs(endpoint.operation)}
    if verbs & vocabulary.CREATE:
        return Effect.CREATES
    return Effect.ACTS if verbs & (vocabulary.CHANGE | vocabulary.COMMANDS | vocabulary.SEND) else Effect.READS


def _overwrites(endpoint: Endpoint) -> bool:
    takes_its_key = endpoint.operation.method != "POST" or bool(endpoint.producer and endpoint.producer.takes_its_key)
    return (endpoint.effect == Effect.UPSERTS and takes_its_key) or endpoint.effect in (Effect.UPDATES, Effect.DELETES)


def _is_given(key: SentKey) -> bool:
    """Whether nobody else's thing has the key, or a person chose it."""
    return key.source.is_ours or key.source == Source.PINNED


def _by_path(request: ComposedRequest) -> Verdict:
    endpoint, target = request.endpoint, request.path_keys[-1]
    if target.source == Source.OTHER_ENTITY:
        return Verdict(endpoint, Refusal.OTHER_ENTITY, target)
    if _overwrites(endpoint):
        return Verdict(endpoint, None if target.source.is_ours else Refusal.NOT_OWN, target)
    if _is_given(target) or (target.use is Use.MENTIONS and target.source != Source.GUESSED):
        return Verdict(endpoint, None, target)
    return Verdict(endpoint, Refusal.NOT_OWN if target.source == Source.UNPROVEN else Refusal.UNKNOWN_KEY, target)


def _by_query_and_body(request: ComposedRequest) -> Verdict:
    endpoint, keys = request.endpoint, request.other_keys
    if endpoint.creates or endpoint.effect == Effect.READS:
        return Verdict(endpoint)
    if endpoint.target:
        return _by_its_key(request)
    if endpoint.effect == Effect.ACTS:
        # A server may ignore an optional key, and act on all.
        target = next((key for key in keys if _is_given(key) and (key.slot.required or endpoint.evidence.is_pin)), None)
        return Verdict(endpoint, None if target or _stray_key(request) else Refusal.NOT_OWN, target)
    target = next((key for key in keys if key.use is Use.SELECTS and key.source == Source.OWN), None)
    return Verdict(endpoint, None if target else Refusal.NOT_OWN, target)


def _by_its_key(request: ComposedRequest) -> Verdict:
    """In an RPC family. Another field may widen what the key names, as the end of a range does."""
    endpoint = request.endpoint
    target = next((key for key in request.other_keys if key.slot.place == endpoint.target), None)
    if target and target.source == Source.OTHER_ENTITY:
        return Verdict(endpoint, Refusal.OTHER_ENTITY, target)
    is_deletion = endpoint.effect == Effect.DELETES
    if any(traits.may_widen_a_target(it.name) or (is_deletion and not it.required) for it in request.content):
        return Verdict(endpoint, Refusal.NOT_OWN)
    is_allowed = target and (target.source.is_ours or (target.source == Source.PINNED and not _overwrites(endpoint)))
    return Verdict(endpoint, None if is_allowed else Refusal.NOT_OWN, target)


def _stray_key(request: ComposedRequest) -> SentKey | None:
    """A key besides the target that may be anyone's: a guessed parent, or the `order_id` of POST /refunds."""
    stray = [key for key in request.path_keys if key.source == Source.GUESSED]
    stray += [key for key in request.path_keys[:-1] if key.source == Source.LISTED and key.use is Use.MAY_CHANGE]
    stray += [key for key in request.other_keys if key.use in (Use.MAY_CHANGE, Use.SELECTS) and not _is_given(key)]
    return next(iter(stray), None)


def _as_an_upsert(request: ComposedRequest) -> Verdict | None:
    """No field by which it may find a thing has a constant, and one that it must go by is ours."""
    endpoint, keys = request.endpoint, request.other_keys
    for key in (key for key in keys if key.use in (Use.OWN_KEY, Use.NATURAL_KEY)):
        # Even an unused number does harm as an id: a database goes on counting from it.
        is_a_number = key.use is Use.OWN_KEY and key.source == Source.UNUSED and isinstance(key.slot.value, int)
        if is_a_number or not _is_given(key):
            return Verdict(endpoint, Refusal.MAY_OVERWRITE, key)
    if endpoint.effect != Effect.UPSERTS:
        return None
    # Otherwise it may go by the caller, as in "get or create my cart", and write what it is sent into that.
    is_anchored = any(_is_given(key) and (key.slot.required or key.use is Use.OWN_KEY) for key in keys)
    is_empty = not keys and not request.content and endpoint.operation.method == "POST"
    return None if is_anchored or is_empty else Verdict(endpoint, Refusal.MAY_OVERWRITE)
