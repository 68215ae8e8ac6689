"""Which requests calibration may send. A 2xx proves nothing if the key was that of some other thing."""

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.infer.binder import Binder
from pytest_lingtest.generate.infer.fields import OWN
from pytest_lingtest.generate.infer.makers import candidates
from pytest_lingtest.generate.infer.routes import last_run
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.generate.infer.slots import slot_at, slots
from pytest_lingtest.generate.infer.verbs import is_search
from pytest_lingtest.generate.infer.words import endings, is_id, split_key


def refusal(sketch: Sketch, binder: Binder) -> str | None:
    """Why a request, or one that makes a resource for it, must not be sent."""
    makers = [binder.registry[name] for name in binder.registry.ancestors(sketch)]
    for each in (sketch, *makers):
        if reason := binder.reason_to_skip(each) or _wild_aim(each, binder) or _guessed_target(each, binder):
            return reason
    return None


def _guessed_target(sketch: Sketch, binder: Binder) -> str | None:
    """POST /refund acts on the `order_id` in its body. A creation only refers to one, and a search only reads."""
    operation, shape = sketch.operation, binder.catalog.route(sketch.operation).shape
    if not sketch.writes or is_search(operation, shape):
        return None
    if binder.catalog.producer(operation) or binder.guard.is_beneath_new(sketch):
        return None
    for slot in slots(sketch.draft, binder.spec.schemas):
        is_constant = slot.is_sent and slot.place[0] in ("body", "query") and not any(placeholders.find(slot.value))
        is_stored = is_id(slot.name) and any(map(binder.catalog.has_route_for, endings(split_key(slot.name)[0])))
        if is_constant and is_stored and not binder.is_pinned(operation, slot):
            return f"{slot.name} is a guess; {binder.pins.advice(operation, slot)}"
    return None


def _wild_aim(sketch: Sketch, binder: Binder) -> str | None:
    route = binder.catalog.route(sketch.operation)
    if not sketch.writes or not route.keys:
        return None
    key = route.keys[-1]
    slot = slot_at(sketch.draft, key.place, binder.spec.schemas)
    if binder.is_pinned(sketch.operation, slot):
        return None
    if key in binder.guard.guessed(sketch):
        if binder.catalog.producer(sketch.operation) and slot.has_example:
            return None  # it only adds to what the spec's own example names
        return f"{{{key.name}}} is a guess; {binder.pins.advice(sketch.operation, slot)}"
    for found in placeholders.find(slot.value):
        if found.owner in binder.registry and not _is_its_own_key(sketch, str(found.owner), found.name, binder):
            return f"{{{key.name}}} would be the key of another kind of thing"
    return None


def _is_its_own_key(sketch: Sketch, name: str, field: str, binder: Binder) -> bool:
    """Beneath a parent of our own, a name can reach only what is ours. A number, or a top-level key, can reach more."""
    route, maker = binder.catalog.route(sketch.operation), binder.registry[name]
    run = last_run(route)
    key = run[-1]
    if not maker.writes:
        return False
    if field in maker.let or any(it.operation is maker.operation for it in binder.links.to_key(sketch.operation, key)):
        return True
    is_number = binder.keys.want(key).type == "integer"
    is_beneath_ours = any(binder.guard.owns(sketch, parent) for parent in route.keys if parent not in run)
    if (is_beneath_ours and not is_number) or _was_just_issued(sketch, maker, field, binder):
        return True
    found = candidates(binder.catalog, route, run, set(), for_write=True)
    if not any(candidate.producer.operation is maker.operation for candidate in found):
        return False
    own = [source.capture for score, source in binder.keys.sources(maker, binder.keys.want(key)) if score >= OWN]
    source = maker.capture.get(field)
    # Of two numbers, the second best may well be the first of something else.
    return source in own[:1] or (source in own and (is_beneath_ours or _is_text(maker, str(source), binder)))


def _was_just_issued(sketch: Sketch, maker: Sketch, field: str, binder: Binder) -> bool:
    """POST /locks/acquire answers with the `lease_id` that POST /locks/leases/{lease_id}/renew takes."""
    route = binder.catalog.route(sketch.operation)
    key, action = route.keys[-1], binder.catalog.route(maker.operation).shape
    is_beside = len(action) > 1 and action[:-1] == route.collection_of(key)[:-1]
    is_action = sketch.operation.method == "POST" and binder.catalog.producer(maker.operation) is None
    return is_beside and is_action and maker.capture.get(field) == f"$.{key.name}"


def _is_text(maker: Sketch, capture: str, binder: Binder) -> bool:
    """Whether a field is a top-level text, such as a name or a UUID."""
    seen = binder.keys.seen.get(maker.operation.key)
    for holder in (seen, seen.get("data") if isinstance(seen, dict) else None):
        value = holder.get(capture.removeprefix("$.").removeprefix("data.")) if isinstance(holder, dict) else None
        if isinstance(value, str) and not value.isdigit():
            return True
    return False
