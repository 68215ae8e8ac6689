"""What counts as a fault, when two are the same one, and how one is made simpler."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.explore.mutations import Mutation, Mutator, is_of_http
from pytest_lingtest.run.resources import Outcome
from pytest_lingtest.text.pointers import without_indexes

_OF_THE_CONTRACT = ("body", "content_type", "header")
_DELIBERATE = (501, 505)  # "not implemented" is an answer, and not an accident
_SIZES = (0, 1, 2**8, 2**16, 2**31, 2**32, 2**63)
_LENGTHS = (0, 8, 64, 256, 1024)
_MAX_TEXTS = 14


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
        """Crashes differ by what was changed. All routes share the code for headers, parsing and errors."""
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

    def shrunk(self, still_fails: Callable[[Mutation], bool]) -> Self:
        """Drop each edit in turn, or else give it the simplest value with which the mutation `still_fails`.

        Hypothesis shrinks only what it drew itself, and most mutations come from our tables; see test_shrinking.py.
        """
        mutation = self.mutation
        for place, value in () if self.mutator.required else self.mutation:
            # A simpler key could be that of something real.
            is_free = place[0] in ("query", "body") and not self.mutator.base.variation.may_select(place)
            simpler = [it for it in _simpler(value) if is_free and it != value]
            options = [tuple(edit for edit in mutation if edit[0] != place)]
            options += [tuple((dict(mutation) | {place: it}).items()) for it in simpler]
            mutation = next((option for option in options if option and still_fails(option)), mutation)
        return replace(self, mutation=mutation)


def _simpler(value: Any) -> list[Any]:
    if type(value) is int:
        sign = -1 if value < 0 else 1
        return [sign * size for size in _SIZES if size < abs(value)]
    if isinstance(value, str) and "$" not in value:
        lengths = (length for length in _LENGTHS if length < len(value))
        return sorted([*dict.fromkeys(value), *(value[:length] for length in lengths)][-_MAX_TEXTS:], key=len)
    if isinstance(value, list):
        return [[], *([item] for item in value if len(value) > 1)]
    if isinstance(value, dict):
        return [{}, *({key: item} for key, item in value.items() if len(value) > 1)]
    return []
