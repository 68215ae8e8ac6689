"""What a write is aimed at, so that no change to it lands on something that the run did not make.

Whether the write may run at all was settled before, by `danger.py` and then by whoever enabled or edited the case. So
here a target that a resource writes counts as the run's own, without proof that it is new.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.generate.infer.routes import Route, literals
from pytest_lingtest.generate.infer.unique import becomes_unique
from pytest_lingtest.generate.infer.verbs import alters, is_search
from pytest_lingtest.generate.infer.words import (
    ID_WORDS,
    KEY_WORDS,
    NUMBER_WORDS,
    ROLE_WORDS,
    ends_in,
    is_plural,
    words,
)
from pytest_lingtest.request.draft import Draft, Place, leaves
from pytest_lingtest.text.record import ABSENT

_POINTING = KEY_WORDS | ROLE_WORDS | {"email", "path", "user", "parent", "target", "source", "to", "from", "ref"}


class Reach:
    """A write finds its target by a key in its path, makes a new one, or else is aimed by its query and body."""

    def __init__(self, case: TestCase, draft: Draft, route: Route, resources: Mapping[str, Resource]) -> None:
        self._case, self._draft, self._route, self._resources = case, draft, route, resources
        self._last = (literals(route.shape) or [""])[-1]

    @cached_property
    def only_reads(self) -> bool:
        """A search is a read, even when it is sent as a POST."""
        return not self._case.writes or is_search(self._draft.operation, self._route.shape)

    @cached_property
    def is_inside_own(self) -> bool:
        """Whether the path leads to, or into, something of this run's."""
        return bool(self._route.keys) and self._is_own(self._draft.get(self._route.keys[-1].place))

    @cached_property
    def is_guessed(self) -> bool:
        """Whether a write's target may be anyone's. A person can enable such a case, but nothing is built on it."""
        if self.only_reads or self.is_inside_own:
            return False
        names_own = any(self._is_made(found.owner) for found in placeholders.find(dict(self._draft.values)))
        return bool(self._route.keys) or (self._alters and not names_own and self._case.cleanup is None)

    @cached_property
    def creates(self) -> bool:
        if self._case.method != "POST" or self._alters or self.only_reads:
            return False
        is_collection = is_plural(self._last) and not self._route.ends_in_key
        return self._case.cleanup is not None or "201" in self._draft.operation.responses or is_collection

    @cached_property
    def may_change_keys(self) -> bool:
        """A write with a constant among its path keys is safe only through the very keys that it has."""
        return self.only_reads or not any(self._draft.is_constant(key.place) for key in self._route.keys)

    def may_change(self, place: Place) -> bool:
        """Whether the value at a place can be dropped or replaced without widening the write."""
        if self.only_reads or self.creates:
            return True
        if self.is_inside_own:
            return not self._would_escape_cleanup(place)
        if self._alters and (self._case.method in ("POST", "DELETE") or place[0] != "body"):
            return False
        inside = [(place, None), *leaves(self._draft.get(place), place)]
        return not any(_has_pointing_name(inner) or any(placeholders.find(value)) for inner, value in inside)

    def points(self, place: Place) -> bool:
        """Whether a value at this place could pick a write's target, and so must be one that nothing can have."""
        is_bound = place[0] == "path" or (len(place) > 1 and not self._draft.is_constant(place))
        return not self.only_reads and (is_bound or _has_pointing_name(place))

    def _would_escape_cleanup(self, place: Place) -> bool:
        """A thing that is known by its name is lost to its cleanup by a rename that the case does not follow."""
        parts = words(str(place[-1]))
        in_path = [words(found.name)[-1:] for found in placeholders.find(self._draft.get(self._route.keys[-1].place))]
        is_named = not (ID_WORDS | NUMBER_WORDS).intersection(in_path[-1])
        is_a_name = len(place) > 1 and (parts[:1] == ("new",) or parts[-1:] in [("name",), *in_path])
        is_followed = self._case.cleanup is not None and self._draft.get(place) is not ABSENT
        return self._case.method != "DELETE" and is_named and is_a_name and not is_followed

    @cached_property
    def _alters(self) -> bool:
        return alters(self._draft.operation, self._route.shape)

    def _is_own(self, value: Any) -> bool:
        return becomes_unique(value, self._case.let) or any(self._is_made(it.owner) for it in placeholders.find(value))

    def _is_made(self, name: str | None) -> bool:
        """A resource that only reads has found something that was there before."""
        return name is not None and name in self._resources and self._resources[name].writes


def _has_pointing_name(place: Place) -> bool:
    names = [step for step in place[1:] if isinstance(step, str)]
    return bool(names) and ends_in(names[-1], _POINTING)
