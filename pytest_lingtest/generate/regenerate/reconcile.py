"""What becomes of one case or resource when the spec gives it anew."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Entry, Resource, TestCase
from pytest_lingtest.cases.lineage import direct_needs, references
from pytest_lingtest.text.record import ABSENT, Record

E = TypeVar("E", bound=Entry)

# Calibration changes requests only, so these keys of a calibrated entry are still the spec's to give.
_FROM_THE_SPEC = ("title", "tags", "expected_status")


def is_ours(entry: Entry) -> bool:
    """Whether generation or calibration once wrote the entry, whatever has happened to it since."""
    return entry.origin is not None and entry.origin.by in ("generate", "calibrate")


def is_untouched(entry: Entry, remembered: str | None) -> bool:
    """Whether the entry still is what the generator wrote."""
    if entry.origin is None or not is_ours(entry) or entry.hand_edited:
        return False
    return entry.origin.by == "generate" or entry.origin.fingerprint == remembered


def notes_of(entry: Record) -> dict[str, Any]:
    """What people add to an entry without changing what it does."""
    return {key: value for key, value in entry.to_json().items() if key == "xfail" or key.startswith("x-")}


def signature(entry: Entry) -> str:
    """The fingerprint of an entry that has just been signed, without working it out again."""
    signed = entry.origin.fingerprint if entry.origin else None
    return signed or entry.fingerprint()


def reconcile(old: E, new: E, remembered: str | None) -> tuple[E, str | None]:
    """The entry to keep, and the conflict, if both sides changed. `remembered` is what the spec gave last time."""
    given = signature(new)
    if old.fingerprint() == given:
        return old, None
    if is_untouched(old, remembered):
        return _successor(old, new.changed(**notes_of(old)), "generate"), None
    if given == remembered:
        return old, None
    if not is_ours(old):
        return old, "yours has the name of a generated one, and was kept"
    if old.hand_edited:
        return old, f"your edit was kept; the generated one has changed, and differs in {_differences(old, new)}"
    kept = _successor(old, old.changed(**_spec_keys(new)), "calibrate")
    if new.changed(**_spec_keys(old)).fingerprint() == remembered:
        return kept, None
    return kept, "the spec has changed, and the calibrated request was kept; run `lingtest calibrate` again"


def _successor(old: Entry, new: E, by: str) -> E:
    """Once confirmed, always confirmed: calibration must not turn a later regression into a skip."""
    return new.signed(by, confirmed=True) if old.origin and old.origin.confirmed else new.signed(by)


def _spec_keys(entry: Entry) -> dict[str, Any]:
    written = entry.to_json()
    return {key: written.get(key, ABSENT) for key in _FROM_THE_SPEC}


def _differences(old: Entry, new: Entry) -> str:
    ours, theirs, ignored = old.to_json(), new.to_json(), {"origin", *notes_of(old)}
    keys = [key for key in ours | theirs if key not in ignored and ours.get(key, ABSENT) != theirs.get(key, ABSENT)]
    return ", ".join(keys)


def renamed(entry: E, names: Mapping[str, str]) -> E:
    """The entry, referring to some resources by other names."""
    if all(name == other for name, other in names.items()):
        return entry
    written = entry.to_json()
    # In two passes, since one name may become another that is itself being changed.
    for name in names:
        written = placeholders.rename(written, name, f"\0{name}")
    for name, other in names.items():
        written = placeholders.rename(written, f"\0{name}", other)
    if "needs" in written:
        written["needs"] = [names.get(name, name) for name in written["needs"]]
    if "like" in written:
        written["like"] = names.get(written["like"], written["like"])
    return entry.model_validate(written)


def mended(
    merged: Mapping[str, Resource],
    cases: Collection[TestCase],
    before: Mapping[str, Resource],
    fresh: Mapping[str, Resource],
) -> dict[str, Resource]:
    """The resources, with each one and each value back that is still referred to. Kept and new entries may disagree."""
    resources = dict(merged)
    if all(merged.get(name) is resource for spare in (before, fresh) for name, resource in spare.items()):
        return resources  # there is no other version to take anything from
    while True:
        _restore(resources, cases, (before, fresh))
        try:
            TopologicalSorter({name: _parents(resource, name) for name, resource in resources.items()}).prepare()
        except CycleError as error:
            # Only an update can have closed the cycle, so the update is what gives way.
            updated = [name for name in error.args[1] if name in before and resources[name] is not before[name]]
            if all(_parents(resources[name], name) == _parents(before[name], name) for name in updated):
                return resources
            resources.update({name: before[name] for name in updated})
        else:
            return resources


def _parents(entry: Entry, name: str | None = None) -> list[str]:
    like = entry.like if isinstance(entry, Resource) else None
    return [*direct_needs(entry, name), *([like] if like else [])]


def _restore(
    resources: dict[str, Resource], cases: Iterable[TestCase], spares: tuple[Mapping[str, Resource], ...]
) -> None:
    waiting: list[Entry] = [*cases, *resources.values()]
    while waiting:
        entry = waiting.pop()
        for name in _parents(entry):
            if name not in resources and (found := [spare[name] for spare in spares if name in spare]):
                resources[name] = found[0]
                waiting.append(found[0])
        for reference in references(entry):
            name = reference.owner or ""
            if name in resources and (complete := _with_value(resources, name, reference.name, spares)):
                resources[name] = complete
                waiting.append(complete)


def _with_value(
    resources: Mapping[str, Resource], name: str, value: str, spares: tuple[Mapping[str, Resource], ...]
) -> Resource | None:
    """The resource with a value that another version of it has; None if it has the value already, or none does."""
    resource = link = resources[name]
    for _ in resources:
        if value in link.capture or value in link.let:
            return None
        if link.like is None or link.like not in resources:
            break
        link = resources[link.like]
    for spare in (spare[name] for spare in spares if name in spare):
        for key in ("capture", "let"):
            if value in getattr(spare, key):
                complete = resource.changed(**{key: getattr(resource, key) | {value: getattr(spare, key)[value]}})
                if resource.origin is None or resource.hand_edited:
                    return complete
                return _successor(resource, complete, resource.origin.by)
    return None
