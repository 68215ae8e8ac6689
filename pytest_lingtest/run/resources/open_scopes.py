"""Scopes that stay open, for tools that send many requests on the same resources."""

from collections.abc import Hashable, Mapping
from typing import Generic, TypeVar

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.run.resources.fixtures import Fixtures
from pytest_lingtest.run.resources.scope import Scope
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.api import Spec

Key = TypeVar("Key", bound=Hashable)

_MAX_OPEN = 200


class OpenScopes(Generic[Key]):
    """`by_key` has the one used longest ago first, which is closed when there are too many."""

    def __init__(self, target: Target, fixtures: Fixtures | None = None) -> None:
        self.target, self._fixtures = target, fixtures
        self.by_key: dict[Key, Scope] = {}
        self.leftovers: list[Leftover] = []

    def get(self, key: Key, resources: Mapping[str, Resource], spec: Spec) -> Scope:
        scope = self.by_key.pop(key, None) or Scope(self.target, resources, spec, fixtures=self._fixtures)
        self.by_key[key] = scope
        if len(self.by_key) > _MAX_OPEN:
            self.close(next(iter(self.by_key)))
        return scope

    def close(self, key: Key) -> None:
        if scope := self.by_key.pop(key, None):
            try:
                scope.__exit__()
            finally:
                self.leftovers += scope.leftovers

    def close_all(self) -> None:
        for key in reversed(list(self.by_key)):
            self.close(key)
