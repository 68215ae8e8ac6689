"""Repairs that change a request's set-up: how its resources are made, and which writes come before it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations, tee

from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.calibrate.error_parser import ServerError
from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.calibrate.slot_values import Problem, other_values
from pytest_lingtest.calibrate.states import state_slot, states_in
from pytest_lingtest.calibrate.suggested_values import options_in
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import BoundStep, holds_unique, owner_of
from pytest_lingtest.model import KEY, Effect, Words, literals, snake, traits, words
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.text.record import ABSENT

_MAX_BLIND_TRIES = 3
_MAX_SIBLINGS = 16
_MAX_SWITCHES = 5
_MAX_CHOICES = 3
_MAX_STAGES = 3
_STEM = 5
_PLENTY = (10_000, 100)


def named_variant(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Make a resource with another value of a flag or a choice, or by another operation, that the error names."""
    step, graph, said = attempt.step, known.graph, {*words(str(attempt.error))}
    made = known.made(step)[::-1]
    for name in made:
        for variant, label in _variants(graph[name], attempt.error, known, named=True):
            yield graph.swapped(step, name, graph.add(variant, f"{name}_{label}"))
    for name in made:
        for other in known.alternatives(name, step):
            if said & (_path_words(graph[other]) - _path_words(graph[name])):
                yield graph.swapped(step, name, other)


