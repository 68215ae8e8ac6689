"""Cases as ordinary `pytest.Function` items, so that fixtures and other plugins treat them as any test."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_lingtest.artifacts.report import TestResult
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.plugin import fixtures
from pytest_lingtest.report.text import printable
from pytest_lingtest.run.results import file_name


@dataclass(frozen=True)
class Case:
    """What an item stands for."""

    suite: Suite
    case: TestCase
    path: Path
    file: str

    def placed(self, result: TestResult) -> TestResult:
        """The result with the file's name as it was at collection, since a fixture may change the working folder."""
        return result if result.file == self.file else result.model_copy(update={"file": self.file})

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, (self.suite.line_of(self.case.id) or 1) - 1, printable(self.case.id)


CASE = pytest.StashKey[Case]()


@dataclass(frozen=True)
class _Pattern:
    """What pytest made of a case that nothing parametrises, for the other cases with its marks.

    They get the same fixtures, but declare only overrides, which other plugins must see: pytest-rerunfailures tries a
    failed one again. Having pytest look up our defaults for each would add a twentieth to a run.
    """

    test: Callable[[], None]
    fixture_names: tuple[str, ...]

    def item(self, parent: pytest.Module, name: str) -> pytest.Function:
        item = pytest.Function.from_parent(parent, name=name, callobj=self.test)
        item.fixturenames = list(self.fixture_names)
        return item


class CaseModule(pytest.Module):
    """A suite as a module, which is the only parent under which pytest parametrises a test by its fixtures."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.obj = ModuleType(self.path.stem)
        self.obj.__file__ = str(self.path)

    def funcnamefilter(self, name: str) -> bool:
        return True

    def items_of(self, suite: Suite, run: Callable[[], None]) -> Iterator[pytest.Function]:
        """An item for each case, or several under a parametrised fixture."""
        file = file_name(self.path)
        patterns: dict[tuple[str, ...], _Pattern] = {}
        for case in suite.cases:
            name, marks = printable(case.id), _marks_of(case)
            if marks in patterns:
                items = [patterns[marks].item(self, name)]
            else:
                items = self._generate(name, self._test_function(run, marks, fixtures.NAMES))
                if len(items) == 1 and not hasattr(items[0], "callspec"):
                    test = self._test_function(run, marks, fixtures.overridden(self.config))
                    patterns[marks] = _Pattern(test, tuple(items[0].fixturenames))
            for item in items:
                self._bind(item, Case(suite, case, self.path, file))
                yield item

    def _test_function(self, run: Callable[[], None], marks: Sequence[str], uses: Sequence[str]) -> Callable[[], None]:
        # The fixtures are not parameters, since a traceback would print their values.
        def case() -> None:
            __tracebackhide__ = True
            run()

        if uses:
            pytest.mark.usefixtures(*uses)(case)
        for mark in marks:
            register_mark(self.config, mark)
            getattr(pytest.mark, mark)(case)
        return case

    def _generate(self, name: str, test: Callable[[], None]) -> list[pytest.Function]:
        """The items that pytest makes of a test function of this name."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(vars(self.obj), name, test)
            return list(self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=test) or ())

    def _bind(self, item: pytest.Function, bound: Case) -> None:
        item.stash[CASE] = bound
        # pytest makes parametrised items itself, so a subclass could not say where they come from.
        item.reportinfo = bound.reportinfo  # type: ignore[method-assign]
        if bound.case.title and self.config.getoption("allure_report_dir", None):
            item.add_marker(pytest.mark.allure_description(bound.case.title))
        if bound.case.skip:
            item.add_marker(pytest.mark.skip(reason=printable(bound.case.skip)))


def release(item: pytest.Item) -> None:
    """Undo an item's tie to its case."""
    if CASE in item.stash:
        del item.stash[CASE], item.reportinfo


def register_mark(config: pytest.Config, name: str) -> None:
    """Tags are known only once cases are read, and `--strict-markers` refuses a mark that was not declared."""
    if not any(line.startswith((f"{name}:", f"{name}(")) or line == name for line in config.getini("markers")):
        config.addinivalue_line("markers", f"{name}: API cases with this tag.")


def _marks_of(case: TestCase) -> tuple[str, ...]:
    tags = ("tag_" + re.sub(r"\W+", "_", tag) for tag in case.tags)
    return tuple(dict.fromkeys(("lingtest", f"kind_{case.kind}", *tags)))
