"""Writes calibrated steps back into the entries of case files."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from pytest_lingtest.cases.format import Entry, Resource, TestCase
from pytest_lingtest.cases.steps import REQUEST_KEYS
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph, as_resource, outputs_read, pruned
from pytest_lingtest.request.data import Place
from pytest_lingtest.text.record import ABSENT

E = TypeVar("E", bound=Entry)

_FITTED_KEYS = ("needs", "let", *REQUEST_KEYS, "wait", "capture", "proof", "cleanup")


def is_changeable(entry: Entry) -> bool:
    return entry.is_generated and not entry.hand_edited


def is_learnt(entry: Entry) -> bool:
    """Whether it is as calibration wrote it."""
    return is_changeable(entry) and entry.origin is not None and entry.origin.by == "calibrate"


def with_request(entry: E, step: BoundStep) -> E:
    """The entry with another request, and with all that it expects as it was."""
    keys = step.to_json()
    fitted = (*_FITTED_KEYS, "auth") if step.maker else _FITTED_KEYS
    return entry.changed(**{key: keys.get(key, ABSENT) for key in fitted})


def signed_again(old: E, new: E, *, confirmed: bool) -> E:
    """What calibration did not change stays the generator's, so that regeneration still updates it."""
    is_same = new.fingerprint() == old.fingerprint()
    by = old.origin.by if old.origin and is_same else "calibrate"
    origin: dict[str, Any] = {"confirmed": True} if confirmed or (old.origin and old.origin.confirmed) else {}
    return new.signed(by, **origin)


def with_value(entry: E, step: BoundStep, place: Place, value: Any) -> E:
    """`step` is the entry's request as it is."""
    changed = replace(step, request=step.request.put(place, value))
    return signed_again(entry, with_request(entry, changed), confirmed=False)


def resources_for(steps: Iterable[BoundStep], graph: ResourceGraph) -> dict[str, Resource]:
    """The stored resources as they now are, and the new ones that the steps need.

    A stored one keeps its outputs, since files that were not calibrated may read them.
    """
    readers = [*steps, *(graph[name] for name in graph.stored if name in graph)]
    read, resources = outputs_read(readers, graph), dict(graph.stored)
    resources |= {
        name: it.signed("calibrate") for name, it in graph.fixtures_of(readers).items() if name not in resources
    }
    for name, old in graph.stored.items():
        if name in graph and is_changeable(old):
            step = pruned(graph[name], {*read.get(name, ()), *old.let, *old.capture})
            resources[name] = signed_again(old, with_request(old, step), confirmed=False)
    new = (name for name in read if name not in graph.stored)
    return resources | {name: as_resource(pruned(graph[name], read[name])).signed("calibrate") for name in new}


def fitted_copy(case: TestCase, step: BoundStep) -> TestCase:
    """A second case for an operation whose own case stays red."""
    copy = with_request(case, step).changed(id=f"{case.id}_fitted", xfail=ABSENT, skip=ABSENT, variants=ABSENT)
    return copy.signed("calibrate", confirmed=True)
