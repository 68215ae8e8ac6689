"""Work that is done once for each part of a spec, however many operations share that part."""

from collections.abc import Callable
from operator import is_
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


def by_identity(function: Callable[[*Arguments], Result]) -> Callable[[*Arguments], Result]:
    """Like `functools.cache`, for arguments that never change but cannot be hashed. Do not change a result."""
    known: dict[tuple[int, ...], tuple[object, Result]] = {}

    def remembered(*arguments: *Arguments) -> Result:
        key = tuple(map(id, arguments))
        if (found := known.get(key)) is None:
            # The arguments are kept too, so that no other object can take their ids.
            found = known[key] = (arguments, function(*arguments))
        return found[1]

    return remembered


def recent_by_identity(function: Callable[[*Arguments], Result]) -> Callable[[*Arguments], Result]:
    """The same for the last call alone, where keeping every argument would keep every request."""
    last: tuple[tuple[object, ...], Result] | None = None

    def remembered(*arguments: *Arguments) -> Result:
        nonlocal last
        if (known := last) is None or not all(map(is_, known[0], arguments)):
            last = known = arguments, function(*arguments)
        return known[1]

    return remembered
