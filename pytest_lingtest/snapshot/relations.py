"""Finds the value that a field is the same as, in every run: one that was sent, or one of another reply."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from more_itertools import ilen, longest_common_prefix

from pytest_lingtest.model import WantedKey, traits, words
from pytest_lingtest.run.checks.snapshot import NOTHING, is_same
from pytest_lingtest.run.resources.ownership import is_marked
from pytest_lingtest.snapshot.constants import form_of, is_exact_time, is_time
from pytest_lingtest.text.pointers import has_key

Keys = tuple[str | int, ...]
"""A place among a run's sources, such as ("task", "reply", "id")."""

Samples = Sequence[tuple[int, Any]]
"""The values that a field had, each with the number of its run."""

_SHARED_FIELDS = 0.6
"""The share of their field names that two objects have in common if they show the same thing."""

_MAX_DEPTH = 3
_MIN_DISTINCTIVE = 8


class Relations:
    """For one step. `exchanges` came before its reply, the latest first; `own` are those about our things."""

    def __init__(self, runs: Sequence[Mapping[str, Any]], exchanges: Sequence[Keys], own: Sequence[Keys]) -> None:
        self._runs, self._exchanges = runs, exchanges
        self.markers = [[self.at(run, (*keys, "unique")) for keys in exchanges] for run in range(len(runs))]
        parts = [(*keys, part) for keys in exchanges for part in ("body", "query", "values")]
        self._sent = [leaf for keys in parts for leaf in _leaves(self.at(0, keys), keys)]
        self._objects = [it for keys in own for it in _objects(self.at(0, (*keys, "reply")), (*keys, "reply"))]

    def at(self, run: int, keys: Keys) -> Any:
        value: Any = self._runs[run]
        for key in keys:
            if not has_key(value, key):
                return NOTHING
            value = value[key]
        return value

    def holds(self, keys: Keys, samples: Samples) -> bool:
        return all(is_same(value, self.at(run, keys)) for run, value in samples)

    def is_marked(self, run: int, thing: Mapping[str, Any]) -> bool:
        return any(is_marked(value, self.markers[run]) for value in thing.values())

    def key_of(self, run: int, thing: Mapping[str, Any]) -> str | None:
        """The field that tells a thing from others."""
        marked = (name for name, it in thing.items() if is_marked(it, self.markers[run]) and not form_of(it))
        return traits.id_field(thing) or next(marked, None)

    def twins(self, samples: Samples) -> list[Keys]:
        """The objects of earlier replies that show the same thing, the latest first."""
        return [keys for keys in self._objects if all(self.are_twins(keys, run, thing) for run, thing in samples)]

    def things(self) -> list[Keys]:
        """The run's own things, each where it was first shown."""
        return [keys for keys in reversed(self._objects) if self.key_of(0, self.at(0, keys))]

    def are_twins(self, keys: Keys, run: int, thing: Any) -> bool:
        """Things of two kinds often have the same number as their id, so the other fields must agree too."""
        other = self.at(run, keys)
        if not isinstance(thing, dict) or not isinstance(other, dict) or not (key := self.key_of(run, thing)):
            return False
        common = thing.keys() & other.keys()
        if not is_same(thing[key], other.get(key, NOTHING)):
            return False
        if _is_distinctive(thing[key]) and key == traits.id_field(thing):
            return True
        if traits.id_field(other) and not traits.id_field(thing) and thing.keys() - common:
            return False  # it only repeats a text of the other, as a revision does its article's title
        markers, sent = self.markers[run], [self.at(run, it) for it in self._sent if it[0] == "this"]
        marked = [name for name in common if is_marked(thing[name], markers) or is_marked(other[name], markers)]
        clashes = any(
            thing[name] != other[name] and thing[name] not in sent and not form_of(thing[name]) for name in marked
        )
        return not clashes and len(common) >= max(2, _SHARED_FIELDS * min(len(thing), len(other)))

    def as_sent(self, place: Keys, samples: Samples) -> Keys | None:
        """A plain value must have the same name where it was sent, since small numbers agree by chance."""
        name, is_distinctive = _name(place), _is_distinctive(samples[0][1])
        found = [keys for keys in self._sent if is_distinctive or _is_namesake(keys, place)]
        found = [keys for keys in found if self.holds(keys, samples)]
        found.sort(key=lambda keys: (words(_name(keys)) != words(name), -_common_ending(keys, place)))
        return found[0] if found and not _is_our_clock(found[0], name, samples) else None

    def as_shown(self, name: str, twins: Sequence[Keys], samples: Samples) -> Keys | None:
        """The same field of another reply about the thing, or a foreign key that another of our things has too."""
        value = samples[0][1]
        if (
            is_time(name, value)
            and not traits.is_creation_time(name)
            and not all(is_exact_time(it) for _, it in samples)
        ):
            return None  # two readings of the clock agree as long as its second does not change
        is_foreign_key = WantedKey(name).is_id and bool(WantedKey(name).noun) and value is not None
        places = [(*keys, name) for keys in (*twins, *(self._objects if is_foreign_key else ()))]
        return next((keys for keys in places if self.holds(keys, samples)), None)

    def around_a_marker(self, samples: Samples) -> tuple[Keys, tuple[str, str]] | None:
        """A text that the server made of a name that we sent, as a slug is, with what comes before and after."""
        for keys in ((*keys, "unique") for keys in self._exchanges):
            parts = {tuple(value.split(self.at(run, keys))) for run, value in samples}
            if len(parts) == 1 and len(between := parts.pop()) == 2:
                return keys, (between[0], between[1])
        return None


def _is_distinctive(value: Any) -> bool:
    """A text that cannot be the same as another by chance."""
    return isinstance(value, str) and len(value) >= _MIN_DISTINCTIVE and not is_time("", value)


def _is_our_clock(keys: Keys, name: str, samples: Samples) -> bool:
    """A capture of a time, or a ${now} that was sent, may equal the server's own time by chance."""
    values = [value for _, value in samples]
    return is_time(name, values[0]) and values.count(values[0]) < len(values) and "values" in keys


def _is_namesake(sent: Keys, place: Keys) -> bool:
    """The `id` that a resource "project" captured is a `project_id`, or a `project`. It is no other thing's `id`."""
    ours, theirs = words(_name(place)), words(_name(sent))
    if "values" not in sent[1:3]:
        return ours == theirs
    noun = WantedKey(_name(place)).noun
    endings = [(), theirs, ("id",) if theirs == ("pk",) else ()]
    return bool(noun) and {*noun} <= {*words(str(sent[0]))} and any(ours == (*noun, *ending) for ending in endings)


def _name(place: Keys) -> str:
    return next((key for key in reversed(place) if isinstance(key, str)), "")


def _common_ending(one: Keys, other: Keys) -> int:
    return ilen(longest_common_prefix((one[::-1], other[::-1])))


def _leaves(value: Any, keys: Keys) -> Iterator[Keys]:
    """A list of plain values is one leaf."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, (*keys, name))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(item, (*keys, index))
    elif value is not NOTHING:
        yield keys


def _objects(value: Any, keys: Keys, depth: int = 0) -> Iterator[Keys]:
    """Not those in lists, whose order may change."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        yield keys
        for name, item in value.items():
            yield from _objects(item, (*keys, name), depth + 1)
