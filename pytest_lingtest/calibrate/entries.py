"""Between the entries of case files and the sketches that calibration changes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from pytest_lingtest.cases.format import Entry, Resource, TestCase
from pytest_lingtest.cases.steps import REQUEST_KEYS, Step
from pytest_lingtest.generate.infer.assemble import as_resource, keeping, keys_read
from pytest_lingtest.generate.infer.registry import Registry
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.generate.regenerate.reconcile import is_ours
from pytest_lingtest.request.draft import Draft
from pytest_lingtest.request.render import read
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.record import ABSENT

E = TypeVar("E", bound=Entry)

_FITTED_KEYS = ("needs", "let", *REQUEST_KEYS, "capture", "cleanup")


def is_changeable(entry: Entry) -> bool:
    return is_ours(entry) and not entry.hand_edited


def sketch_of(entry: Entry, spec: Spec) -> Sketch | None:
    """The entry as a sketch, or None if it is no request of the spec's."""
    operation = spec.called(entry.method, entry.path, entry.operation)
    if operation is None or operation.flaw:
        return None
    try:
        draft = read(entry, operation, spec)
        cleanup = _cleanup_draft(entry.cleanup, spec) if entry.cleanup else None
    except Unfillable:
        return None
    only_if_created = bool(entry.cleanup and entry.cleanup.after_status)
    must_create = isinstance(entry, Resource) and entry.expected_status == 201
    return Sketch(draft, tuple(entry.needs), entry.let, entry.capture, cleanup, only_if_created, must_create)


def registry_of(resources: Mapping[str, Resource], spec: Spec) -> Registry:
    registry = Registry(taken=resources)
    for name, resource in resources.items():
        if sketch := sketch_of(resource, spec):
            while registry.name_of(sketch):
                sketch = replace(sketch, twin=sketch.twin + 1)
            registry[name] = sketch
    return registry


def with_request(entry: E, sketch: Sketch) -> E:
    """The entry with another request, and with all that it expects as it was."""
    step = sketch.step()
    return entry.changed(**{key: step.get(key, ABSENT) for key in _FITTED_KEYS})


def resigned(old: E, new: E, *, confirmed: bool) -> E:
    """What calibration did not change stays the generator's, so that regeneration still updates it."""
    is_same = new.fingerprint() == old.fingerprint()
    by = old.origin.by if old.origin and is_same else "calibrate"
    origin: dict[str, Any] = {"confirmed": True} if confirmed or (old.origin and old.origin.confirmed) else {}
    return new.signed(by, **origin)


def resources_for(cases: Iterable[Sketch], registry: Registry, stored: Mapping[str, Resource]) -> dict[str, Resource]:
    """The stored resources as they now are, and the new ones that the cases need.

    A stored one keeps its keys, since files that were not calibrated may read them.
    """
    known = [registry[name] for name in stored if name in registry]
    names, read_keys = keys_read([*cases, *known], registry)
    resources = dict(stored)
    for name, old in stored.items():
        if name in registry and is_changeable(old):
            sketch = keeping(registry[name], {*read_keys[name], *old.let, *old.capture})
            resources[name] = resigned(old, with_request(old, sketch), confirmed=False)
    for name in names:
        if name not in stored:
            resources[name] = as_resource(keeping(registry[name], read_keys[name])).signed("calibrate")
    return resources


def fitted_twin(case: TestCase, sketch: Sketch) -> TestCase:
    """A second case for an operation whose own case stays red."""
    twin = with_request(case, sketch).changed(id=f"{case.id}_fitted", xfail=ABSENT, skip=ABSENT)
    return twin.signed("calibrate", confirmed=True)


def _cleanup_draft(cleanup: Step, spec: Spec) -> Draft:
    operation = spec.called(cleanup.method, cleanup.path, cleanup.operation)
    if operation is None:
        raise Unfillable(f"{cleanup.path} is not in the spec")
    return read(cleanup, operation, spec)
