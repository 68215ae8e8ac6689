"""Cases that are each one change to a happy case."""

from collections.abc import Iterable, Mapping, Sequence

from pytest_lingtest.artifacts.cases import Resource, TestCase
from pytest_lingtest.spec.api import Spec


def derive_cases(
    happy: Sequence[TestCase], resources: Mapping[str, Resource], spec: Spec, kinds: Iterable[str]
) -> list[TestCase]:
    return []
