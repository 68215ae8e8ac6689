"""An operation, with all that the model knows of it."""

from dataclasses import dataclass
from functools import cached_property

from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.effects import Effect
from pytest_lingtest.model.families import Member
from pytest_lingtest.model.names import Words, words
from pytest_lingtest.model.producers import Producer, ends_in_read_or_delete
from pytest_lingtest.model.routes import Route, literals, noun_of
from pytest_lingtest.model.rules import Evidence
from pytest_lingtest.request.data import Place
from pytest_lingtest.spec.model import Operation


@dataclass(frozen=True, eq=False)
class Endpoint:
    """`evidence` is for the effect. `member` is set for an operation of an RPC family."""

    operation: Operation
    route: Route
    producer: Producer | None
    effect: Effect
    evidence: Evidence
    member: Member | None = None

    @property
    def target(self) -> Place | None:
        """Where the body or the query names the thing that it is about."""
        return self.member.target if self.member else None

    @cached_property
    def may_write(self) -> bool:
        """A POST is sure to be a read only if a pin says so; a word in its path is too little."""
        return self.effect != Effect.READS or not (self.operation.method in READ_METHODS or self.evidence.is_pin)

    @cached_property
    def noun(self) -> Words:
        return self.producer.noun if self.producer else noun_of(self.member.stem if self.member else self.route.shape)

    @cached_property
    def nouns(self) -> frozenset[Words]:
        """Every noun by which its entity is known."""
        return frozenset({self.noun, (self.producer and self.producer.schema) or self.noun})

    @property
    def creates(self) -> bool:
        return self.effect in (Effect.CREATES, Effect.UPSERTS)

    @property
    def adds_state(self) -> bool:
        """Whether it may leave something that another request needs first."""
        is_write = self.may_write and self.operation.method in ("POST", "PUT")
        return is_write and (self.producer is not None or not ends_in_read_or_delete(self.route))

    @cached_property
    def changes_the_cart(self) -> bool:
        """The caller has only one, so all cases that fill it or check it out would share it."""
        before_keys = self.route.shape[: self.route.keys[0].index] if self.route.keys else self.route.shape
        return self.may_write and any(it.lower().endswith(vocabulary.CARTS) for it in literals(before_keys))

    @property
    def shows_the_caller(self) -> bool:
        """As GET /me and GET /users/me do."""
        is_plain_read = self.operation.method == "GET" and not self.route.keys
        return is_plain_read and self.route.last_segment.lower() in vocabulary.SELF

    @property
    def logs_in(self) -> bool:
        return any("".join(words(last)) in vocabulary.LOG_IN for last in literals(self.route.shape)[-1:])
