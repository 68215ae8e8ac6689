"""Writes that must come first, though a request takes no key from them."""

from pytest_lingtest.generate.binding.factory import ResourceFactory
from pytest_lingtest.generate.binding.sources import is_under_new
from pytest_lingtest.generate.binding.step import BoundStep
from pytest_lingtest.model import success_schema
from pytest_lingtest.request.slots import type_of


def after_its_opposite(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    """DELETE /issues/{id}/lock, and a GET of it, need the PUT that locks."""
    model, route = factory.model, step.route
    methods = model.index.at(route.shape)
    setter = methods.get("PUT") or methods.get("POST")
    if route.ends_in_key or not route.keys or setter is None or "DELETE" not in methods:
        return step
    is_list = type_of(model.schemas.flatten(success_schema(step.operation) or True)) == "array"
    is_collection = any(map(model.producers.is_stored, model.producers.adding_to(route.shape)))
    if step.operation.method not in ("GET", "DELETE") or is_list or is_collection:
        return step
    name = factory.resource(setter)
    return step.needing(name) if name and _shares_parents(step, factory.graph[name], factory) else step


def with_a_member(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    """Under a new parent a list is empty, and the schema of its items would never be checked."""
    producers = factory.model.producers
    producer = next(iter(producers.adding_to(step.route.shape)), None)
    if step.operation.method != "GET" or step.route.ends_in_key or not producer:
        return step
    is_empty = producers.is_stored(producer) and is_under_new(step, factory.graph)
    member = factory.step(producer.operation) if is_empty else None
    # A creation with an empty body is too likely to be refused.
    if member and member.get(("body",)) != {} and _shares_parents(step, member, factory):
        return step.needing(factory.graph.add(member))
    return step


def _shares_parents(step: BoundStep, other: BoundStep, factory: ResourceFactory) -> bool:
    return {*step.parents} <= {*factory.graph.lineage(other)}
