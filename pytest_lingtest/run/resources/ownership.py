"""Whether the thing that a creation returned is new, and so may be changed and deleted.

`lingtest export` copies this module beside its tests, so it imports only the standard library.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Look = Callable[[], Any]
"""Sends a read, and gives its JSON. None means that it was refused, or found nothing."""

LAG_WAITS_S = (0.1, 0.4, 1.0)
"""A server may take a moment to show what it has made."""

# A list this short is not one page of several.
_SURELY_WHOLE = 10
_SHORTEST_MARKER = 12


@dataclass(frozen=True)
class Key:
    """`field` is where the reply had the value. It is None for a key from a header or from the request."""

    field: str | None
    value: Any

    def names(self, thing: dict[str, Any]) -> bool:
        text = str(self.value)
        if self.field in thing:
            return f"/{thing[str(self.field)]}".endswith(f"/{text}")  # perhaps in a resource name
        # A number under any other name may be a count.
        fields = [name for name in thing if name.lower().endswith("id") and len(name) <= 4]
        return any(str(thing[name]) == text for name in (fields if text.isdigit() else thing))


@dataclass(frozen=True)
class Creation:
    """`markers` are the values that the request held and nothing else has. `before` is what was read beforehand."""

    markers: Sequence[str]
    sent: Any
    status: int
    reply: Any
    key: Key
    before: Any = None
    answers_201: bool = False
    shows: Mapping[str, Any] | None = None
    """For a thing without a marker of its own: fields with a new parent's key or marker, which no old thing has."""


def is_marked(value: Any, markers: Sequence[str]) -> bool:
    return isinstance(value, str) and any(marker.lower() in value.lower() for marker in markers)


def doubt(by: str | None, made: Creation, read: Look | None, listing: Look | None) -> str | None:
    """Why a key that does not hold the marker may be another thing's. `by` is the proof, if the step has one."""
    if by is None:
        against = _evidence_against(made)
        return against and f"{against}; run `lingtest generate`, so that the cases get proofs"
    if by == "marker":
        return _doubt_by_marker(made, read, listing)
    if by == "absence":
        return _doubt_by_absence(made, read, listing)
    return "its key does not hold the run's marker" if by == "key" else "no thing that the run made is in its path"


def _doubt_by_marker(made: Creation, read: Look | None, listing: Look | None) -> str | None:
    """None if a reply about that very key shows the marker. The reply to a queued write is about its task."""
    holders = _named(made.reply, made.key) if made.status != 202 else []
    if _shows_a_new_parent(made):
        return None
    shown = {name for thing in holders for name in _marked_fields(thing, made.markers)}
    # Under another name, it may be a task's account of what it will make.
    if shown & _marked_fields(made.sent, made.markers) or (shown and not read and not listing):
        return None
    if read and (thing := read()) is not None:
        is_shown = _marked_fields(thing[0] if isinstance(thing, list) and len(thing) == 1 else thing, made.markers)
        return None if is_shown else f"the thing that has the key {made.key.value} does not show the run's marker"
    if listing and any(_marked_fields(thing, made.markers) for thing in _named(listing(), made.key)):
        return None
    return f"no reply about the key {made.key.value} shows the run's marker"


def _shows_a_new_parent(made: Creation) -> bool:
    holders = _named(made.reply, made.key) if made.status == 201 else []
    return any(_has(thing.get(name), value) for thing in holders for name, value in (made.shows or {}).items())


def _has(shown: Any, value: Any) -> bool:
    return shown == value or (isinstance(value, str) and len(value) >= _SHORTEST_MARKER and is_marked(shown, [value]))


def _doubt_by_absence(made: Creation, read: Look | None, listing: Look | None) -> str | None:
    """None if the key was not there before, and is now."""
    if listing is None:
        is_new = made.before is None and read is not None and read() is not None
        return None if is_new else f"the key {made.key.value} was there before, or is not there now"
    if made.before is None:
        return "the list could not be read beforehand"
    if was_there(made.before, made.key):
        return f"the key {made.key.value} was in the list before, and that thing may now be overwritten"
    is_shown = made.status == 201 and any(_marked_fields(it, made.markers) for it in _named(made.reply, made.key))
    if is_shown or _shows_a_new_parent(made):
        return None  # wherever in a long list it is
    if not _named(after := listing(), made.key):
        return f"the key {made.key.value} is not in the list afterwards"
    size = len(items_of(made.before))
    if made.status != 201 and len(items_of(after)) <= size >= _SURELY_WHOLE:
        return f"the list did not grow, so the key {made.key.value} may have come from a later page"
    return None


def was_there(before: Any, key: Key) -> bool:
    return bool(_named(before, key))


def _evidence_against(made: Creation) -> str | None:
    """For a file without proofs: what shows that the key is another thing's."""
    if made.answers_201 and made.status == 200:
        return "the server answered 200, and not the 201 of a new thing"
    holders = _named(made.reply, made.key)
    if any(_marked_fields(thing, made.markers) for thing in holders):
        return None
    if len(items_of(made.reply)) > 1 and any(thing in items_of(made.reply) for thing in holders):
        return "the reply is a list"
    names = _marked_fields(made.sent, made.markers)
    other = next(
        (name for thing in holders for name in names if thing.get(name) and isinstance(thing[name], str)), None
    )
    return f"the reply shows another thing's {other}" if other else None


def is_another(made: Any, read: Any, markers: Sequence[str]) -> bool:
    """Whether a read has another text in a field where the creation's reply had the marker."""
    names = _marked_fields(made, markers) if not _marked_fields(read, markers) else ()
    return any(thing.get(name) and isinstance(thing[name], str) for thing in _objects(read) for name in names)


def find_marked(listing: Any, markers: Sequence[str]) -> dict[str, Any] | None:
    """The one item of a list that shows the marker."""
    found = [item for item in items_of(listing) if _marked_fields(item, markers)]
    return found[0] if len(found) == 1 else None


def items_of(listing: Any) -> list[dict[str, Any]]:
    """The objects of a list: bare, in an envelope, or on several pages."""
    if isinstance(listing, tuple):
        return [item for page in listing for item in items_of(page)]
    if isinstance(listing, list):
        return [item for item in listing if isinstance(item, dict)]
    return [item for inner in listing.values() for item in items_of(inner)] if isinstance(listing, dict) else []


def _named(document: Any, key: Key) -> list[dict[str, Any]]:
    """The objects that have the key. Those inside a list's items are other things."""
    if isinstance(document, tuple):
        return [thing for page in document for thing in _named(page, key)]
    plain = [{"id": item} for item in document if isinstance(item, str | int)] if isinstance(document, list) else []
    wrapped = (inner for item in items_of(document) for inner in _objects(item) if inner is item or "id" not in item)
    return [thing for thing in (*_objects(document), *wrapped, *plain) if key.names(thing)]


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        for inner in value.values():
            yield from _objects(inner)


def _marked_fields(thing: Any, markers: Sequence[str]) -> set[str]:
    """Of a thing and its parts. A part with an id besides the thing's is another thing, and so is an item of a list."""
    if not isinstance(thing, dict):
        return set()
    own = {name for name, value in thing.items() if is_marked(value, markers)}
    parts = (part for part in thing.values() if isinstance(part, dict) and not ("id" in part and "id" in thing))
    return own.union(*(_marked_fields(part, markers) for part in parts))
