"""How a run will prove that what a step made is new, and so is the run's to change and to delete."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from more_itertools import last

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.steps import ProofKind
from pytest_lingtest.generate.binding.graph import ResourceGraph
from pytest_lingtest.generate.binding.step import BoundStep, Output, owner_of
from pytest_lingtest.generate.binding.unique import UNIQUE, holds_unique
from pytest_lingtest.model import Effect, declared_fields, success_schema, traits, words
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.render import render
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT


def is_new(step: BoundStep, graph: ResourceGraph) -> bool:
    """Whether the run can prove it, or a person has vouched for it: by `"proof": false`, or by a pin."""
    if step.endpoint.effect == Effect.READS:
        return False
    is_pinned = step.endpoint.effect == Effect.CREATES and step.endpoint.evidence.is_pin
    is_pinned = is_pinned or graph.model.pins.is_producer(step.operation)
    return step.proof is False or is_pinned or proof_kind(step, graph) is not None


def is_under_new(step: BoundStep, graph: ResourceGraph, depth: int | None = None) -> bool:
    """Whether one of the first `depth` path keys is a name that nothing has yet, or that of something new."""
    return any(_is_new_key(step.get(key.place), step, graph) for key in step.route.keys[:depth])


def is_a_free_period(step: BoundStep, slot: Slot, graph: ResourceGraph) -> bool:
    """Beneath a new parent no day or month is taken yet, as in PUT /habits/{id}/checkins/{day}."""
    is_its_key = step.route.ends_in_key and slot.place == step.route.keys[-1].place
    is_a_period = slot.schema.get("format") == "date" or traits.names_a_period(slot.name)
    return is_its_key and is_a_period and is_under_new(step, graph, -1)


def _is_new_key(value: Any, step: BoundStep, graph: ResourceGraph) -> bool:
    return holds_unique(value, step.let) or any(is_own(found.owner, graph) for found in placeholders.find(value))


def is_own(name: str | None, graph: ResourceGraph) -> bool:
    """Whether a resource's thing is the run's own: a fixture gives it, or it is new."""
    return is_new(resource, graph) if (resource := graph.get(name)) else name in graph.fixtures


def proof_kind(step: BoundStep, graph: ResourceGraph) -> ProofKind | None:
    if id(step) not in graph.proof_kinds:
        graph.proof_kinds[id(step)] = step, _proof_kind(step, graph)
    return graph.proof_kinds[id(step)][1]


def _proof_kind(step: BoundStep, graph: ResourceGraph) -> ProofKind | None:
    """The first that can hold; the earlier ones cost no request."""
    if _has_unique_key(step, graph):
        return "key"
    if step.operation.key in graph.named_elsewhere and (kind := _kind_without_a_parent(step, graph)):
        return kind
    cleanup_keys = step.cleanup.values.get("path", {}).values() if step.cleanup else ()
    if any(_is_new_key(value, step, graph) for value in cleanup_keys):
        return "parent"
    is_under = step.cleanup is None and is_under_new(step, graph)
    if not step.endpoint.creates:
        return "parent" if is_under else None
    kind = _kind_without_a_parent(step, graph)
    return "parent" if is_under and kind != "marker" else kind


def _kind_without_a_parent(step: BoundStep, graph: ResourceGraph) -> ProofKind | None:
    if step.endpoint.effect == Effect.CREATES and _marker_can_be_seen(step, graph):
        return "marker"
    if not step.endpoint.creates or (listing := listing_of(step, graph)) is None:
        return None
    # The list of a new parent is empty beforehand, so that to read it proves no more than the reply does.
    is_of_a_new_parent = _narrowed(listing, step, graph) is not listing or any(
        _is_new_key(it, step, graph) for it in listing.values.get("path", {}).values()
    )
    return "marker" if is_of_a_new_parent and _inherited_marker(step, graph) else "absence"


def written_proof(step: BoundStep, graph: ResourceGraph) -> str | Mapping[str, Any] | None:
    """The value of the key `proof`."""
    kind = proof_kind(step, graph) if step.endpoint.creates or step.cleanup else None
    if kind is None and step.cleanup and step.expects_refusal:
        return "key"  # which cannot hold: if the request is accepted, the thing is listed and not deleted
    if kind in (None, "key", "parent"):
        return kind
    listing = listing_of(step, graph)
    looks = {"read": step.reader, "list": _narrowed(listing, step, graph) if listing and kind == "absence" else listing}
    written: dict[str, Any] = {key: _shortest(request) for key, request in looks.items() if request}
    if not _marker_can_be_seen(step, graph) and (found := _inherited_marker(step, graph)):
        written["shows"] = {found[0]: graph.placeholder(*found[1:])}
    return {"by": kind, **written} if written else kind


def _marked_fields(step: BoundStep) -> set[tuple[str, ...]]:
    sent = ((place, value) for place, value in step.request.leaves() if place[0] in ("body", "query"))
    return {words(str(place[-1])) for place, value in sent if holds_unique(value, step.let)}


def _has_unique_key(step: BoundStep, graph: ResourceGraph) -> bool:
    if step.cleanup is None:
        return bool(step.route.ends_in_key and holds_unique(step.get(step.route.keys[-1].place), step.let))
    target = graph.model.index.target_of(step.cleanup.operation)
    key = step.cleanup.get(target.place) if target else last(step.cleanup.values.get("path", {}).values(), None)
    captured = (words(found.name) for found in placeholders.find(key) if found.owner == "this")
    # An upsert has no other proof without a list, so its key is taken to be the name that was sent.
    is_echo = step.endpoint.effect == Effect.UPSERTS and not _marked_fields(step).isdisjoint(captured)
    return holds_unique(key, step.let) or is_echo


def _marker_can_be_seen(step: BoundStep, graph: ResourceGraph) -> bool:
    marked = _marked_fields(step)
    if not marked or step.operation.key in graph.hiding_the_marker:
        return False
    return step.reader is not None or shows_the_marker(step, graph) or listing_of(step, graph) is not None


def _inherited_marker(step: BoundStep, graph: ResourceGraph) -> tuple[str, str, Output] | None:
    """For a thing without text: the field of its 201 with an output of a new parent, that parent, and the output."""
    if "201" not in step.operation.responses or step.operation.key in graph.hiding_the_marker:
        return None
    if step.endpoint.effect != Effect.CREATES:
        return None
    fields = declared_fields(success_schema(step.operation) or True, graph.model.schemas, step.endpoint.nouns)
    shown = {it.place[-1] for it in fields if it.place and int not in map(type, it.place)}
    return next((it for it in _from_parents(step, graph) if it[0] in shown and _has_own_proof(it[1], graph)), None)


def _from_parents(step: BoundStep, graph: ResourceGraph) -> Iterator[tuple[str, str, Output]]:
    """A copy has the marker of its original. Another thing has the keys that it was sent."""
    if step.producer and step.producer.copies and (original := graph.get(step.target)):
        marked = (place for place, it in original.request.leaves() if len(place) == 2 and UNIQUE in str(it))
        yield from ((str(place[-1]), str(step.target), Output("unique", let=UNIQUE)) for place in marked)
    parts = ("body", "path") if step.operation.key in graph.named_elsewhere else ("body",)  # or else `parent` will do
    for place, value in step.request.leaves():
        if place[0] in parts and len(place) == 2 and (parent := graph.get(name := owner_of(value))):
            key = placeholders.find(value)[0].name
            if value == f"${{{name}.{key}}}" and (
                traits.is_own_id(key, parent.endpoint.noun) or holds_unique(parent.let.get(key))
            ):
                yield str(place[-1]), str(name), Output(key, parent.capture.get(key), parent.let.get(key))


def _has_own_proof(name: str, graph: ResourceGraph) -> bool:
    """One that is proven by its parent may have a number that counts from 1 beneath each parent."""
    return graph[name].endpoint.creates and proof_kind(graph[name], graph) in ("key", "marker", "absence")


def shows_the_marker(step: BoundStep, graph: ResourceGraph) -> bool:
    """Whether the creation's own reply may, as far as the spec says."""
    schema = success_schema(step.operation)
    fields = [it for it in declared_fields(schema or True, graph.model.schemas, step.endpoint.nouns) if it.place]
    if not fields:
        return "202" not in step.operation.responses and "204" not in step.operation.responses
    return not _marked_fields(step).isdisjoint(words(str(field.place[-1])) for field in fields)


