"""The paths in snapshots, such as $.items[task].name and this[0].body["a b"].

`lingtest export` copies this module beside its tests, so it imports only the standard library.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_NAME = r"[^\W\d][\w-]*"
_STEP = re.compile(rf'\.({_NAME})|\[("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{{4}})*")\]|\[([\w.*-]+)\]')


class Item(NamedTuple):
    """Items of a list: "*" for all, an index, or the name of the run's thing that it is."""

    label: str


PathStep = str | Item


@lru_cache(maxsize=65536)
def steps_in(path: str) -> tuple[PathStep, ...]:
    """The first is "$", or the name of a resource, or "this". There are none if the text is no path."""
    start = re.match(rf"\$|{_NAME}", path)
    steps: list[PathStep] = [start[0]] if start else []
    position = start.end() if start else len(path)
    while position < len(path):
        if (found := _STEP.match(path, position)) is None:
            return ()
        steps.append(found[1] or (json.loads(found[2]) if found[2] else Item(found[3])))
        position = found.end()
    return tuple(steps)


def path_of(steps: Iterable[PathStep | int]) -> str:
    first, *rest = steps
    return str(first) + "".join(map(_written, rest))


def _written(step: PathStep | int) -> str:
    if isinstance(step, str):
        return f".{step}" if re.fullmatch(_NAME, step) else f"[{json.dumps(step, ensure_ascii=False)}]"
    return f"[{step if isinstance(step, int) else step.label}]"
