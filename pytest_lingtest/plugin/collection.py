"""Collect cases as ordinary `pytest.Function` items, so that fixtures and other plugins treat them as any test."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from types import ModuleType
from typing import Any

import pytest

from pytest_lingtest.cases.fixtures import fixture_names
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.suite import Suite, SuiteLoader
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.plugin import FIXTURES
from pytest_lingtest.plugin.async_fixtures import needs_anyio
from pytest_lingtest.plugin.execution import CASE, BoundCase, Execution, execution_of, is_default_fixture
from pytest_lingtest.plugin.flags import COMMANDS, given_actions
from pytest_lingtest.plugin.marks import declared_mark, selection_marks, used_fixtures, written_mark
from pytest_lingtest.plugin.messages import format_message
from pytest_lingtest.plugin.results import recorder_of
from pytest_lingtest.plugin.settings import settings_of
from pytest_lingtest.report.text import printable
from pytest_lingtest.run.runner import file_name
from pytest_lingtest.run.selection import select
from pytest_lingtest.workflows.report import check_outputs
from pytest_lingtest.workflows.run import inputs_of, require_snapshots_readable, warnings_of


class CaseFile(pytest.Module):
    """A suite as a module, which is the only parent under which pytest parametrises a test by its fixtures."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.obj = ModuleType(self.path.stem)
        self.obj.__file__ = str(self.path)

    def load(self, collection: "Collection") -> Suite:
        return collection.loader.load(self.path)

    def collect(self) -> list[pytest.Function]:
        try:
            return self.items_in(collection) if (collection := _collection_of(self.config)) else []
        except LingtestError as error:
            raise self.CollectError(format_message(error, self.config)) from None

    def items_in(self, collection: "Collection") -> list[pytest.Function]:
        suite = self.load(collection)
        require_snapshots_readable([suite])
        items = list(self._items_of(suite, collection.execution.run))
        collection.suites[suite] = None
        return items

    def funcnamefilter(self, name: str) -> bool:
        return True

    def _items_of(self, suite: Suite, run: Callable[[pytest.Function], None]) -> Iterator[pytest.Function]:
        """An item for each case, or several under a parametrised fixture."""
        file = file_name(self.path)
        # pytest itself parametrises by marks and fixtures only, so it need not be asked twice about one function.
        ask_again = self._has_generate_tests_hook()
        function_of = self._test_functions(suite, run, may_be_parametrised=ask_again)
        unparametrised: dict[Callable[..., None], pytest.Function] = {}
        for case in suite.cases:
            name, test = printable(case.id), function_of(case)
            if test in unparametrised:
                fixtures = _fixture_info(unparametrised[test])
                items = [pytest.Function.from_parent(self, name=name, callobj=test, fixtureinfo=fixtures)]
            else:
                items = self._make_items(name, test)
                if not ask_again and len(items) == 1 and not hasattr(items[0], "callspec"):
                    unparametrised[test] = items[0]
            for item in items:
                self._bind(item, BoundCase(suite, case, self.path, file))
                yield item

    def _test_functions(
        self, suite: Suite, run: Callable[[pytest.Function], None], *, may_be_parametrised: bool
    ) -> Callable[[TestCase], Callable[..., None]]:
        """Cases with the same marks and fixtures share one function."""
        fixtures_with = cache(partial(self._fixtures_to_use, run, may_be_parametrised=may_be_parametrised))
        has_fixtures = any(resource.fixture for resource in suite.resources.values())
        functions: dict[object, Callable[..., None]] = {}

        def function_of(case: TestCase) -> Callable[..., None]:
            own = tuple(fixture_names(case, suite.resources)) if has_fixtures else ()
            names = selection_marks(case)
            if (key := (names, own, repr(case.marks))) not in functions:
                marks = [declared_mark(self.config, name) for name in names]
                marks += [written_mark(mark, self.path, suite.line_of(case.id) or 1) for mark in case.marks]
                functions[key] = _test_function(run, fixtures_with((*own, *used_fixtures(case))), marks)
            return functions[key]

        return function_of

    def _has_generate_tests_hook(self) -> bool:
        """Whether a plugin or a conftest.py implements `pytest_generate_tests`, which must then see every case."""
        hooks = self.ihook.pytest_generate_tests.get_hookimpls()
        return any(not hook.function.__module__.startswith("_pytest.") for hook in hooks)

    def _fixtures_to_use(
        self, run: Callable[[pytest.Function], None], own: Sequence[str], *, may_be_parametrised: bool
    ) -> Sequence[str]:
        """Ours and a case's `own`. The default client is left out: it changes nothing unless a fixture asks for it.

        pytest has no public way to tell whether a fixture is overridden. If it does not tell, all four are used.
        """
        found = self._definitions(run, [*FIXTURES, *own])
        clients = found.get("lingtest_client", ())
        is_unused = clients and all(map(is_default_fixture, clients)) and not may_be_parametrised
        names = [name for name in FIXTURES if not (is_unused and name == "lingtest_client")] + list(own)

        def overrides_backend() -> bool:
            return len(self._definitions(run, ["anyio_backend"]).get("anyio_backend", ())) > 1

        functions = (each.func for definitions in found.values() for each in definitions)
        uses_anyio = needs_anyio(self.config, functions, overrides_backend=overrides_backend)
        return ["anyio_backend", *names] if uses_anyio else names

    def _definitions(self, run: Callable[[pytest.Function], None], names: Sequence[str]) -> dict[str, Sequence[Any]]:
        """The definitions of each fixture that a case would have if it requested these."""
        probe = pytest.Function.from_parent(self, name="probe", callobj=_test_function(run, names, ()))
        return getattr(_fixture_info(probe), "name2fixturedefs", {})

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
            item.add_marker(_own_skip(bound.case))


