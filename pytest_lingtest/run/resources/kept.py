"""Shared instances that are kept across a pytest fixture which may have reset the database.

After a reset their keys are stale, and may belong to other things. So each is read before it is used or removed.
"""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.errors import CaseError
from pytest_lingtest.request.data import leaves
from pytest_lingtest.run.evidence import Sent
from pytest_lingtest.run.resources.notes import captures_read
from pytest_lingtest.run.resources.scope import Instances
from pytest_lingtest.run.resources.things import Thing
from pytest_lingtest.run.response import Response
from pytest_lingtest.text.wording import listed

_GONE = (403, 404, 410)
_NUMBER_IN_URL = re.compile(r"[/=]\d+(?=[/?&]|$)")
_REMEDY = (
    'If it does, take "scope": "worker" off the resource and share_resources out of the settings, '
    "or give the fixture a wider scope."
)


@dataclass(frozen=True)
class _Signs:
    """Texts by which a thing is told from another with the same key. With none, it only has to exist."""

    texts: frozenset[str]
    is_one_enough: bool = False

    def are_in(self, response: Response) -> bool:
        shown = self.texts & _texts(response.json)
        return shown == self.texts or (self.is_one_enough and bool(shown))


class ResetWatch:
    def __init__(self) -> None:
        self.has_seen_a_reset = False
        self._signs: dict[Thing, _Signs | None] = {}  # None for a thing that cannot be read

    def keep(self, made: Instances, fixtures: Iterable[str]) -> None:
        """Call it before these fixtures are set up or torn down."""
        for thing in made.pending if not made.kept_across else ():
            if thing not in self._signs:
                self._signs[thing] = _signs_of(thing)
        made.kept_across.update(dict.fromkeys(fixtures))

    def before_case(self, used: Sequence[Instances]) -> CaseError | None:
        """The case's error, if an instance is gone."""
        doubted = [made for made in used if made.kept_across]
        found = [(made, thing, self._is_there(thing)) for made in doubted for thing in made.pending]
        for made, thing, is_there in found:
            if is_there is False:
                return self._error(f'the shared resource "{thing.frame.name}" is gone', made)
        if any(is_there for _, _, is_there in found):  # a reset would have taken them all
            _trust(doubted)
        return None

    def after_case(self, used: Sequence[Instances], log: Sequence[Sent], *, is_red: bool) -> CaseError | None:
        """Where no instance can be read, the answers to the case are the only evidence."""
        doubted = [made for made in used if made.kept_across]
        sent = [it for it in log if it.role != "cleanup" and it.response]
        statuses = {it.response.status for it in sent if it.response}
        for made in doubted if is_red and statuses & {404, 410} else ():
            if not made.has_survived:
                names = listed([f'"{outcome.frame.name}"' for outcome in made.by_key.values()], 3)
                return self._error(f"the shared resource {names} seems to be gone", made)
        if not is_red and any(status < 300 for status in statuses):  # a refusal shows nothing
            _trust(doubted)
        wrote = any(it.request.method not in READ_METHODS for it in sent)
        for thing in (thing for made in used if wrote and not made.kept_across for thing in made.pending):
            if self._signs.get(thing):  # the case may have renamed it
                del self._signs[thing]
        return None

    def removable(self, groups: Sequence[Instances], leftovers: list[Leftover]) -> list[Thing]:
        """The things whose keys are still theirs. Those of which that is not known are added to `leftovers`."""
        pending = [(made, thing) for made in groups for thing in made.pending]
        found = [(made, thing, self._is_there(thing) if made.kept_across else True) for made, thing in pending]
        self.has_seen_a_reset |= any(is_there is False for _, _, is_there in found)
        removable = []
        for made, thing, is_there in found:
            self._signs.pop(thing, None)
            if is_there is False:
                thing.forget(thing)
            elif is_there or (made.has_survived and not self.has_seen_a_reset) or not _has_a_counted_key(thing):
                removable.append(thing)
            else:
                reason = f"it was not removed, since {_suspects(made)}, and its key may now be another thing's"
                leftovers.append(Leftover(name=thing.frame.name, request=thing.describe(thing) or "", reason=reason))
                thing.forget(thing)
        return removable

    def _is_there(self, thing: Thing) -> bool | None:
        if (signs := self._signs.get(thing)) is None or (response := thing.read(thing)) is None:
            return None
        return signs.are_in(response) if response.status < 300 else False if response.status in _GONE else None

    def _error(self, problem: str, made: Instances) -> CaseError:
        self.has_seen_a_reset = True
        return CaseError(f"{problem}: {_suspects(made)}", remedy=_REMEDY)


def _trust(groups: Iterable[Instances]) -> None:
    for made in groups:
        made.kept_across.clear()
        made.has_survived = True


def _suspects(made: Instances) -> str:
    names = [f'"{name}"' for name in made.kept_across]
    return f"{'the fixture' if len(names) == 1 else 'one of the fixtures'} {listed(names, 5)} may reset the database"


def _signs_of(thing: Thing) -> _Signs | None:
    """The run's marker, or else what was sent, or else what the server chose, of which some may change by itself."""
    if (response := thing.read(thing)) is None or response.status >= 300:
        return None
    shown, sent = _texts(response.json), frozenset[str]()
    if marked := frozenset(text for text in shown if any(marker in text for marker in thing.frame.markers)):
        return _Signs(marked, is_one_enough=True)
    with suppress(ValueError):
        sent = shown & _texts(json.loads(thing.request.content))
    keys = {str(thing.frame.values.get(name)) for name in captures_read(thing)}
    return _Signs(sent) if sent else _Signs(shown - keys, is_one_enough=True)


def _texts(value: Any) -> frozenset[str]:
    return frozenset(leaf for _, leaf in leaves(value) if isinstance(leaf, str) and leaf)


def _has_a_counted_key(thing: Thing) -> bool:
    """A reset makes a database hand its numbers out again. It does not do that with a name or a UUID."""
    keys = (str(thing.frame.values.get(name)) for name in captures_read(thing))
    request = thing.describe(thing)
    return request is not None and (any(key.isdecimal() for key in keys) or bool(_NUMBER_IN_URL.search(request)))
