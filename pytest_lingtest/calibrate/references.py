"""Keys of real things that a slot may want. Each rule yields the step with the slot filled from a resource."""

from collections.abc import Callable, Iterable, Iterator

from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.generate.binding import BoundStep, Output, owner_of
from pytest_lingtest.model import Score, WantedKey, Words, evidence_of, noun_of, nouns_in, snake, traits, words
from pytest_lingtest.request.slots import Slot

Rule = Callable[[BoundStep, Slot, str, Knowledge], Iterator[BoundStep]]
"""The text is what the server said about the slot."""

_NOT_KEY_FORMATS = frozenset({"date", "date-time", "binary", "byte", "uri", "url"})
_DESCRIPTION_LENGTH = 120
_MAX_NOUNS = _MAX_RESOURCES = _MAX_FIELDS = 3
_MAX_KEYS = 2


def repeats_the_path(step: BoundStep, slot: Slot, _: str, known: Knowledge) -> Iterator[BoundStep]:
    """A field with the name of a path key has the same value."""
    for key in step.route.keys if slot.place[0] != "path" else ():
        if words(key.name) == words(slot.name) and owner_of(value := step.get(key.place)):
            yield step.put(slot.place, slot.holding(value))


def as_in_another_path(step: BoundStep, slot: Slot, _: str, known: Knowledge) -> Iterator[BoundStep]:
    """A `line_id` in a body is what has worked for {line_id} in a path, if the request has that resource."""
    at_hand = known.graph.lineage(step)
    for other in list(known.working.values()) if slot.place[0] != "path" and len(words(slot.name)) > 1 else ():
        for key in (it for it in other.route.keys if words(it.name) == words(slot.name)):
            if owner_of(value := other.get(key.place)) in at_hand:
                yield step.put(slot.place, slot.holding(value))


def entity_in_its_name(step: BoundStep, slot: Slot, _: str, known: Knowledge) -> Iterator[BoundStep]:
    """`milestone_id` or `assignee` wants the key of that entity."""
    want = known.model.wanted(slot)
    if want.suffix or slot.place[0] == "path" or slot.type != "string" or want.is_person:
        yield from _of_entities(step, slot, want.nouns, known)


def listed_entity(step: BoundStep, slot: Slot, _: str, known: Knowledge) -> Iterator[BoundStep]:
    """What cannot be made may be listed. The judge says whether the request leaves it as it was."""
    graph, want = known.graph, known.model.wanted(slot)
    is_key = (want.suffix or slot.type == "integer") and slot.place[0] != "path" and known.may_settle_for_listed
    for noun in want.nouns if is_key and not any(known.producers_of(it, step) for it in want.nouns) else ():
        for listing in list(known.working.values()):
            if listing.may_write or listing.route.keys or noun_of(listing.route.shape) != noun:
                continue
            found = graph.outputs.find(listing, want.of_entity(noun))
            yield from (_put(step, slot, graph.add(listing), it.output, known) for it in found[:1])


def field_of_that_name(step: BoundStep, slot: Slot, _: str, known: Knowledge) -> Iterator[BoundStep]:
    """A `sha` or a `lease_id` is in the response of a resource at hand, or of a write near this one."""
    graph, want = known.graph, known.model.wanted(slot)
    if traits.is_never_a_key(slot.name) or (not want.noun and (want.is_id or slot.place[0] != "path")):
        return
    for name in reversed(graph.ancestors(step)) if want.noun else ():
        yield from (_put(step, slot, name, output, known) for output in _named_alike(graph[name], want, known))
    writes = [other for _, other in known.siblings(step)]
    writes += [other for other in known.writes() if other not in writes] if want.noun and want.suffix else []
    longest = len(graph.lineage(step)) + want.is_id
    writes = [it for it in writes if len(graph.lineage(it)) <= longest and _named_alike(it, want, known)]
    for write in writes[:_MAX_RESOURCES]:
        base, name = known.attached(step, write)
        yield from (_put(base, slot, name, output, known) for output in _named_alike(graph[name], want, known))


