"""Oracles: cases that are each one change to a happy case, with what must then hold."""

from collections.abc import Callable, Iterable, Sequence

from pytest_lingtest.cases.format import Kind, TestCase
from pytest_lingtest.generate.binding import ResourceGraph
from pytest_lingtest.generate.oracles.auth import auth_cases
from pytest_lingtest.generate.oracles.base_case import BaseCase, Edit, label
from pytest_lingtest.generate.oracles.lifecycle import lifecycle_cases
from pytest_lingtest.generate.oracles.limits import boundary_cases
from pytest_lingtest.generate.oracles.negative import A_NUMBER, OVERFLOW, negative_cases
from pytest_lingtest.generate.oracles.unknown_keys import unknown_key, with_path_edits

__all__ = ["A_NUMBER", "OVERFLOW", "BaseCase", "Edit", "derive_cases", "label", "unknown_key", "with_path_edits"]

_ORACLES: dict[Kind, Callable[[BaseCase], Iterable[TestCase]]] = {
    "boundary": boundary_cases,
    "negative": negative_cases,
    "auth": auth_cases,
    "lifecycle": lifecycle_cases,
}


def derive_cases(happy: Sequence[TestCase], graph: ResourceGraph, kinds: Iterable[str]) -> list[TestCase]:
    """The unsigned cases of these kinds. Each depends on its own happy case alone; a skipped one gives none."""
    wanted = set(kinds)
    oracles = [oracle for kind, oracle in _ORACLES.items() if kind in wanted]
    derived: dict[str, TestCase] = {}
    for case in happy if oracles else ():
        base = None if case.skip else BaseCase.of(case, graph)
        if base and base.verdict.may_be_varied:
            for variant in (variant for oracle in oracles for variant in oracle(base)):
                derived.setdefault(variant.id, variant)
    return list(derived.values())
