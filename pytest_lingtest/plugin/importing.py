"""Keeps pytest from rewriting the asserts of this package, as it does for every plugin's.

A rewritten module cannot use the bytecode that pip compiled. On a fresh install, as in every CI job, compiling ours
again would double the start-up of each process.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

import pytest


class _UsualFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path, target) if name.startswith("pytest_lingtest.") else None

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)


def import_as_usual(config: pytest.Config) -> None:
    """Until the end of the session."""
    finder = _UsualFinder()
    sys.meta_path.insert(0, finder)
    config.add_cleanup(finder.remove)
