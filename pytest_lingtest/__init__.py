"""API tests from specs, as case files that pytest collects.

What `__all__` does not name is private. Each name is imported on first use, since pytest loads this module at start-up.

PYTEST_DONT_REWRITE, so that a program may import it before it calls `pytest.main`.
"""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from pytest_lingtest.artifacts.report import RunReport, TestResult
    from pytest_lingtest.cases.format import TestCase
    from pytest_lingtest.errors import LingtestError
    from pytest_lingtest.sdk import analyze, diagnose, diff_specs, generate_cases, plan, run_cases, snapshot_cases
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(f"{__name__}.{_HOMES.get(name, 'sdk')}"), name)


__all__ = [
    "LingtestError",
    "RunReport",
    "TestCase",
    "TestResult",
    "analyze",
    "diagnose",
    "diff_specs",
    "generate_cases",
    "plan",
    "run_cases",
    "snapshot_cases",
]

_HOMES = {
    "LingtestError": "errors",
    "RunReport": "artifacts.report",
    "TestCase": "cases.format",
    "TestResult": "artifacts.report",
}


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
