"""A rule is a small named function in an ordered table. Its docstring says why it holds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Evidence:
    """Why the model says something: the name of a rule, or a pin as it is written."""

    rule: str
    reason: str
    is_pin: bool = False


@cache
def evidence_of(rule: Callable[..., Any]) -> Evidence:
    return Evidence(rule.__name__, " ".join((rule.__doc__ or "").split()))


def first_match(
    rules: Iterable[Callable[[*Arguments], Result | None]], *arguments: *Arguments
) -> tuple[Result, Evidence] | None:
    """What the first rule that applies says."""
    for rule in rules:
        if (result := rule(*arguments)) is not None:
            return result, evidence_of(rule)
    return None
