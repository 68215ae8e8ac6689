"""Cases as ordinary `pytest.Function` items, so that fixtures and other plugins treat them as any test."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_lingtest.artifacts.report import TestResult
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.plugin import FIXTURES
from pytest_lingtest.report.text import printable
from pytest_lingtest.run.runner import file_name


@dataclass(frozen=True)
class BoundCase:
    """The case that a pytest item runs, and where it is written."""

    suite: Suite
    case: TestCase
    path: Path
    file: str

    def with_file_name(self, result: TestResult) -> TestResult:
        """The result with the file's name as it was at collection, since a fixture may change the working folder."""
        return result if result.file == self.file else result.model_copy(update={"file": self.file})

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, (self.suite.line_of(self.case.id) or 1) - 1, printable(self.case.id)


CASE = pytest.StashKey[BoundCase]()


class CaseModule(pytest.Module):
    """A suite as a module, which is the only parent under which pytest parametrises a test by its fixtures."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.obj = ModuleType(self.path.stem)
        self.obj.__file__ = str(self.path)

    def funcnamefilter(self, name: str) -> bool:
        return True

    def items_of(self, suite: Suite, run: Callable[[pytest.Function], None]) -> Iterator[pytest.Function]:
        """An item for each case, or several under a parametrised fixture."""
        file = file_name(self.path)
        function_with = cache(partial(self._test_function, run))  # cases with the same marks share one
        # pytest itself parametrises by marks and fixtures only, so it need not be asked twice about one function.
        ask_again = self._has_generate_tests_hook()
        unparametrised = set()
        for case in suite.cases:
            name, test = printable(case.id), function_with(_marks_of(case))
            if test in unparametrised:
                items = [pytest.Function.from_parent(self, name=name, callobj=test)]
            else:
                items = self._make_items(name, test)
                if not ask_again and len(items) == 1 and not hasattr(items[0], "callspec"):
                    unparametrised.add(test)
            for item in items:
                self._bind(item, BoundCase(suite, case, self.path, file))
                yield item

    def _has_generate_tests_hook(self) -> bool:
        """Whether a plugin or a conftest.py implements `pytest_generate_tests`, which must then see every case."""
        hooks = self.ihook.pytest_generate_tests.get_hookimpls()
        return any(not hook.function.__module__.startswith("_pytest.") for hook in hooks)

    def _test_function(self, run: Callable[[pytest.Function], None], marks: Sequence[str]) -> Callable[..., None]:
        # Our fixtures are not parameters, since a traceback would print their values.
        @pytest.mark.usefixtures(*FIXTURES)
        def case(request: pytest.FixtureRequest) -> None:
            __tracebackhide__ = True
            run(request.node)

        for mark in marks:
            register_mark(self.config, mark)
            getattr(pytest.mark, mark)(case)
        return case

    def _make_items(self, name: str, test: Callable[..., None]) -> list[pytest.Function]:
        """The items that pytest makes of a test function of this name."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(vars(self.obj), name, test)
            return list(self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=test) or ())

    def _bind(self, item: pytest.Function, bound: BoundCase) -> None:
        item.stash[CASE] = bound
        # pytest makes parametrised items itself, so a subclass could not override `reportinfo`.
        item.reportinfo = bound.reportinfo  # type: ignore[method-assign]
        if bound.case.title and self.config.getoption("allure_report_dir", None):
            item.add_marker(pytest.mark.allure_description(bound.case.title))
        if bound.case.skip:
            item.add_marker(pytest.mark.skip(reason=printable(bound.case.skip)))


def register_mark(config: pytest.Config, name: str) -> None:
    """Tags are known only once cases are read, and `--strict-markers` refuses a mark that was not declared."""
    if not any(line.startswith((f"{name}:", f"{name}(")) or line == name for line in config.getini("markers")):
        config.addinivalue_line("markers", f"{name}: API cases with this tag.")


def _marks_of(case: TestCase) -> tuple[str, ...]:
    tags = ("tag_" + re.sub(r"\W+", "_", tag) for tag in case.tags)
    return tuple(dict.fromkeys(("lingtest", f"kind_{case.kind}", *tags)))
