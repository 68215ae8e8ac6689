"""What counts as a fault, and when two are the same one."""

from dataclasses import dataclass
from typing import Self

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.explore.mutations import Mutation, Mutator, is_of_http
from pytest_lingtest.run.resources import Outcome
from pytest_lingtest.text.pointers import without_indexes

_OF_THE_CONTRACT = ("body", "content_type", "header")
_DELIBERATE = (501, 505)  # "not implemented" is an answer, and not an accident


@dataclass(frozen=True)
class Symptom:
    """A crash, or a way in which a response breaks its contract."""

    status: int
    check: str
    pointer: str = ""

    @classmethod
    def all_of(cls, outcome: Outcome) -> list[Self]:
        status = outcome.response.status
        if status >= 500:
            return [] if status in _DELIBERATE else [cls(status, "server_error")]
        broken = (failure for failure in outcome.failures if failure.check in _OF_THE_CONTRACT)
        return [cls(status, it.check, without_indexes(it.pointer or "")) for it in broken]

    @property
    def is_crash(self) -> bool:
        return self.check == "server_error"

    def __str__(self) -> str:
        if self.is_crash:
            return str(self.status)
        place = f" at {self.pointer}" if self.pointer else ""
        return f"{self.status} with a wrong {self.check.replace('_', ' ')}{place}"


@dataclass(frozen=True)
class Fault:
    mutator: Mutator
    mutation: Mutation
    symptom: Symptom
    elsewhere: tuple[str, ...] = ()
    """Other operations that showed the same fault."""

    @property
    def identity(self) -> tuple[object, ...]:
        """Crashes differ by what was changed. What reads headers, parses bodies or words errors serves every route."""
        operation = self.mutator.base.operation.key
        if not self.symptom.is_crash:
            return (operation if self.symptom.status < 400 else None, self.symptom.status, self.symptom.check)
        places = frozenset(place for place, _ in self.mutation)
        return (None if all(is_of_http(place) for place in places) else operation, self.symptom, places)

    def case(self) -> TestCase:
        """A case that is red until the fault is fixed. Its id is the same whenever the same fault is found."""
        places = " ".join(str(step) for place, _ in self.mutation for step in place[1:] or place)
        symptom = self.symptom
        name = f"crash on {places}" if symptom.is_crash else f"contract {symptom.status} {symptom.check}"
        return self.mutator.case(self.mutation, name)
