"""From the values that a reply had in several runs to a rule for each field: a relation, a constant, or a type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_lingtest.model import queries, traits
from pytest_lingtest.run.checks.snapshot import FORMS, is_same, type_of
from pytest_lingtest.run.resources.ownership import is_marked
from pytest_lingtest.snapshot.constants import Constants, form_of
from pytest_lingtest.snapshot.relations import Keys, Relations, Samples
from pytest_lingtest.text.snapshot_paths import Item, PathStep, path_of

Rule = dict[str, Any]

_MAX_DEPTH = 8
_MAX_FOREIGN_DEPTH = 2
_MAX_KEYS = 200
_DATA_AS_KEY = re.compile(r"\d+|.*\d{4}.*|.*[/@ ].*|[0-9a-f-]{32,}")


@dataclass(frozen=True)
class Position:
    """Where a value is, and what is known of the object that holds it."""

    path: tuple[PathStep, ...] = ("$",)
    is_own: bool = False
    """The run made it, or it is part of something that the run made."""
    is_in_a_thing: bool = False
    """An object around it has a key, and so is more than an envelope."""
    is_listed: bool = False
    """It is of a thing that the run found. Another server lists another, with other fields left out or null."""
    is_beside_a_page: bool = False
    is_numbered: bool = False
    """It is in a list of our own things alone, whose positions all differ and are no greater than their number."""
    twins: Sequence[Keys] = ()
    foreign_depth: int = 0

    @property
    def name(self) -> str:
        return next(step for step in reversed(self.path) if isinstance(step, str))

    def inside(self, step: PathStep) -> "Position":
        depth = 0 if self.is_own else self.foreign_depth + 1
        return replace(self, path=(*self.path, step), foreign_depth=depth, is_beside_a_page=False)


class FieldRules:
    """With `only_flags`, values may derive from a thing that no reply shows, so few of them can be constants."""

    def __init__(self, relations: Relations, constants: Constants, *, only_flags: bool) -> None:
        self.rules: dict[str, Rule] = {}
        self._relations, self._constants, self._only_flags = relations, constants, only_flags

    def add(self, samples: Samples, at: Position, extra: Rule | None = None) -> None:
        types, path = {type_of(value) for _, value in samples}, path_of(at.path)
        self.rules[path] = rule = dict(extra or {})
        if types == {"object"}:
            self._object(samples, at, rule)
        elif types == {"array"} and self._is_of_things(samples, at):
            self._list(samples, at, rule)
        else:
            rule |= self._relation(samples, at) or self._constant(samples, at) or self._type(samples, at)

    def _is_of_things(self, samples: Samples, at: Position) -> bool:
        items = [item for _, value in samples for item in value]
        return any(isinstance(item, dict | list) for item in items) or not (items or at.is_in_a_thing or at.twins)

    def _relation(self, samples: Samples, at: Position) -> Rule | None:
        relations = self._relations
        if any(isinstance(value, dict) for _, value in samples) or len(at.path) == 1:
            return None
        place = tuple(step for step in at.path[1:] if isinstance(step, str))
        # A number that two replies compute alike would stay the same in both when its formula breaks.
        is_computed = type(samples[0][1]) in (int, float) and self._constant(samples, at)
        is_shown = at.is_own and not is_computed
        keys = relations.as_sent(place, samples) or (is_shown and relations.as_shown(at.name, at.twins, samples))
        if keys:
            return {"same_as": path_of(keys)}
        is_text = all(isinstance(value, str) for _, value in samples)
        found = relations.around_a_marker(samples) if is_text and at.is_own and not self._only_flags else None
        if found and self._constants.allows(at.name, " ".join(found[1])):
            return {"same_as": path_of(found[0]), "between": list(found[1])}
        return None

    def _constant(self, samples: Samples, at: Position) -> Rule | None:
        run, value = samples[0]
        is_flag = value is None or isinstance(value, bool) or traits.is_state(at.name)
        if not at.is_own or (self._only_flags and not is_flag) or not all(is_same(value, it) for _, it in samples):
            return None
        if not at.is_in_a_thing and traits.may_tell_of_the_server(at.name) and not isinstance(value, int):
            return None
        is_among_ours = at.is_numbered and traits.is_position(at.name)
        is_allowed = is_among_ours or self._constants.allows(at.name, value, self._relations.markers[run])
        return {"equals": value} if is_allowed else None

    def _type(self, samples: Samples, at: Position) -> Rule:
        """A null that is not the run's own says nothing: with other data, a value may stand there."""
        types = sorted({type_of(value) for _, value in samples} | ({"null"} if at.is_listed else set()))
        values = [value for _, value in samples if value is not None]
        forms = set(map(form_of, values))
        if forms == {"date-time"} and all(map(FORMS["date-time with zone"].fullmatch, values)):
            forms = {"date-time with zone"}
        if types == ["null"]:
            return {}
        if types == ["array"] and at.is_own and at.is_in_a_thing and len({len(it) for _, it in samples}) == 1:
            return {"count": len(samples[0][1])}
        written: Rule = {"type": types[0] if len(types) == 1 else types}
        if len(forms) == 1 and None not in forms and not at.is_listed:
            return (written if "null" in types else {}) | {"form": forms.pop()}
        return written

    def _object(self, samples: Samples, at: Position, rule: Rule) -> None:
        rule |= {} if "key" in rule else self._type(samples, at)
        at = self._as_holder(samples, at)
        names = list(dict.fromkeys(name for _, thing in samples for name in thing))
        if len(at.path) > _MAX_DEPTH or at.foreign_depth >= _MAX_FOREIGN_DEPTH or len(names) > _MAX_KEYS:
            return
        fields = [name for name in names if not self._is_data(name)]
        if not at.is_own and len(at.path) > 1 and all(type(it) is int for _, thing in samples for it in thing.values()):
            return  # a tally, with a key for each value that the data has
        envelope = at if at.is_in_a_thing else self._as_envelope(samples, at)
        if fields != names or at.is_listed or envelope.is_beside_a_page:
            rule["open"] = True
        for name in fields:
            found = [(run, thing[name]) for run, thing in samples if name in thing]
            is_optional = len(found) < len(samples) or at.is_listed
            holder = at if isinstance(found[0][1], list) else envelope
            inner = holder.inside(name)
            if holder.is_beside_a_page and (traits.leads_to_a_page(name) or type(found[0][1]) not in (int, bool)):
                inner, is_optional = replace(inner, is_listed=True), True  # such as a link to the next page
            if isinstance(found[0][1], dict):
                inner = replace(inner, twins=[(*keys, name) for keys in holder.twins])
                if traits.is_reply_metadata(name) and not any(map(queries.is_total, found[0][1])):
                    inner = replace(inner, is_own=False, twins=())  # a revision or a node, which a restart changes
            self.add(found, inner, {"optional": True} if is_optional else None)

    def _is_data(self, name: str) -> bool:
        markers = [marker for some in self._relations.markers for marker in some]
        return bool(_DATA_AS_KEY.fullmatch(name)) or is_marked(name, markers) or self._constants.is_secret("", name)

    def _as_holder(self, samples: Samples, at: Position) -> Position:
        """An object with a key is a thing of its own: ours if we have seen or marked it, or if each run has another."""
        relations, (run, first) = self._relations, samples[0]
        key = relations.key_of(run, first)
        if key is None:
            inner = [(name, [(run, it.get(name)) for run, it in samples]) for name in first]
            found = [(name, relations.twins(it)) for name, it in inner if isinstance(it[0][1], dict)]
            outer = [keys[:-1] for name, twins in found for keys in twins if keys[-1] == name]
            return replace(at, twins=at.twins or outer)
        twins = relations.twins(samples)
        is_marked_ours = all(relations.is_marked(run, thing) for run, thing in samples)
        is_new = len({str(thing.get(key)) for _, thing in samples}) > 1 and len(samples) == len(relations.markers)
        is_the_subject = not at.is_in_a_thing and not any(isinstance(step, Item) for step in at.path)
        is_own = is_marked_ours or (at.is_own and (is_new or is_the_subject or Item("*") in at.path[-1:]))
        is_own = is_own or (bool(twins) and any(step != "$" and isinstance(step, Item) for step in at.path[-1:]))
        if not is_own and twins:  # a thing that ours refers to: only which one it is must stay
            twins = []
        return replace(at, is_own=is_own, is_in_a_thing=True, is_listed=at.is_listed and not is_own, twins=twins)

    def _as_envelope(self, samples: Samples, at: Position) -> Position:
        """What stands beside a list, such as its total, is the run's own only if the whole list is."""
        lists = [name for name, it in samples[0][1].items() if isinstance(it, list)]
        found = [[(run, thing.get(name)) for run, thing in samples] for name in lists]
        found = [it for it in found if all(isinstance(value, list) for _, value in it) and self._is_of_things(it, at)]
        is_whole = all(self._is_whole(it, at) for it in found)
        return at if is_whole else replace(at, is_own=False, is_beside_a_page=len(found) == 1)

    def _list(self, samples: Samples, at: Position, rule: Rule) -> None:
        members, is_whole = self._members(samples), self._is_whole(samples, at)
        size = len(samples[0][1])
        rule |= {"count": size} if is_whole else self._type(samples, replace(at, is_own=False))
        at = replace(at, is_numbered=is_whole and _is_numbered(samples[0][1]))
        for keys, items in members.items():
            key = str(self._relations.key_of(*items[0]))
            found: Rule = {"key": key, "same_as": path_of((*keys, key))} | ({} if is_whole else {"optional": True})
            label = ".".join(map(str, keys[: keys.index("reply")]))
            self.add(items, at.inside(Item(label)), found)
        if is_whole and size and not members:
            items = [(run, item) for run, value in samples for item in value]
            self.add(items, replace(at.inside(Item("*")), twins=()))

    def _members(self, samples: Samples) -> dict[Keys, Samples]:
        """The items that are the run's own things, by where each was first shown."""
        members: dict[Keys, Samples] = {}
        for keys in self._relations.things():
            found = [(run, it) for run, items in samples for it in items if self._relations.are_twins(keys, run, it)]
            is_known = any(found == others for others in members.values())
            is_labelled = any(it[: it.index("reply")] == keys[: keys.index("reply")] for it in members)
            if [run for run, _ in found] == [run for run, _ in samples] and not is_known and not is_labelled:
                members[keys] = found
        return members

    def _is_whole(self, samples: Samples, at: Position) -> bool:
        """Whether a list holds only what the run made. One that is empty here may hold other people's things there."""
        if not at.is_own or len({len(items) for _, items in samples}) > 1:
            return False
        if at.is_in_a_thing:
            return True
        ids = [
            {str(it.get(traits.id_field(it), it)) if isinstance(it, dict) else str(it) for it in items}
            for _, items in samples
        ]
        return bool(ids[0]) and not set.intersection(*ids)


def _is_numbered(items: Sequence[Any]) -> bool:
    fields = (field for item in items if isinstance(item, dict) for field in item.items())
    positions = {value for name, value in fields if traits.is_position(name) and type(value) is int}
    return len(positions) == len(items) > 1 and max(positions) <= len(items)
