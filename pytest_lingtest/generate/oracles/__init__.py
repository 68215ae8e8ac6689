"""Cases that are each one change to a happy case."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from pytest_lingtest.cases.format import Kind, Resource, TestCase
from pytest_lingtest.generate.oracles.auth import auth_cases
from pytest_lingtest.generate.oracles.boundary import boundary_cases
from pytest_lingtest.generate.oracles.lifecycle import lifecycle_cases
from pytest_lingtest.generate.oracles.negative import negative_cases
from pytest_lingtest.generate.oracles.subject import Subject
from pytest_lingtest.spec.api import Spec

_DERIVERS: dict[Kind, Callable[[Subject], Iterable[TestCase]]] = {
    "boundary": boundary_cases,
    "negative": negative_cases,
    "auth": auth_cases,
    "lifecycle": lifecycle_cases,
}


def derive_cases(
    happy: Sequence[TestCase], resources: Mapping[str, Resource], spec: Spec, kinds: Iterable[str]
) -> list[TestCase]:
    """The unsigned cases of these kinds. Each depends on its own happy case alone; a skipped one gives none."""
    wanted = set(kinds)
    derivers = [derive for kind, derive in _DERIVERS.items() if kind in wanted]
    derived: dict[str, TestCase] = {}
    for case in happy if derivers else ():
        subject = None if case.skip else Subject.of(case, resources, spec)
        if subject and not subject.reach.is_guessed:
            for variant in (variant for derive in derivers for variant in derive(subject)):
                derived.setdefault(variant.id, variant)
    return list(derived.values())