def entity_in_its_description(step: BoundStep, slot: Slot, said: str, known: Knowledge) -> Iterator[BoundStep]:
    """The description of a slot, or the server's words about it, may name the entity that it refers to."""
    want = known.model.wanted(slot)
    # A number fits any id, so only its own name may say whose a path's id is.
    if traits.is_never_a_key(slot.name) or (slot.place[0] == "path" and (want.is_id or want.type == "integer")):
        return
    own = step.endpoint.nouns if step.producer else frozenset()
    mentioned = nouns_in(f"{slot.name} {slot.description[:_DESCRIPTION_LENGTH]} {said}")
    nouns = [noun for noun in mentioned if noun not in own and known.producers_of(noun, step)]
    yield from _of_entities(step, slot, nouns[:_MAX_NOUNS], known)


LIKELY: tuple[Rule, ...] = (repeats_the_path, as_in_another_path, entity_in_its_name, listed_entity)
POSSIBLE: tuple[Rule, ...] = (field_of_that_name, entity_in_its_description)


def references(
    rules: Iterable[Rule], step: BoundStep, slot: Slot, known: Knowledge, said: str = ""
) -> Iterator[BoundStep]:
    want = known.model.wanted(slot)
    for rule in rules if want.is_scalar and not slot.is_choice and want.format not in _NOT_KEY_FORMATS else ():
        yield from (it.because(evidence_of(rule), slot.place) for it in rule(step, slot, said, known))


def _of_entities(step: BoundStep, slot: Slot, nouns: Iterable[Words], known: Knowledge) -> Iterator[BoundStep]:
    graph, want = known.graph, known.model.wanted(slot)
    for noun in nouns:
        for base, name in _instances(step, slot, noun, known):
            # A parent's `default_branch` saves making a second branch.
            default = WantedKey(snake(("default", *noun)), want.type)
            for parent in graph.ancestors(step) if graph[name].instance else ():
                yield from (_put(step, slot, parent, it, known) for it in _named_alike(graph[parent], default, known))
            for candidate in graph.outputs.find(graph[name], want.of_entity(noun))[:_MAX_KEYS]:
                yield _put(base, slot, name, candidate.output, known)


def _instances(step: BoundStep, slot: Slot, noun: Words, known: Knowledge) -> Iterator[tuple[BoundStep, str]]:
    """One that the request has, or a new one; a second one first, if another field already names that."""
    at_hand = [name for name in known.made(step) if noun in known.graph[name].endpoint.nouns]
    producers = [other for other in known.producers_of(noun, step) if other.endpoint is not step.endpoint]
    for base, name in [(step, name) for name in at_hand[:1]] + [known.attached(step, it) for it in producers[:1]]:
        others = (
            value for at, value in base.request.leaves() if at[: len(slot.place)] != slot.place and at[0] != "path"
        )
        if name in map(owner_of, others):
            yield base, known.second_instance(name)
        yield base, name


def _named_alike(resource: BoundStep, want: WantedKey, known: Knowledge) -> list[Output]:
    """The outputs, at any depth, that have the wanted name."""
    if want.is_id and isinstance(resource.get(("body", want.name)), int):
        return []  # it only repeats an id that was made up
    name, last_keys = words(want.name), resource.route.keys[-1:] if resource.route.ends_in_key else ()
    found = [resource.sent_output(key.name, resource.get(key.place)) for key in last_keys if words(key.name) == name]
    candidates = (it for it in known.graph.outputs.find(resource, want) if it.score >= Score.DEEPEST_EMBEDDED)
    return [*found, *(it.output for it in candidates if words(it.output.name)[-len(name) :] == name)][:_MAX_FIELDS]


def _put(step: BoundStep, slot: Slot, name: str, output: Output, known: Knowledge) -> BoundStep:
    return step.put(slot.place, slot.holding(known.graph.placeholder(name, output)))