def listing_of(step: BoundStep, graph: ResourceGraph) -> RequestData | None:
    """A read of all the things of the step's collection, with as many on a page as it allows."""
    for operation in _listings(step, graph):
        with suppress(Unfillable):
            request = graph.model.filler.fill(operation, lean=True)
            keys = graph.model.index.route(operation).keys
            for theirs, ours in zip(keys, step.route.keys[: len(keys)], strict=True):
                request = request.put(theirs.place, step.get(ours.place))
            inputs = list(slots(request, graph.model.schemas, with_path=False))
            if any(slot.required and slot.is_sent for slot in inputs):
                continue  # a made-up filter would hide what is there
            for slot in inputs:
                most = slot.schema.get("maximum") if traits.is_page_size(slot.name) else None
                request = request.put(slot.place, int(most) if most else ABSENT) if slot.is_top_level else request
            return request
    return None


def _narrowed(listing: RequestData, step: BoundStep, graph: ResourceGraph) -> RequestData:
    """To the things of a new parent, since a new thing may come after the first page of them all.

    An upsert could move an old thing under that parent, so it must be looked for everywhere.
    """
    if step.endpoint.effect != Effect.CREATES:
        return listing
    for slot in (it for it in slots(listing, graph.model.schemas, with_path=False) if it.place[0] == "query"):
        want = graph.model.wanted(slot)
        key = graph.ancestor_key(step, want) if want.is_id and slot.is_top_level else None
        if key and _is_new_key(key, step, graph):
            return listing.put(slot.place, slot.holding(key))
    return listing


def _listings(step: BoundStep, graph: ResourceGraph) -> Iterator[Operation]:
    model, producer = graph.model, step.producer
    found = model.index.listings_of(producer.collection, producer.schema) if producer else []
    deleted = model.index.route(step.cleanup.operation) if step.cleanup and producer else None
    if deleted and deleted.ends_in_key and len(deleted.keys) == 1:  # GET /slots, beside DELETE /slots/{id}
        found += filter(None, [model.index.at(deleted.shape[:-1]).get("GET")])
    return (operation for operation in found if model.endpoint(operation).effect == Effect.READS)


def _shortest(request: RequestData) -> str | dict[str, Any]:
    """A plain GET is written as its path."""
    step = {key: value for key, value in render(request).items() if key != "operation"}
    return step["path"] if step.keys() == {"method", "path"} and step["method"] == "GET" else step
