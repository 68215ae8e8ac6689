"""How to undo a step: delete what it made, or what it renamed under the new key."""

from dataclasses import replace

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding.graph import ResourceGraph
from pytest_lingtest.generate.binding.proofs import is_new, proof_kind, shows_the_marker, written_proof
from pytest_lingtest.generate.binding.step import BoundStep, Output, owner_of
from pytest_lingtest.generate.binding.unique import is_marked
from pytest_lingtest.model import (
    ApiModel,
    Effect,
    PathKey,
    Producer,
    Route,
    Score,
    Verb,
    WantedKey,
    Words,
    is_reference,
    traits,
    words,
)
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.slots import slots
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT

_ON_ONE_THING = (Effect.ACTS, Effect.UPDATES, Effect.DELETES)


def with_cleanup(step: BoundStep, graph: ResourceGraph) -> BoundStep:
    """The step with its cleanup, if the spec offers one, and with its proof."""
    if step.cleanup or step.reader or step.proof is not None:
        step = replace(step, cleanup=None, release=None, reader=None, proof=None)
    if not step.may_write:
        return step
    # An association ends when one of the two things is deleted.
    is_association = step.producer and step.producer.takes_its_key and step.target
    if step.producer is None or (is_association and has_parent_with_cleanup(step, graph)):
        return with_proof(_after_a_rename(step, graph), graph)
    deletes = graph.model.producers.deletes(step.producer)
    if found := next(filter(None, (_about_its_thing(delete, step, step.producer, graph) for delete in deletes)), None):
        step = replace(found[0], cleanup=found[1], release=_release(found[1].operation, graph))
    return with_proof(step, graph)


def _release(delete: Operation, graph: ResourceGraph) -> RequestData | None:
    """The action that ends what a thing is in the middle of, as an order may be deleted only once it is cancelled."""
    model = graph.model
    for action in model.index.endings_of(model.index.route(delete).shape):
        request = _lean(action, graph) if model.endpoint(action).effect in _ON_ONE_THING else None
        inputs = slots(request, model.schemas, with_path=False) if request else ()
        if request and not any(
            it.is_sent and (is_reference(it, model.index) or traits.reaches_others(it)) for it in inputs
        ):
            return request
    return None


def with_preconditions(step: BoundStep, graph: ResourceGraph) -> BoundStep:
    """With a cleanup that says which version of the thing it means, where it can and the creation's reply has that."""
    for slot in slots(step.cleanup, graph.model.schemas, with_path=False) if step.cleanup else ():
        found = graph.outputs.find(step, WantedKey(slot.name)) if traits.is_precondition(slot.name) else ()
        if found and found[0].score >= Score.SAME_NAME and found[0].output.capture and step.cleanup:
            named, name = step.with_output(found[0].output)
            step = replace(named, cleanup=step.cleanup.put(slot.place, f"${{this.{name}}}"))
    return step


def with_proof(step: BoundStep, graph: ResourceGraph) -> BoundStep:
    """The proof for the request and the cleanup as they now are."""
    step = replace(step, reader=None, proof=None) if step.proof is not None else step
    if step.producer and proof_kind(step, graph) not in ("key", "parent"):
        step = _with_reader(step, step.producer, graph)
    if proof := written_proof(step, graph):
        return replace(step, proof=proof)
    is_vouched_for = step.endpoint.effect == Effect.CREATES and step.endpoint.evidence.is_pin and not step.cleanup
    return replace(step, proof=False) if is_vouched_for else step  # so that a run lists what it leaves


def _with_reader(step: BoundStep, producer: Producer, graph: ResourceGraph) -> BoundStep:
    model = graph.model
    if step.endpoint.member:
        by_key = model.index.in_family(producer.collection, Verb.READ)
        found = next(filter(None, (_about_its_thing(read, step, producer, graph) for read in by_key)), None)
        return replace(found[0], reader=found[1]) if found else step
    if step.cleanup:
        route = model.index.route(step.cleanup.operation)
        read = model.index.at(route.shape).get("GET")
        if read is None or (request := _lean(read, graph)) is None or not _takes_only_its_path(request):
            return step
        for theirs, ours in zip(model.index.route(read).keys, route.keys, strict=True):
            request = request.put(theirs.place, step.cleanup.get(ours.place))
        return replace(step, reader=request)
    reads = () if shows_the_marker(step, graph) else model.index.on_items_of(producer.collection)
    options = (_about_its_thing(read, step, producer, graph) for read in reads if read.method == "GET")
    found = next((it for it in options if it and _takes_only_its_path(it[1])), None)
    return replace(found[0], reader=found[1]) if found else step


def _takes_only_its_path(request: RequestData) -> bool:
    return all(place[0] == "path" for place, _ in request.leaves())


