"""Binds the keys in a path, all from one lineage. The first rule of a table that can bind a key does."""

from collections.abc import Callable, Iterator, Sequence

from pytest_lingtest.generate.binding.factory import ResourceFactory
from pytest_lingtest.generate.binding.graph import KeyValues, ResourceGraph
from pytest_lingtest.generate.binding.proofs import is_a_free_period
from pytest_lingtest.generate.binding.step import BoundStep, Output, owner_of
from pytest_lingtest.generate.binding.unique import made_unique
from pytest_lingtest.model import KEY, ApiModel, PathKey, Producer, Route, first_match, nouns_of_parameter
from pytest_lingtest.request.slots import slot_at

Group = Sequence[PathKey]

_A_PAST_DAY = "2020-01-31"  # the next days are in another month


def openapi_link(step: BoundStep, group: Group, factory: ResourceFactory) -> BoundStep | None:
    """A link in the spec says which response holds the key."""
    linked = step
    for key in group:
        if value := factory.linked_key(step, factory.model.links.to_item(step.route.through(key))):
            linked = _under_same_parents(linked.put(key.place, value), str(owner_of(value)), key, factory.graph)
    return None if linked is step else linked


def producer_of_the_key(step: BoundStep, group: Group, factory: ResourceFactory) -> BoundStep | None:
    """The model names the producers that may make it, and the first that can be sent does."""
    own, graph = _own_producer(step, group), factory.graph
    for producer, rule in factory.model.producers_of(step.endpoint, group, graph.collections_at_hand(step)):
        resource = None if own and not _is_another_entity(producer, own) else factory.step(producer.operation)
        if resource and (bound := bound_to(step, group, resource, graph, guess=rule.guesses_field)):
            return bound.because(rule.evidence, *(key.place for key in group))
    return None


def picked_by_the_client(step: BoundStep, group: Group, factory: ResourceFactory) -> BoundStep | None:
    """A creation that takes its key in the path is given a unique one."""
    if not (own := _own_producer(step, group)) or (own.is_association and len(step.route.keys) == 1):
        return None
    slot = slot_at(step.request, group[-1].place, factory.model.schemas)
    if is_a_free_period(step, slot, factory.graph):
        period = _A_PAST_DAY if slot.schema.get("format") == "date" else slot.value
        named, name = step.with_output(Output(slot.name, let=period))
        return named.put(slot.place, f"${{this.{name}}}")
    return made_unique(step, slot, factory.model.schemas)


def task_of_a_creation(step: BoundStep, group: Group, factory: ResourceFactory) -> BoundStep | None:
    """A read of /tasks/{id} takes the task of a queued creation."""
    model, key = factory.model, group[-1]
    if step.may_write or len(step.route.keys) > 1 or not (path := model.queues.path_of(step.route.through(key))):
        return None
    for producer in model.producers.by_operation.values():
        wait = model.queues.wait_for(producer.operation)
        if wait and wait.get("path") == path and (name := factory.resource(producer.operation)):
            return step.put(key.place, factory.graph.placeholder(name, Output("task", wait["task"])))
    return None


def listing_of_its_schema(step: BoundStep, group: Group, factory: ResourceFactory) -> BoundStep | None:
    """For a read of /repos/{owner}/{name}, where there is no GET /repos, any list of repositories will do."""
    route, index = step.route, factory.model.index
    if step.may_write or group[0] != route.keys[0] or "GET" in index.at(route.collection_of(group[0])):
        return None
    listings = filter(None, map(factory.step, index.listings(index.schema_at(route.through(group[-1])))))
    return next(filter(None, (bound_to(step, group, it, factory.graph, guess=False) for it in listings)), None)


GROUP_RULES: tuple[Callable[[BoundStep, Group, ResourceFactory], BoundStep | None], ...] = (
    openapi_link,
    producer_of_the_key,
    picked_by_the_client,
    task_of_a_creation,
    listing_of_its_schema,
)


def part_of_a_composite_key(step: BoundStep, key: PathKey, factory: ResourceFactory) -> BoundStep | None:
    """In /packages/{owner}/{name}, the {owner} is a user, though nothing makes a package."""
    is_part = KEY in step.route.shape[key.index - 1 : key.index + 2 : 2]
    nouns = nouns_of_parameter(key.parameter) if is_part else ()
    value = next(filter(None, (factory.new_key(step, noun, factory.model.wanted(key)) for noun in nouns)), None)
    return step.put(key.place, value) if value else None


def listing_of_its_collection(step: BoundStep, key: PathKey, factory: ResourceFactory) -> BoundStep | None:
    """A read of /nodes/{id}, or a creation beneath it, may take the first that GET /nodes lists."""
    graph, listing = factory.graph, factory.model.index.at(step.route.collection_of(key)).get("GET")
    is_parent = step.producer is not None and key in step.producer.parent_keys and not key.parameter.examples
    may_list = (not step.may_write or is_parent) and step.route.shape[key.index - 1] != KEY
    name = factory.resource(listing) if listing and may_list else None
    if name is None:
        return None
    want = factory.model.wanted(key).named(key.name).without_noun()
    item = next((it.output for it in graph.outputs.find(graph[name], want) if "[" in str(it.output.capture)), None)
    return _under_same_parents(step.put(key.place, graph.placeholder(name, item)), name, key, graph) if item else None


