"""Repairs that change the keys in a request's path."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.calibrate.references import LIKELY, POSSIBLE, references
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import BoundStep, bound_to, is_under_new, made_unique, owner_of
from pytest_lingtest.model import PathKey, Score, Shape, evidence_of, noun_of
from pytest_lingtest.request.slots import slot_at, slots
from pytest_lingtest.text.record import ABSENT

_MAX_PRODUCERS = _MAX_FIELDS = 4
_MAX_REFERENCES = 8
_MAX_LISTED_FIELDS = 2


def keys_that_worked(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Take the keys, and what they need, with which another operation on the same thing worked."""
    step, keys = attempt.step, attempt.step.route.keys
    for other in list(known.working.values()) if keys else ():
        if other.route.keys and other.route.through(other.route.keys[-1]) == step.route.through(keys[-1]):
            values = [other.get(key.place) for key in other.route.keys]
            if all(map(owner_of, values)):
                moved = replace(step, needs=other.needs)
                for key, value in zip(keys, values, strict=True):
                    moved = moved.put(key.place, value)
                yield moved


def other_keys(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Take each key that has not worked anywhere yet from another source, the innermost first."""
    step, model = attempt.step, known.model
    for group in reversed(step.route.groups):
        if _has_worked(step, group, known):
            continue
        evidence = evidence_of(other_producer)
        yield from (it.because(evidence, group[-1].place) for it in other_producer(step, group, known))
        for key in reversed(group):
            is_pinned = model.pins.covers(step.operation, step.route, slot_at(step.request, key.place, model.schemas))
            for rule in () if is_pinned else KEY_RULES:
                yield from (it.because(evidence_of(rule), key.place) for it in rule(step, key, known))


def real_keys(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """In place of a made-up id that happens to exist, take that of a thing which is made or listed, or leave it out."""
    step, slot = attempt.step, attempt.invented
    if slot and slot.place[0] == "path":
        yield from other_keys(attempt, known)
    elif slot:
        yield from islice(references(LIKELY + POSSIBLE, step, slot, known), _MAX_REFERENCES)
        yield from [step.put(slot.place, ABSENT)] * (not slot.required)


def other_producer(step: BoundStep, group: Sequence[PathKey], known: Knowledge) -> Iterator[BoundStep]:
    """Another of the model's producers may be the right one."""
    graph, is_last = known.graph, group[-1] == step.route.keys[-1]
    producers = known.model.producers_of(step.endpoint, group, graph.collections_at_hand(step))
    resources = [known.working.get(key) for key in dict.fromkeys(it.operation.key for it, _ in producers)]
    if is_last and any(key in group for key in step.constant_keys):
        resources += _writes_into(step, group[0], known)
    current = step.owner_at(group[-1].place)
    for resource in resources[:_MAX_PRODUCERS]:
        if resource and resource.endpoint is not step.endpoint and (is_last or current is None):
            base, name = known.attached(replace(step, needs=()), resource)
            if name != current and (bound := bound_to(base, group, graph[name], graph, guess=True)):
                yield bound


def other_field(step: BoundStep, key: PathKey, known: Knowledge) -> Iterator[BoundStep]:
    """The resource may be right, and its key in another field."""
    graph, name = known.graph, step.owner_at(key.place)
    if name and name in graph:
        for candidate in graph.outputs.find(graph[name], known.model.wanted(key))[:_MAX_FIELDS]:
            if candidate.score >= Score.OWN:
                yield step.put(key.place, graph.placeholder(name, candidate.output))


def sent_key(step: BoundStep, key: PathKey, known: Knowledge) -> Iterator[BoundStep]:
    """A link between two things is known by the key with which it was made, as a team's member is by its user's."""
    name = step.owner_at(key.place)
    if name and name in known.graph and owner_of(value := known.graph[name].get(("body", key.name))):
        yield step.put(key.place, value).needing(name)


def referenced_key(step: BoundStep, key: PathKey, known: Knowledge) -> Iterator[BoundStep]:
    """A path key may be found as a foreign key is."""
    slot = slot_at(step.request, key.place, known.model.schemas)
    return islice(references(LIKELY + POSSIBLE, step, slot, known), _MAX_REFERENCES)


def listed_key(step: BoundStep, key: PathKey, known: Knowledge) -> Iterator[BoundStep]:
    """A read may take its key, and a creation its parent's, from a listing of the collection or of one beside it."""
    graph, collection, want = known.graph, step.route.collection_of(key), known.model.wanted(key)
    parents = [it for it in step.route.keys if it.index < len(collection)]
    nouns = {noun_of(collection), want.noun}
    is_parent = step.producer is not None and key in step.producer.parent_keys and known.may_settle_for_listed
    for listing in _listings(collection, parents, nouns, known) if is_parent or not step.may_write else ():
        for ours, theirs in zip(parents, listing.route.keys, strict=True):
            listing = listing.put(theirs.place, step.get(ours.place))
        if listing.constant_keys or not known.observe(name := graph.add(listing)):
            continue
        wants = (want, want.without_noun())
        for candidate in [it for each in wants for it in graph.outputs.find(listing, each)[:_MAX_LISTED_FIELDS]]:
            yield replace(step, needs=()).put(key.place, graph.placeholder(name, candidate.output))


def unused_name(step: BoundStep, key: PathKey, known: Knowledge) -> Iterator[BoundStep]:
    """Beneath a thing of our own, a name that nothing makes may be the client's to pick, as that of a signal is."""
    slot, schemas = slot_at(step.request, key.place, known.model.schemas), known.model.schemas
    is_free = slot.is_constant and not known.model.wanted(key).is_id and step.operation.method in ("POST", "PUT")
    if is_free and is_under_new(step, known.graph, step.route.keys.index(key)):
        yield from filter(None, [made_unique(step, slot, schemas)])


KEY_RULES: tuple[Callable[[BoundStep, PathKey, Knowledge], Iterator[BoundStep]], ...] = (
    other_field,
    sent_key,
    referenced_key,
    listed_key,
    unused_name,
)


def _has_worked(step: BoundStep, group: Sequence[PathKey], known: Knowledge) -> bool:
    """Whether a request has worked with these keys of this kind of thing, on this very route."""

    def keys_of(each: BoundStep) -> list[object]:
        found = [it for key in each.route.keys if key in group for it in placeholders.find(each.get(key.place))]
        return [(known.kind(it.owner), it.name) for it in found if it.owner]

    item, ours = step.route.through(group[-1]), keys_of(step)
    # Some servers want the name on a thing's own route, and the id on those under it.
    end = None if step.route.shape == item else len(item)
    others = (other for other in known.working.values() if other.route.shape[:end] == item)
    return len(ours) == len(group) and any(keys_of(other) == ours for other in others)


def _writes_into(step: BoundStep, key: PathKey, known: Knowledge) -> Iterator[BoundStep | None]:
    """POST /workers/heartbeat does not promise to make a worker, but one with a name of our own may appear."""
    schemas = known.model.schemas
    for write in known.writes():
        if write.route.shape[:-1] == step.route.collection_of(key):
            named = (slot for slot in slots(write.request, schemas) if slot.place == ("body", key.name))
            yield from (made_unique(write, slot, schemas) for slot in named)


def _listings(
    collection: Shape, parents: Sequence[PathKey], nouns: set[Shape], known: Knowledge
) -> Iterator[BoundStep]:
    start = parents[-1].index + 1 if parents else 0
    for listing in list(known.working.values()):
        route = listing.route
        has_same_parents = route.shape[:start] == collection[:start] and len(route.keys) == len(parents)
        is_related = route.shape == collection or (parents and noun_of(route.shape) in nouns)
        if not listing.may_write and has_same_parents and is_related and not route.ends_in_key:
            yield listing
