"""Collect case files, and deselect the cases that the selection settings leave out."""

from abc import abstractmethod
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_lingtest.cases.suite import Suite, SuiteLoader, is_case_file
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.plugin.execution import Execution, execution_of
from pytest_lingtest.plugin.items import CASE, CaseModule
from pytest_lingtest.plugin.results import recorder_of
from pytest_lingtest.plugin.settings import settings_of
from pytest_lingtest.plugin.verdicts import format_message
from pytest_lingtest.run.selection import select
from pytest_lingtest.text.files import read_text
from pytest_lingtest.workflows.report import check_outputs
from pytest_lingtest.workflows.run import inputs_of, warnings_of


class SuiteCollector(CaseModule):
    """Collects the cases of one suite, wherever `load` gets it from."""

    @abstractmethod
    def load(self, collection: "Collection") -> Suite: ...

    def collect(self) -> list[pytest.Function]:
        try:
            if (collection := _collection_of(self.config)) is None:
                return []
            suite = self.load(collection)
        except LingtestError as error:
            raise self.CollectError(format_message(error, self.config)) from None
        collection.suites[suite] = None
        return list(self.items_of(suite, collection.execution.run))


class CaseFile(SuiteCollector):
    def load(self, collection: "Collection") -> Suite:
        return collection.loader.load(self.path)


def collect_file(path: Path, parent: pytest.Collector) -> CaseFile | None:
    """A file that cannot be read counts as a case file, so that collection reports the error."""
    with suppress(LingtestError):
        if not is_case_file(read_text(path)):
            return None
    return CaseFile.from_parent(parent, path=path)


class Collection:
    """The suites of a session."""

    def __init__(self, config: pytest.Config, execution: Execution) -> None:
        self.execution = execution
        self.loader = SuiteLoader(settings_of(config))
        self.suites: dict[Suite, None] = {}

    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        selected = self._selected(config)
        kept: list[pytest.Item] = []
        dropped: list[pytest.Item] = []
        for item in items:
            bound = item.stash.get(CASE, None)
            (kept if bound is None or (bound.suite, bound.case.id) in selected else dropped).append(item)
        if dropped:
            config.hook.pytest_deselected(items=dropped)
            items[:] = kept

    def _selected(self, config: pytest.Config) -> set[tuple[Suite, str]]:
        """A usage error is recorded, since raising it here would crash an xdist worker."""
        settings, info = settings_of(config), recorder_of(config).info
        suites = [suite for suite in self.suites if suite.cases]
        info.warnings.update(warnings_of(self.suites))
        info.inputs.update(inputs_of(self.suites, settings))
        try:
            check_outputs(settings, sorted(info.inputs))
            cases = select(suites, settings, self.execution.specs.of, info.warnings.add) if suites else []
        except LingtestError as error:
            info.usage_error = str(error)
            return set()
        return {(suite, case.id) for suite, case in cases}


_COLLECTION = pytest.StashKey[Collection | None]()


def _collection_of(config: pytest.Config) -> Collection | None:
    """Invalid settings raise for the first file only. Later calls return None."""
    if _COLLECTION not in config.stash:
        config.stash[_COLLECTION] = None
        config.stash[_COLLECTION] = Collection(config, execution_of(config))
        config.pluginmanager.register(config.stash[_COLLECTION], "lingtest-collection")
    return config.stash[_COLLECTION]
