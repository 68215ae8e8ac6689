"""Pairs each operation or callback of the old spec with its counterpart in the new one."""

import re
from collections.abc import Callable, Hashable, Sequence

from pytest_lingtest.spec.diff.servers import base_path, without_names
from pytest_lingtest.spec.diff.sides import Side
from pytest_lingtest.spec.templates import variables

Matches = list[tuple[Side | None, Side | None]]

_PARAMETER = re.compile(r"(\$request\.path\.|\$(?:request|response)\.header\.)([^{}]+)")


def by_path(old: Sequence[Side], new: Sequence[Side]) -> Matches:
    """Equal paths, and then those that differ only in the names of their parameters."""
    return _paired(old, new, _path, _unnamed_path)


def by_url(old: Sequence[Side], new: Sequence[Side]) -> Matches:
    return _paired(old, new, _url, _unnamed_url)


def by_path_or_url(old: Sequence[Side], new: Sequence[Side]) -> Matches:
    return _paired(old, new, _path, _unnamed_path, _unnamed_url)


def callbacks_of(old: Side, new: Side) -> Matches:
    """A callback's name is only a label, so its URL comes first."""
    before, after = ({side: callback_url(side, owner) for side in owner.callbacks()} for owner in (old, new))
    urls = before | after
    return _paired([*before], [*after], lambda side: (side.name, urls[side]), urls.get, lambda side: side.name)


def callback_url(callback: Side, owner: Side) -> str:
    """Its expression, with each path parameter of the owner by position, and each header in lower case."""
    positions = {name: str(index) for index, name in enumerate(variables(owner.operation.path))}

    def plain(found: re.Match[str]) -> str:
        return found[1] + (positions.get(found[2], found[2]) if "path" in found[1] else found[2].lower())

    return _PARAMETER.sub(plain, re.sub(r"^\$[^{}]*$", r"{\g<0>}", callback.entry.path))


def _paired(old: Sequence[Side], new: Sequence[Side], *keys: Callable[[Side], Hashable]) -> Matches:
    """By method and the first key, then what is left by the next key. In the old order, and then the new ones."""
    twins: dict[Side, Side] = {}
    left = list(new)
    for key in keys:
        waiting: dict[Hashable, list[Side]] = {}
        for now in left:
            waiting.setdefault((now.operation.method, key(now)), []).append(now)
        for was in old:
            if was not in twins and (alike := waiting.get((was.operation.method, key(was)))):
                twins[was] = alike.pop(0)
        taken = set(twins.values())
        left = [now for now in left if now not in taken]
    return [*((was, twins.get(was)) for was in old), *((None, now) for now in left)]


def _path(side: Side) -> str:
    return side.operation.path


def _url(side: Side) -> str:
    return base_path(side) + side.operation.path


def _unnamed_path(side: Side) -> str:
    return without_names(_path(side))


def _unnamed_url(side: Side) -> str:
    return without_names(_url(side))