def unused_text(step: BoundStep, key: PathKey, factory: ResourceFactory) -> BoundStep | None:
    """The text in POST /translate/{text} is made unique, so that it names nothing even if it is a key after all."""
    if step.operation.method != "POST" or step.producer or key != step.route.keys[-1]:
        return None
    slot = slot_at(step.request, key.place, factory.model.schemas)
    is_free = not (slot.has_example or factory.model.wanted(key).is_id or factory.model.key_role(step.endpoint, slot))
    return made_unique(step, slot, factory.model.schemas) if is_free else None


KEY_RULES: tuple[Callable[[BoundStep, PathKey, ResourceFactory], BoundStep | None], ...] = (
    part_of_a_composite_key,
    listing_of_its_collection,
    unused_text,
)
"""For a key that its group's rule left open."""


def with_path_keys(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    for group in _groups(step.route, factory.model):
        if found := first_match(GROUP_RULES, step, group, factory):
            step = found[0]
            step = step.because(found[1], *(it.place for it in group if it.place not in step.evidence))
        for key in group:
            if step.request.is_constant(key.place) and (found := first_match(KEY_RULES, step, key, factory)):
                step = found[0].because(found[1], key.place)
    return step


def bound_to(
    step: BoundStep, group: Group, resource: BoundStep, graph: ResourceGraph, *, guess: bool
) -> BoundStep | None:
    """The step with a group of keys naming what `resource` makes, if that has such keys."""
    values = _values_for(step.route, group, resource, graph, guess=guess)
    if not values:
        return None
    name = graph.add(resource)
    for key, value in values.items():
        step = step.put(key.place, graph.placeholder(name, value) if isinstance(value, Output) else value)
    return _under_same_parents(step, name, group[0], graph).needing(name)


def _groups(route: Route, model: ApiModel) -> Iterator[Group]:
    """A group is split where its first keys already name something that can be made, as in /{bucket}/{object}."""
    for group in route.groups:
        start = 0
        for end, key in enumerate(group, 1):
            if key is group[-1] or {"PUT", "DELETE"} & model.index.at(route.through(key)).keys():
                yield group[start:end]
                start = end


def _own_producer(step: BoundStep, group: Group) -> Producer | None:
    """The step's own producer, if it creates under these very keys."""
    return step.producer if step.producer and step.producer.takes_its_key and group[-1] == step.route.keys[-1] else None


def _is_another_entity(producer: Producer, own: Producer) -> bool:
    """PUT /teams/{id}/members/{username} takes a user; PUT /buckets/{id} makes its own bucket."""
    is_namesake = producer.noun == own.noun or (own.schema is not None and producer.schema == own.schema)
    return producer.collection != own.collection and not (is_namesake and "201" in own.operation.responses)


def _values_for(route: Route, group: Group, resource: BoundStep, graph: ResourceGraph, *, guess: bool) -> KeyValues:
    takes_its_key = resource.producer is not None and resource.producer.takes_its_key
    if takes_its_key and resource.route.shape == route.through(group[-1]):
        sent = {key.index: resource.get(key.place) for key in resource.route.keys}
        return {key: _as_sent(resource, key, sent[key.index]) for key in group}
    values = graph.keys_of(resource, group, guess=False)
    if len(values) < len(group):
        values = _under_usual_names(route, group, resource, graph) | values
    if not values and takes_its_key:
        last = resource.route.keys[-1]
        return {group[-1]: _as_sent(resource, last, resource.get(last.place))}
    if not values and guess:
        values = graph.keys_of(resource, group, guess=True)
    return values if any(isinstance(value, Output) for value in values.values()) else {}


def _as_sent(resource: BoundStep, key: PathKey, value: str) -> Output | str:
    """A key that the resource took from another resource is taken from there again."""
    return value if owner_of(value) else resource.sent_output(key.name, value)


def _under_usual_names(route: Route, group: Group, resource: BoundStep, graph: ResourceGraph) -> KeyValues:
    """One route may say {source_repo} where the entity's own route says {repo}."""
    index, ours = graph.model.index, {key.index: key for key in group}
    usual = next(iter(index.at(route.through(group[-1])).values()), None)
    keys = [key for key in index.route(usual).keys if key.index in ours] if usual else []
    return {ours[key.index]: value for key, value in graph.keys_of(resource, keys, guess=False).items()}


def _under_same_parents(step: BoundStep, name: str, first: PathKey, graph: ResourceGraph) -> BoundStep:
    """Earlier keys must name the very parents that the resource was made under."""
    if first is step.route.keys[0]:
        return step
    resource = graph[name]
    theirs = {key.index: key for key in resource.route.keys}
    for key in step.route.keys:
        if key.index < first.index and step.route.through(key) == resource.route.through(key):
            value = resource.get(theirs[key.index].place)
            if owner_of(value) is None and "${" in str(value):
                value = graph.placeholder(name, resource.sent_output(key.name, value))
            if owner_of(value) != step.owner_at(key.place) or owner_of(value) is None:
                step = step.put(key.place, value)
    return step