def _own_skip(case: TestCase) -> pytest.MarkDecorator:
    return pytest.mark.skip(reason=printable(case.skip or ""))


def copy_of(item: pytest.Function) -> pytest.Function:
    """An item can be set up only once. The copy lacks the case's own `skip`, which calibration may lift."""
    assert item.parent is not None
    same = {"name": item.name, "originalname": item.originalname, "callspec": getattr(item, "callspec", None)}
    copy = pytest.Function.from_parent(item.parent, callobj=item.obj, fixtureinfo=_fixture_info(item), **same)
    vars(copy).update(vars(item) | vars(copy))  # with what hooks have set
    copy.stash[CASE] = bound = item.stash[CASE]
    copy.own_markers = [mark for mark in item.own_markers if mark != _own_skip(bound.case).mark]
    copy.keywords.update({mark.name: mark for mark in copy.own_markers})
    return copy


def _test_function(
    run: Callable[[pytest.Function], None], fixtures: Sequence[str], marks: Sequence[pytest.MarkDecorator]
) -> Callable[..., None]:
    # The fixtures are not parameters, since a traceback would print their values.
    @pytest.mark.usefixtures(*fixtures)
    def case(request: pytest.FixtureRequest) -> None:
        __tracebackhide__ = True
        run(request.node)

    for mark in marks:
        mark(case)
    return case


def _fixture_info(like: pytest.Function) -> Any:
    """A copy of what pytest resolved for a test of the same function. Resolving it again doubles collection time.

    pytest documents the `fixtureinfo` argument but not this attribute. Without it, None has pytest resolve them.
    """
    info: Any = getattr(like, "_fixtureinfo", None)
    return info and replace(info, names_closure=list(like.fixturenames))


class Collection:
    """The suites of a session. It deselects the cases that the selection settings leave out."""

    def __init__(self, config: pytest.Config, execution: Execution) -> None:
        self.execution = execution
        self.loader = SuiteLoader(settings_of(config))
        self.suites: dict[Suite, None] = {}

    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if given_actions(config) & COMMANDS:  # they apply the settings themselves
            return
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


def collect_again(session: pytest.Session, items: Iterable[pytest.Function]) -> list[pytest.Item]:
    """The items that the files of these now have, as the hooks of collection mark and select them."""
    collection = _collection_of(session.config)
    assert collection is not None
    collection.loader = SuiteLoader(settings_of(session.config))
    again: list[pytest.Item] = []
    for file in dict.fromkeys(item.getparent(CaseFile) for item in items):
        assert file is not None
        for item in file.items_in(collection):
            item.ihook.pytest_itemcollected(item=item)
            again.append(item)
    session.config.hook.pytest_collection_modifyitems(session=session, config=session.config, items=again)
    return again
