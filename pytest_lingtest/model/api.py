"""The API model: built once from a spec and the pins, and never changed."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, cached_property

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.model.effects import Clues, Effect, infer_effect
from pytest_lingtest.model.endpoint import Endpoint
from pytest_lingtest.model.entities import Entity, find_entities
from pytest_lingtest.model.index import RouteIndex
from pytest_lingtest.model.key_producers import KeyRule, KeyUse, candidates
from pytest_lingtest.model.keys import WantedKey, is_unused, nouns_of_parameter
from pytest_lingtest.model.links import Links
from pytest_lingtest.model.pins import Pins, pin_evidence
from pytest_lingtest.model.producers import PRODUCER_RULES, Producer, Producers
from pytest_lingtest.model.queues import Queues
from pytest_lingtest.model.roles import KEY_ROLE_RULES, ROLE_RULES, Input, Role, RoleKind
from pytest_lingtest.model.routes import PathKey, Shape
from pytest_lingtest.model.rules import Evidence, first_match
from pytest_lingtest.model.safety import Source
from pytest_lingtest.request.data import leaves
from pytest_lingtest.request.fill import Filler
from pytest_lingtest.request.memo import by_identity
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation


class ApiModel:
    """Raises InputError for a pin that fits nothing. Endpoints and entities are worked out on first use."""

    def __init__(self, spec: Spec, settings: Settings) -> None:
        self.spec, self.schemas = spec, spec.schemas
        self.pins = Pins(settings, spec)
        self.index = RouteIndex(spec)
        self.links = Links(spec, self.index)
        self.producers = Producers([*filter(None, map(self._producer, self.index.operations))], self.index)
        self.queues = Queues(self.index)
        self.filler = Filler(spec, self.queues.wait_for)
        self._endpoints: dict[str, Endpoint] = {}
        self._wanted = by_identity(WantedKey.of_parameter)
        self._nouns = by_identity(nouns_of_parameter)
        self._candidates = cache(candidates)

    def endpoint(self, operation: Operation) -> Endpoint:
        if (key := operation.key) not in self._endpoints:
            route, producer = self.index.route(operation), self.producers.by_operation.get(key)
            effect, evidence = self._effect(Clues(operation, route, producer, self.index, self.producers, self.links))
            self._endpoints[key] = Endpoint(operation, route, producer, effect, evidence, self.index.members.get(key))
        return self._endpoints[key]

    @cached_property
    def entities(self) -> Sequence[Entity]:
        return find_entities([*map(self.endpoint, self.index.operations)], self.index, self.producers)

    def role(self, endpoint: Endpoint, slot: Slot, siblings: Sequence[Slot] = ()) -> tuple[Role, Evidence]:
        found = first_match(ROLE_RULES, Input(slot, siblings, endpoint, self.index, self.producers))
        return found or (Role(RoleKind.VALUE), Evidence("no_rule", "No rule gives it another role."))

    def key_role(self, endpoint: Endpoint, slot: Slot, siblings: Sequence[Slot] = ()) -> tuple[Role, Evidence] | None:
        """The slot's role, if that is a key."""
        found = first_match(KEY_ROLE_RULES, Input(slot, siblings, endpoint, self.index, self.producers))
        return found if found and found[0].kind == RoleKind.KEY else None

    def wanted(self, key: PathKey | Slot) -> WantedKey:
        if isinstance(key, PathKey):
            return self._wanted(key.parameter, self.schemas)
        return WantedKey.of_slot(key, self.schemas)

    def source_of_constant(self, endpoint: Endpoint, slot: Slot) -> Source:
        """Where a key that no request of this run gave may have come from."""
        if str(slot.value) == str(self.pins.value(endpoint.route, slot)):
            return Source.PINNED
        with suppress(Unfillable):
            if slot.has_example and str(slot.value) == str(self.filler.fill(endpoint.operation).get(slot.place)):
                return Source.EXAMPLE
        return Source.UNUSED if all(is_unused(item) for _, item in leaves(slot.value)) else Source.GUESSED

    def producers_of(
        self, endpoint: Endpoint, group: Sequence[PathKey], at_hand: Collection[Shape] = ()
    ) -> Sequence[tuple[Producer, KeyRule]]:
        """The producers that may make what a group of path keys names, the likeliest first."""
        item, collection = endpoint.route.through(group[-1]), endpoint.route.collection_of(group[0])
        nouns = tuple(self._nouns(group[-1].parameter))
        use = KeyUse(item, collection, nouns, endpoint.may_write, frozenset(at_hand), self.index, self.producers)
        return self._candidates(use)

    def _effect(self, clues: Clues) -> tuple[Effect, Evidence]:
        if (key := clues.operation.key) in self.pins.effects:
            return self.pins.effects[key], pin_evidence("effects")
        effect, evidence = infer_effect(clues)
        if effect == Effect.UNKNOWN and self.pins.is_producer(clues.operation):
            return Effect.CREATES, pin_evidence("producers")
        return effect, evidence

    def _producer(self, operation: Operation) -> Producer | None:
        route, pinned = self.index.route(operation), self.pins.effects.get(operation.key)
        if pinned and pinned not in (Effect.CREATES, Effect.UPSERTS):
            return None
        rules = PRODUCER_RULES if operation.method in ("POST", "PUT") else ()
        found = first_match(rules, operation, route, self.index)
        if pinned and not found:
            found = route.shape[:-1] if route.ends_in_key else route.collection, pin_evidence("effects")
        return found and Producer(operation, route, found[0], self.index.returned_schema(operation), found[1])