def _lean(operation: Operation, graph: ResourceGraph) -> RequestData | None:
    try:
        return graph.with_known_wait(graph.model.filler.fill(operation, lean=True))
    except Unfillable:
        return None


def has_parent_with_cleanup(step: BoundStep, graph: ResourceGraph) -> bool:
    parents = filter(None, (graph.get(step.owner_at(key.place)) for key in step.route.keys))
    return any(parent.cleanup or has_parent_with_cleanup(parent, graph) for parent in parents)


def _about_its_thing(
    operation: Operation, step: BoundStep, producer: Producer, graph: ResourceGraph
) -> tuple[BoundStep, RequestData] | None:
    """A request to what the step makes, and the step with the outputs which that reads."""
    request = _lean(operation, graph)
    if request is None or (request.get(("body",)) and request.media and has_parent_with_cleanup(step, graph)):
        return None
    if target := graph.model.index.target_of(operation):
        found = graph.outputs.find(step, graph.model.wanted(target))
        if not found or found[0].score < Score.SURE:
            return None
        for slot in slots(request, graph.model.schemas):
            if slot.is_sent and slot.place != target.place and (value := step.get(slot.place)) is not ABSENT:
                request = request.put(slot.place, value)  # such as the user whose access key it is
            elif slot.is_sent and slot.place != target.place and traits.may_select_or_widen(slot):
                return None
        step, name = step.with_output(found[0].output)
        return step, request.put(target.place, f"${{this.{name}}}")
    route = graph.model.index.route(operation)
    shared = _shared_keys(route, producer)
    open_keys = [key for key in route.keys if key.index not in shared]
    if any(key not in route.groups[-1] for key in open_keys) or not (open_keys or producer.takes_its_key):
        return None
    values = graph.keys_of(step, open_keys, guess=True)
    if len(values) < len(open_keys) or (open_keys and not isinstance(values[open_keys[-1]], Output)):
        return None
    if any(isinstance(it, Output) and "[" in (it.capture or "") for it in values.values()) and not is_marked(step):
        return None  # a list may be empty, or begin with what was there before
    for key in route.keys:
        value = step.get(shared[key.index].place) if key.index in shared else values[key]
        if isinstance(value, Output):
            step, name = step.with_output(value)
            value = f"${{this.{name}}}"
        request = request.put(key.place, value)
    return step, request


def _shared_keys(delete: Route, producer: Producer) -> dict[int, PathKey]:
    """The producer's path keys that the DELETE repeats, by position."""
    own = producer.route
    shared = {key.index: key for key in own.keys if own.shape[: key.index] == delete.shape[: key.index]}
    if (producer.takes_its_key and own.shape == delete.shape) or own.shape[: len(delete.shape)] != delete.shape:
        return shared
    # POST /repos/{name}/forks is undone by DELETE /repos/{name}, with the new name and not the parent's.
    return {index: key for index, key in shared.items() if index < delete.groups[-1][0].index}


def _after_a_rename(step: BoundStep, graph: ResourceGraph) -> BoundStep:
    """A rename or a transfer defeats the resource's cleanup, so the case deletes the thing by its new key."""
    name, target, body = step.target, graph.get(step.target), step.get(("body",))
    if not (name and target and target.cleanup and isinstance(body, dict)) or step.operation.method == "DELETE":
        return step
    if not is_new(target, graph):
        return step
    old = new = _cleanup_from_outside(name, target.cleanup, graph)
    for field, value in body.items():
        changed = traits.renames(field)
        if changed is None and step.operation.method in ("PUT", "PATCH"):
            changed = words(field)
        if changed and isinstance(value, str) and any(placeholders.find(value)) and owner_of(value) != name:
            key = _key_from(changed, target.cleanup, graph.model)
            new = new.put(key.place, value) if key else new
    return step if new == old else replace(step, cleanup=new)


def _key_from(field: Words, cleanup: RequestData, model: ApiModel) -> PathKey | None:
    """The path key of a cleanup that holds a field of the thing."""
    group = next(reversed(model.index.route(cleanup.operation).groups), [])
    for key in group:
        names = [key.name, *(it.name for it in placeholders.find(cleanup.get(key.place)) if it.owner == "this")]
        is_its_name = field == ("name",) and key is group[-1] and not any(WantedKey(name).is_id for name in names)
        if model.wanted(key).type != "integer" and (is_its_name or field in map(words, names)):
            return key
    return None


def _cleanup_from_outside(name: str, cleanup: RequestData, graph: ResourceGraph) -> RequestData:
    """A resource's cleanup as another step must write it."""
    values = placeholders.rename(dict(cleanup.values), "this", name)
    for parameter, value in values.get("path", {}).items():
        if any(found.owner is None for found in placeholders.find(value)):
            values["path"][parameter] = graph.placeholder(name, Output(parameter, let=value))
    return replace(cleanup, values=values)
