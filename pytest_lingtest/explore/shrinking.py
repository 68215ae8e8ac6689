"""Makes a mutation that found a fault as simple as it can be.

Hypothesis shrinks only what it drew itself, and most mutations come from our tables; see test_shrinking.py.
"""

from collections.abc import Callable
from typing import Any

from pytest_lingtest.explore.mutations import Mutation, Mutator

_SIZES = (0, 1, 2**8, 2**16, 2**31, 2**32, 2**63)
_LENGTHS = (0, 8, 64, 256, 1024)
_MAX_TEXTS = 14


def shrunk(mutator: Mutator, mutation: Mutation, still_fails: Callable[[Mutation], bool]) -> Mutation:
    """Drop each edit in turn, or else give it the simplest value with which the mutation `still_fails`."""
    for place, value in () if mutator.required else mutation:
        # A simpler key could be that of something real.
        is_free = place[0] in ("query", "body") and not mutator.base.variation.may_select(place)
        options = [tuple(edit for edit in mutation if edit[0] != place)]
        options += [tuple((dict(mutation) | {place: it}).items()) for it in _simpler(value) if is_free and it != value]
        mutation = next((option for option in options if option and still_fails(option)), mutation)
    return mutation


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
