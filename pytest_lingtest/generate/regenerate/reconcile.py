"""Three-way merge of one case or resource: as it is in the file, as generated now, and as last generated."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from pytest_lingtest.cases.format import Entry, Resource, TestCase, Variant
from pytest_lingtest.cases.lineage import direct_needs, references
from pytest_lingtest.cases.lock import UNKNOWN
from pytest_lingtest.generate.regenerate.changes import differences
from pytest_lingtest.text.record import ABSENT

E = TypeVar("E", bound=Entry)

# Calibration changes requests only, so these keys of a calibrated entry still come from the spec.
_FROM_THE_SPEC = ("title", "tags", "expected_status", "only_variants")


def is_untouched(entry: Entry, recorded: str | None) -> bool:
    """Whether the entry still is what the generator wrote."""
    if entry.origin is None or not entry.is_generated or entry.hand_edited:
        return False
    return entry.origin.by == "generate" or entry.origin.fingerprint == recorded


def signed_fingerprint(entry: Entry) -> str:
    """The fingerprint of an entry that has just been signed, without working it out again."""
    signed = entry.origin.fingerprint if entry.origin else None
    return signed or entry.fingerprint()


def reconcile(old: E, new: E, recorded: str | None) -> tuple[E, str | None]:
    """The entry to keep, and the conflict, if both sides changed. `recorded` is the last generated fingerprint."""
    fingerprint = signed_fingerprint(new)
    if old.fingerprint() == fingerprint:
        # Whatever the lock file said of it, it is no edit.
        return old.signed_again() if old.is_generated and old.hand_edited else old, None
    if is_untouched(old, recorded) or _is_repinned(old, new):
        return _signed_update(old, new.changed(**old.annotations), "generate"), None
    if recorded in (fingerprint, UNKNOWN):
        return old, None
    if not old.is_generated:
        return old, "yours has the name of a generated one, and was kept"
    if old.hand_edited:
        return old, both_changed(old, new) if recorded else None
    kept = _signed_update(old, old.changed(**_spec_keys(new)), "calibrate")
    if new.changed(**_spec_keys(old)).fingerprint() == recorded:
        return kept, None
    return kept, "the spec has changed, and the calibrated request was kept; run `lingtest calibrate` again"


def _is_repinned(old: Entry, new: Entry) -> bool:
    """A pin has put a fixture in the place of a request, or back, so what calibration fitted no longer applies."""
    differs = isinstance(old, Resource) and isinstance(new, Resource) and old.fixture != new.fixture
    return differs and old.is_generated and not old.hand_edited


def _signed_update(old: Entry, new: E, by: str) -> E:
    """`confirmed` is kept, so that calibration cannot turn a later regression into a skip."""
    return new.signed(by, confirmed=True) if old.origin and old.origin.confirmed else new.signed(by)


def _spec_keys(entry: Entry) -> dict[str, Any]:
    written = entry.to_json()
    return {key: written.get(key, ABSENT) for key in _FROM_THE_SPEC}


def both_changed(old: Entry | Variant, new: Entry | Variant) -> str:
    keys = ", ".join(differences(old, new, old.annotations))
    return f"your edit was kept; the generated one has changed, and differs in {keys}"


def with_references_restored(
    merged: Mapping[str, Resource],
    cases: Collection[TestCase],
    before: Mapping[str, Resource],
    fresh: Mapping[str, Resource],
) -> dict[str, Resource]:
    """The merged resources, plus the resources and values that the merge dropped and that are still referred to."""
    resources = dict(merged)
    if all(merged.get(name) is resource for version in (before, fresh) for name, resource in version.items()):
        return resources  # there is no other version to take anything from
    while True:
        _restore(resources, cases, (before, fresh))
        try:
            TopologicalSorter({name: _parents(resource, name) for name, resource in resources.items()}).prepare()
        except CycleError as error:
            # Only an update can have closed the cycle, so the update is undone.
            updated = [name for name in error.args[1] if name in before and resources[name] is not before[name]]
            if all(_parents(resources[name], name) == _parents(before[name], name) for name in updated):
                return resources
            resources.update({name: before[name] for name in updated})
        else:
            return resources


def _parents(entry: Entry | Variant, name: str | None = None) -> list[str]:
    like = entry.like if isinstance(entry, Resource) else None
    return [*direct_needs(entry, name), *([like] if like else [])]


def _restore(
    resources: dict[str, Resource], cases: Iterable[TestCase], versions: tuple[Mapping[str, Resource], ...]
) -> None:
    waiting: list[Entry | Variant] = [*(part for case in cases for part in case.parts().values()), *resources.values()]
    while waiting:
        entry = waiting.pop()
        for name in _parents(entry):
            if name not in resources and (found := [version[name] for version in versions if name in version]):
                resources[name] = found[0]
                waiting.append(found[0])
        for reference in references(entry):
            name = reference.owner or ""
            if name in resources and (complete := _with_value(resources, name, reference.name, versions)):
                resources[name] = complete
                waiting.append(complete)


def _with_value(
    resources: Mapping[str, Resource], name: str, value: str, versions: tuple[Mapping[str, Resource], ...]
) -> Resource | None:
    """The resource with a value that another version of it has; None if it has the value already, or none does."""
    resource = link = resources[name]
    for _ in resources:
        if link.fixture or value in link.capture or value in link.let:
            return None
        if link.like is None or link.like not in resources:
            break
        link = resources[link.like]
    for version in (version[name] for version in versions if name in version):
        for key in ("capture", "let"):
            if value in getattr(version, key):
                complete = resource.changed(**{key: getattr(resource, key) | {value: getattr(version, key)[value]}})
                if resource.origin is None or resource.hand_edited:
                    return complete
                return _signed_update(resource, complete, resource.origin.by)
    return None