def blind_variant(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Make a resource with another value of any flag or choice, or by any other operation."""
    step, graph = attempt.step, known.graph
    made = known.made(step)[::-1]
    for name in made:
        for variant, label in _variants(graph[name], attempt.error, known, named=False):
            if _is_affordable(f"{name} {label}", name, step, known):
                yield graph.swapped(step, name, graph.add(variant, f"{name}_{label}"))
    for name in made:
        for other in known.alternatives(name, step):
            if _is_affordable(other, name, step, known):
                yield graph.swapped(step, name, other)


def sibling_first(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Send first a write that shares all but the last segment of the path, as a start comes before a stop."""
    for sibling in _siblings(attempt.step, known):
        base, name = known.attached(attempt.step, sibling)
        yield from filter(None, [_with_body_of(name, base, known), base.needing(name)])


def another_of_its_kind(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Refer to a second thing where the request names one twice, as a move or a transfer must not."""
    step, graph = attempt.step, known.graph
    for place, value in reversed(list(step.request.leaves())):
        name = owner_of(value) if place[0] == "body" else None
        if name in known.made(step) and name in graph.lineage(step.put(place, ABSENT)):
            other = known.second_instance(name)
            # It is made first, and so deleted after what is moved to it.
            yield replace(step, needs=(other, *step.needs)).put(place, placeholders.rename(value, name, other))


def plenty(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Make a resource with plenty of an amount that the error names, such as its stock, or of any if one is short."""
    step, graph, said = attempt.step, known.graph, {*words(str(attempt.error))}
    found = [(name, *it) for name in known.made(step)[::-1] for it in _large_amounts(graph[name], known)]
    # "No refills remain" is about `refills_allowed`, and "over budget" about `budget_cents`.
    named = [it for it in found if attempt.error.about(it[1]) or not said.isdisjoint(words(it[1].name)[:1])]
    for name, slot, amount in named or found[: _MAX_SWITCHES * traits.tells_of_a_shortage(str(attempt.error))]:
        variant = graph[name].put(slot.place, amount)
        yield graph.swapped(step, name, graph.add(variant, f"{name}_with_{snake(words(slot.name))}"))


def _large_amounts(resource: BoundStep, known: Knowledge) -> Iterator[tuple[Slot, int]]:
    schemas = known.model.schemas
    for slot in slots(resource.request, schemas, with_path=False):
        is_amount = slot.type in ("integer", "number") and slot.is_constant and not known.model.wanted(slot).is_id
        is_none = not (slot.value if slot.is_sent else slot.schema.get("default"))
        amounts = (*_PLENTY, *[1] * is_none) if is_amount else ()
        yield from islice(((slot, it) for it in amounts if schemas.is_valid(slot.schema, it, "request")), 1)


def left_empty(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Make a resource without an optional value that the error names, as an account must have no balance to close."""
    step, graph, said = attempt.step, known.graph, {*words(str(attempt.error))}
    for name in known.made(step)[::-1] if attempt.status == 409 else ():
        for slot in slots(graph[name].request, known.model.schemas, with_path=False):
            if _is_optional_value(slot) and not said.isdisjoint(words(slot.name)[-1:]):
                variant = graph[name].put(slot.place, ABSENT)
                yield graph.swapped(step, name, graph.add(variant, f"{name}_without_{snake(words(slot.name))}"))


def filled_in(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Make a resource with an optional value that the error names, as an episode needs its audio to be published."""
    step, graph = attempt.step, known.graph
    for name in known.made(step)[::-1]:
        for slot in slots(graph[name].request, known.model.schemas, with_path=False):
            is_lacking = slot.is_top_level and slot.place[0] == "body" and not slot.is_sent and not _is_switch(slot)
            if is_lacking and (said := attempt.error.about(slot)) and step.get(slot.place) is ABSENT:
                for variant in islice(other_values(Problem(graph[name], slot, known, said)), 1):
                    yield graph.swapped(step, name, graph.add(variant, f"{name}_with_{snake(words(slot.name))}"))


def acted_on_first(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Act first on the request's own thing, or on one that its body refers to, as a product is published."""
    step = attempt.step
    referred = {owner_of(value) for place, value in step.request.leaves() if place[0] == "body"}
    rests_on_a_state = step.endpoint.producer is None or attempt.status == 409
    is_an_action = rests_on_a_state and step.route.shape[-2:-1] == (KEY,) and step.may_write
    for action in _actions(step, known):
        is_beside = is_an_action and action.route.shape[:-1] == step.route.shape[:-1] and attempt.status != 404
        is_on_referred = known.kind(str(action.target)) in (known.kind(name) for name in referred if name)
        if is_beside or (is_on_referred and not action.route.ends_in_key):
            base, name = known.attached(step, action)
            yield base.needing(name)


def further_along(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Act first on a thing above or beneath the request's own, as an order is closed once its lines are shipped.

    An action brings what it needed itself, so a workflow grows by a step each time.
    """
    step, graph = attempt.step, known.graph
    said = {*words(str(attempt.error))}
    ours = {known.kind(name) for name in known.made(step) if graph[name].producer}
    is_about_a_state = attempt.status in (409, 412, 423) or any(
        said >= {*graph[it].endpoint.noun} for it in known.made(step)
    )
    for action in _actions(step, known) if step.may_write and attempt.status != 404 and is_about_a_state else ():
        above = [str(action.target), *graph.lineage(graph[str(action.target)])] if action.target in graph else []
        is_on_another = step.target is None or known.kind(step.target) != known.kind(str(action.target))
        if is_on_another and not action.route.ends_in_key and ours.intersection(map(known.kind, above)):
            base, name = known.attached(step, action)
            yield replace(base, needs=(*(it for it in base.needs if it not in graph.lineage(graph[name])), name))


def in_another_state(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Bring one of the request's things into a state that the error names, by a write that takes the new state."""
    step, said = attempt.step, {*words(str(attempt.error))}
    ours = {known.kind(name) for name in known.made(step)}
    writes = (it for it in known.working.values() if it.may_write and it.endpoint is not step.endpoint)
    for write in (it for it in writes if not (it.producer or it.cleanup) and known.kind(str(it.target)) in ours):
        slot = state_slot(write, known.model)
        states = states_in(slot) if slot else []
        for index in (index for index, it in enumerate(states) if said >= {*words(str(it))}):
            assert slot is not None
            start = states.index(slot.value) if slot.value in states else 0
            for way in dict.fromkeys(((index,), tuple(range(min(start, index), index + 1)))):  # at once, or in turn
                base, earlier = step, list[str]()
                for state in (states[it] for it in way):
                    move = write.put(slot.place, state).needing(*earlier)
                    base, name = known.attached(base, move, f"{write.target}_{snake(words(str(state)))}")
                    earlier = [name]
                yield base.needing(*earlier)


def acted_on_again(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Send an action such as "advance" several times, since it moves the thing on by one stage each time."""
    step, graph = attempt.step, known.graph
    for action in _actions(step, known) if step.may_write and step.target else ():
        if traits.moves_on(action.route.last_segment) and known.kind(str(action.target)) == known.kind(
            str(step.target)
        ):
            base, name = known.attached(step, action)
            for _ in range(_MAX_STAGES):
                name = graph.add(graph[name].needing(name), f"{name}_again")
                yield base.needing(name)


def child_first(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Make first a thing beneath one that the request acts on or refers to, as an order needs a line to be sent."""
    step, said = attempt.step, {*words(str(attempt.error))}
    referred = {known.kind(name) for at, it in step.request.leaves() if at[0] == "body" and (name := owner_of(it))}
    rests_on_its_target = step.endpoint.effect == Effect.ACTS or (attempt.status == 409 and step.endpoint.creates)
    referred |= {known.kind(step.target)} if step.target and rests_on_its_target else set()
    beneath = (it for it in known.writes() if it.producer and it.target)
    children = [it for it in beneath if not referred.isdisjoint(map(known.kind, known.graph.lineage(it)))]
    at_hand = {known.kind(name) for name in known.graph.lineage(step)}
    for it in known.writes():  # or one that names only what the request's things do, as a delivery brings stock
        kinds = {known.kind(name) for name in known.graph.lineage(it) if not _is_an_action(name, known)}
        is_new = it.endpoint not in (known.graph[name].endpoint for name in known.made(step))
        is_in_reach = not it.target or (attempt.status == 409 and it not in children)
        children += [it] * bool(it.producer and is_in_reach and kinds and kinds <= at_hand and is_new)
    children.sort(
        key=lambda it: (not _is_named(it.endpoint.noun[-1:], said), known.kind(str(it.target)) not in referred)
    )
    # An action that is sent no body can be refused only for the state of its thing, whatever the status.
    is_bare_action = step.endpoint.effect == Effect.ACTS and step.get(("body",)) in (ABSENT, {})
    is_about_a_state = attempt.status == 409 or is_bare_action
    children = [it for it in children if is_about_a_state or _is_named(it.endpoint.noun, said)]
    attached = (known.attached(step, it) for it in children if step.may_write and it.endpoint is not step.endpoint)
    plain, again = tee(base.needing(name) for base, name in attached)
    yield from plain
    # An optional value from the spec's example may leave the child out, as a segment does a subscriber.
    yield from (bare for it in again if is_bare_action for bare in _on_a_bare_thing(it, known))


def _on_a_bare_thing(step: BoundStep, known: Knowledge) -> Iterator[BoundStep]:
    if (name := step.target) in known.made(step) and name:
        bare = target = known.graph[name]
        for slot in slots(target.request, known.model.schemas, with_path=False):
            bare = bare.put(slot.place, ABSENT) if _is_optional_value(slot) else bare
        if bare is not target:
            yield known.graph.swapped(step, name, known.graph.add(bare, f"bare_{name}"))


def _is_optional_value(slot: Slot) -> bool:
    return slot.is_top_level and slot.is_sent and slot.is_constant and not slot.required


def cart_first(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Put something into the caller's cart first, which a checkout reads without naming it."""
    step = attempt.step
    fills = (it for it in known.writes() if it.endpoint.changes_the_cart and it.endpoint is not step.endpoint)
    for fill in fills if step.operation.method == "POST" and not step.route.keys else ():
        if fill.parents:
            base, name = known.attached(step, fill)
            yield base.needing(name)


def linked_child_first(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Make first a thing that an optional key ties to one that the request names, as a project may have a client."""
    step, graph, model = attempt.step, known.graph, known.model
    named = [name for name in step.parents if name in known.made(step) and graph[name].producer]
    for child in [it for it in known.writes() if it.producer] if attempt.status == 409 and step.may_write else ():
        for slot in (it for it in slots(child.request, model.schemas) if it.is_top_level and not it.is_sent):
            want = model.wanted(slot)
            owner = next((it for it in named if want.is_id and want.noun in graph[it].endpoint.nouns), None)
            if owner and child.endpoint is not step.endpoint and (key := graph.best_key(owner, want)):
                plain = graph.add(child)
                linked = graph.add(graph[plain].put(slot.place, slot.holding(key)), f"{plain}_with_{owner}")
                yield step.needing(linked)
                for it in (it for it in known.writes() if it.producer and plain in it.parents):
                    yield step.needing(graph.add(graph.swapped(it, plain, linked)))


def agreeing(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Make a resource with the value that another has in a field of the same kind, such as a language or a currency."""
    step, graph, said = attempt.step, known.graph, {*words(str(attempt.error))}
    steps = {name: graph[name] for name in known.made(step)[::-1]}
    fields = [
        (name, slot, words(slot.name)[-1:])
        for name, each in ((None, step), *steps.items())
        for slot in slots(each.request, known.model.schemas, with_path=False)
        if slot.is_top_level and slot.is_sent and not placeholders.find(slot.value)
    ]
    pairs = [
        (one, other) for one, other in permutations(fields, 2) if one[0] and one[0] != other[0] and one[2] == other[2]
    ]
    for (name, slot, _), (_, other, _) in sorted(pairs, key=lambda it: -len(said & {*words(str(it[1][1].value))})):
        value = slot.holding(other.value) if isinstance(other.value, str) else slot.value
        if name and value != slot.value and known.model.schemas.is_valid(slot.schema, value, "request"):
            label = f"{name}_for_{snake(words(other.value))}"
            yield graph.swapped(step, name, graph.add(steps[name].put(slot.place, value), label))


def _is_named(noun: Words, said: set[str]) -> bool:
    """Also by a word of the same stem, as "not enrolled" names an enrolment."""
    return all(any(it[:_STEM] == word[:_STEM] for it in said) for word in noun)


def _is_an_action(name: str, known: Knowledge) -> bool:
    return name in known.graph and known.graph[name].may_write and not known.graph[name].producer


def _actions(step: BoundStep, known: Knowledge) -> list[BoundStep]:
    return [it for it in known.actions() if it.endpoint is not step.endpoint]


def _siblings(step: BoundStep, known: Knowledge) -> list[BoundStep]:
    shape = step.route.shape
    near_from = len(shape) if shape[-2:-1] == (KEY,) else len(shape) - 1
    least = max((key.index + 1 for key in step.route.keys if step.owner_at(key.place)), default=near_from)
    found = [it for shared, it in known.siblings(step) if shared >= max(least, near_from)]
    # One that has a cleanup and creates nothing has renamed or moved the thing.
    return [it for it in found if it.producer or it.cleanup is None][:_MAX_SIBLINGS]


def _with_body_of(name: str, step: BoundStep, known: Knowledge) -> BoundStep | None:
    """A DELETE with a body names what the POST before it sent."""
    sibling, body = known.graph[name], step.operation.body
    sent = sibling.get(("body",))
    if body is None or not isinstance(sent, dict) or not sent:
        return None
    step = replace(step, request=replace(step.request, media=step.request.media or body.media[0]))
    for slot in slots(step.request, known.model.schemas):
        if slot.place == ("body", slot.name) and (value := sent.get(slot.name, ABSENT)) is not ABSENT:
            if holds_unique(value) or "${this." in str(value):
                value = known.graph.placeholder(name, sibling.sent_output(slot.name, value))
            step = step.put(slot.place, value)
    return step.needing(name)


def _variants(
    resource: BoundStep, error: ServerError, known: Knowledge, *, named: bool
) -> Iterator[tuple[BoundStep, str]]:
    """The resource with one flag or choice changed, and a label for that."""
    switches = [slot for slot in slots(resource.request, known.model.schemas) if _is_switch(slot)]
    switches = [slot for slot in switches if bool(error.about(slot)) == named]
    for slot in sorted(switches, key=lambda slot: slot.type != "boolean")[:_MAX_SWITCHES]:
        variants = other_values(Problem(resource, slot, known))
        for variant in islice(variants, 1 if slot.type == "boolean" else _MAX_CHOICES):
            value = variant.get(slot.place)
            if isinstance(value, bool):
                yield variant, snake((*(() if value else ("not",)), *words(slot.name)))
            elif value is not ABSENT and "${" not in str(value):
                yield variant, snake(words(str(value)))


def _is_switch(slot: Slot) -> bool:
    """A flag that is set was set for a reason."""
    has_options = slot.is_choice or (slot.is_free_text and len(options_in(slot.description, slot)) > 1)
    return slot.place[0] == "body" and (slot.type == "boolean" or has_options) and slot.value is not True


def _is_affordable(change: str, name: str, step: BoundStep, known: Knowledge) -> bool:
    """A blind change means making the whole lineage anew, so the longer that is, the fewer are tried."""
    made, tried_for = known.made(step), known.tried_blindly[change]
    if len(made) == 1 or (len(tried_for) < _MAX_BLIND_TRIES and (len(made) == 2 or name == made[-1])):
        tried_for.add(step.operation.key)
    return step.operation.key in tried_for


def _path_words(step: BoundStep) -> set[str]:
    return {word for segment in literals(step.route.shape) for word in words(segment)}
