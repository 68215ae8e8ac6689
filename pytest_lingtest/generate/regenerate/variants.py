"""Three-way merge of the variants of one case."""

from collections.abc import Sequence

from pytest_lingtest.cases.format import TestCase, Variant
from pytest_lingtest.cases.lock import UNKNOWN
from pytest_lingtest.generate.regenerate.changes import Changes
from pytest_lingtest.generate.regenerate.ledger import Ledger
from pytest_lingtest.generate.regenerate.reconcile import both_changed


def merge_variants(case: TestCase, fresh: Sequence[Variant], ledger: Ledger, changes: Changes) -> list[Variant]:
    """Old variants keep their order, and a new one comes after the one that is generated before it."""
    old = {variant.id: variant for variant in case.variants}
    followers: dict[str | None, list[Variant]] = {}
    previous = None
    for new in fresh:
        name = case.id_of(new)
        if new.id in old:
            old[new.id] = _reconciled(name, old[new.id], new, ledger.replace(name, new.fingerprint()), changes)
            previous = new.id
        elif not ledger.is_deleted(name):
            ledger.replace(name, new.fingerprint())
            followers.setdefault(previous, []).append(new)
    generated = {variant.id for variant in fresh}
    merged = followers.get(None, [])
    for variant in old.values():
        is_stale = variant.id not in generated and ledger.forget(case.id_of(variant)) == variant.fingerprint()
        merged += [] if is_stale and not variant.annotations else [variant]
        merged += followers.get(variant.id, ())
    return merged


def _reconciled(name: str, old: Variant, new: Variant, recorded: str | None, changes: Changes) -> Variant:
    if (fingerprint := old.fingerprint()) == new.fingerprint():
        return old
    if fingerprint == recorded:
        return new.changed(**old.annotations)
    changes.edited.append(name)
    if recorded not in (None, UNKNOWN, new.fingerprint()):
        changes.conflicts[name] = both_changed(old, new)
    return old
