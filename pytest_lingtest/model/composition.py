"""Sorts a request's inputs into what the safety judge asks about."""

from collections.abc import Callable, Sequence

from pytest_lingtest.model import references, replies, traits, vocabulary
from pytest_lingtest.model.api import ApiModel
from pytest_lingtest.model.effects import Effect
from pytest_lingtest.model.endpoint import Endpoint
from pytest_lingtest.model.names import Words
from pytest_lingtest.model.routes import KEY, Shape, noun_of
from pytest_lingtest.model.safety import ComposedRequest, SentKey, Source, Use
from pytest_lingtest.request.slots import Slot


def compose(
    model: ApiModel,
    endpoint: Endpoint,
    inputs: Sequence[Slot],
    source_of: Callable[[Slot], Source],
    is_bound: Callable[[Slot], bool] = lambda _: False,
) -> ComposedRequest:
    """`is_bound` tells of a value that is taken from another thing, and so is a key whatever its name."""
    by_place, route = {slot.place: slot for slot in inputs}, endpoint.route
    path = [SentKey(slot, source_of(slot)) for key in route.keys if (slot := by_place.get(key.place))]
    if endpoint.creates or endpoint.effect == Effect.READS:
        path = _with_uses(path, model, endpoint)
    is_confined = any(key.source.is_ours for key in path)
    sent = [slot for slot in inputs if slot.is_sent and slot.place[0] in ("body", "query")]
    sent = [slot for slot in sent if not isinstance(slot.value, dict) or slot.type not in ("object", None)]
    uses = ((slot, _use(model, endpoint, slot, is_bound(slot), is_confined)) for slot in sent if _may_match(slot))
    keys = [SentKey(slot, source_of(slot), use) for slot, use in uses if use]
    return ComposedRequest(endpoint, path, keys, content=[it for it in sent if all(it is not key.slot for key in keys)])


def _with_uses(path: list[SentKey], model: ApiModel, endpoint: Endpoint) -> list[SentKey]:
    """A read only mentions what is above its target. So may a creation its parent, and then all above that."""
    route, producer = endpoint.route, endpoint.producer
    above = route.keys if endpoint.creates and not (producer and producer.takes_its_key) else route.keys[:-1]
    if endpoint.creates and above:
        parent = route.collection_of(next(group[0] for group in route.groups if above[-1] in group))
        is_listed = any(key.source == Source.LISTED for key in path if key.slot.place == above[-1].place)
        if not _leaves_its_parent(model, endpoint, parent, is_listed=is_listed):
            return path
    places = {key.place for key in above}
    return [key._replace(use=Use.MENTIONS) if key.slot.place in places else key for key in path]


def _leaves_its_parent(model: ApiModel, endpoint: Endpoint, parent: Shape, *, is_listed: bool) -> bool:
    """A namespace is as it was once a queue in it has been deleted again. A member or a policy may have had effects."""
    producer, noun = endpoint.producer, noun_of(parent)
    if traits.governs(endpoint.noun) or vocabulary.ACCOUNT.intersection(noun[-1:]):
        return False
    is_undone = producer and not producer.is_association and any(model.producers.deletes(producer))
    if is_undone and vocabulary.CONTAINERS.intersection(noun[-1:]):
        return True
    if is_listed:  # nobody chose it, so a product gets no variant, and nothing that is in it may be replaced
        return endpoint.effect == Effect.CREATES and _is_left_as_it_was(model, endpoint, [], [parent])
    return _is_left_as_it_was(model, endpoint, [noun], [parent])


def _may_match(slot: Slot) -> bool:
    """Null and empty values name nothing, and nor does a word where a number belongs."""
    is_word_for_number = (
        slot.type == "integer" and isinstance(slot.value, str) and slot.value.replace("-", "").isalpha()
    )
    return slot.value not in (None, "", []) and not isinstance(slot.value, bool | dict) and not is_word_for_number


def _use(model: ApiModel, endpoint: Endpoint, slot: Slot, is_bound: bool, is_confined: bool) -> Use | None:
    index, producer = model.index, endpoint.producer if endpoint.creates else None
    if slot.place == endpoint.target and endpoint.effect != Effect.READS:
        return Use.SELECTS
    if producer and not is_bound and references.is_own_key(slot, producer, index):
        return None if is_confined else Use.OWN_KEY
    if endpoint.effect != Effect.READS and len(endpoint.route.keys) == 1 and traits.names_a_destination(slot):
        return Use.MAY_CHANGE
    if is_bound or _is_foreign_key(model, endpoint, slot):
        collections, nouns = references.collections_meant(slot, index), references.nouns_meant(slot)
        if is_confined and _stays_inside(endpoint, nouns, collections):
            return Use.MENTIONS
        return Use.MENTIONS if _is_left_as_it_was(model, endpoint, nouns, collections) else Use.MAY_CHANGE
    return Use.NATURAL_KEY if not is_confined and may_find_by(endpoint, slot) else None


def may_find_by(endpoint: Endpoint, slot: Slot) -> bool:
    """Whether a creation may find an old thing by a field. One that never answers 201 may be a "save"."""
    if endpoint.effect == Effect.UPSERTS:
        return references.may_be_natural_key(slot)
    is_unsure = endpoint.creates and "201" not in endpoint.operation.responses and not endpoint.evidence.is_pin
    return is_unsure and references.is_an_example_identifier(slot)


def _is_foreign_key(model: ApiModel, endpoint: Endpoint, slot: Slot) -> bool:
    """In a creation of a user, `username` is the new thing's name. In a read, a name is only a filter."""
    if not references.is_reference(slot, model.index):
        return False
    want = model.wanted(slot)
    is_own_name = endpoint.creates and not endpoint.nouns.isdisjoint([want.noun, *want.nouns[-1:]])
    is_own_name = is_own_name or (endpoint.creates and endpoint.route.signs_up and traits.is_login_name(slot))
    return want.is_id or not (is_own_name or endpoint.effect == Effect.READS)


def _stays_inside(endpoint: Endpoint, nouns: Sequence[Words], collections: Sequence[Shape]) -> bool:
    """Under a thing of our own, a key is of something in it, unless such things also stand at the top of the API."""
    is_person = vocabulary.USER in nouns
    return endpoint.effect == Effect.UPDATES or is_person or all(KEY in collection for collection in collections)


def _is_left_as_it_was(
    model: ApiModel, endpoint: Endpoint, nouns: Sequence[Words], collections: Sequence[Shape]
) -> bool:
    """A creation leaves alone a product or a category. So does one that can be undone, if the thing has no state."""
    if endpoint.effect == Effect.READS:
        return True
    if not endpoint.creates and not endpoint.route.keys:
        return False
    if any(noun[-1] in vocabulary.CATALOGUE for noun in nouns if noun):
        return True
    if not endpoint.producer or not any(model.producers.deletes(endpoint.producer)):
        return False
    on_items = [operation for collection in collections for operation in model.index.on_items_of(collection)]
    return all(operation.method == "GET" and not replies.has_state(operation, model.index) for operation in on_items)
