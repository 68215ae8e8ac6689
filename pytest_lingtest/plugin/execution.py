"""Run each case with the values of its fixtures, and record its result."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import httpx
import pytest

from pytest_lingtest.artifacts.report import TestResult
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.plugin import FIXTURES, verdicts
from pytest_lingtest.plugin.async_fixtures import AsyncFixtures, is_unhandled, refusal
from pytest_lingtest.plugin.connection import Connection, LazyClient
from pytest_lingtest.plugin.messages import format_message, with_short_paths
from pytest_lingtest.plugin.resets import Resets, is_for_one_test
from pytest_lingtest.plugin.results import recorder_of
from pytest_lingtest.plugin.settings import hooks_of, settings_of
from pytest_lingtest.report.text import printable
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.resources import Fixtures
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.runner import case_writes, result_of
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.workflows.run import SpecCache

if TYPE_CHECKING:
    from pytest_lingtest.spec.api import Spec


class BoundCase(NamedTuple):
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
_RESULT = pytest.StashKey[TestResult]()
_DEFAULT_CLIENT = pytest.StashKey[LazyClient]()


class Execution:
    def __init__(self, config: pytest.Config) -> None:
        self.hooks = hooks_of(config)
        self.specs = SpecCache(settings_of(config), self.hooks)
        self._connection = Connection(config)
        self.async_fixtures = AsyncFixtures(self._connection.release)
        self.resets = Resets(config, self._connection)
        self.is_recording = True  # a command's set-ups are no results
        self._recorder = recorder_of(config)
        self._bad_specs: dict[Suite, LingtestError] = {}
        self._fixtures_in_use: set[str] = set()
        self._suites_in_use: dict[Suite, None] = {}

    def run(self, item: pytest.Function) -> None:
        """The body of every case's test."""
        __tracebackhide__ = True
        bound = item.stash[CASE]
        self._fixtures_in_use.update(item.fixturenames)
        try:
            result = self._result(item, bound)
        except LingtestError as error:
            problem = format_message(self._connection.redact(str(error)), item.config)
            result = result_of(bound.case, bound.suite, "error", error=problem)
        if result.error:
            result = result.model_copy(update={"error": with_short_paths(result.error, item.config)})
        item.stash[_RESULT] = result = bound.with_file_name(result)
        verdicts.raise_outcome(result)

    def target_for(self, item: pytest.Function) -> Target:
        """The API as the item's fixtures give it, on their event loop. Valid until they are torn down."""
        values: list[Any] = [item.funcargs.get(name) for name in FIXTURES]
        base_url, auth, variables, given = values
        client = _client_to_use(item, given)
        loop = self.async_fixtures.loop_for(item, client)
        target = self._connection.view(item, base_url, auth, variables, client, loop)
        if self.resets.is_active:
            target.is_rolled_back = self.resets.is_known and _uses_the_tests_database(item, target)
        if loop is None:
            target.start_app()
        return target

    @contextmanager
    def running(self, item: pytest.Function) -> Iterator[Target]:
        """For a command that works in the place of an item's case."""
        self._fixtures_in_use.update(item.fixturenames)
        with self.resets:
            yield self.target_for(item)

    def _result(self, item: pytest.Function, bound: BoundCase) -> TestResult:
        target = self.target_for(item)
        case = bound.case.model_copy(update={"xfail": None}) if item.config.getoption("runxfail", False) else bound.case
        _, runner = self._connection.open(item)
        spec = self._spec_of(bound.suite)
        writes = case_writes(case, bound.suite.resources)
        with self._connection.writing(target) if writes else nullcontext(), self.resets:
            result = runner.run(case, bound.suite, spec, target=target, fixtures=fixtures_of(item))
            if self.resets.is_active and item is item.session.items[-1]:
                self._connection.clean_up()  # while the keys of what was kept are known to be good
        if target.down and not self._recorder.info.stopped:
            self._recorder.info.stopped = target.down
            if all(CASE in other.stash for other in item.session.items):  # other tests may not need the server
                item.session.shouldfail = target.down
        return result

    def _spec_of(self, suite: Suite) -> "Spec | None":
        """A spec that cannot be read is not read again for each case."""
        if suite in self._bad_specs:
            raise self._bad_specs[suite].with_traceback(None)
        try:
            return self.specs.of(suite)
        except LingtestError as error:
            self._bad_specs[suite] = error
            raise

    def client_for(self, request: pytest.FixtureRequest, base_url: str | None, auth: Any) -> httpx.Client:
        """The default `lingtest_client`."""
        target = self._connection.view(request.node, base_url, auth)
        if CASE in request.node.stash:
            request.node.stash[_DEFAULT_CLIENT] = client = LazyClient(
                target.through(partial(self._send_for_fixture, request.node, target))
            )
            return client
        self._fixtures_in_use.update(request.fixturenames)
        _ = target.address  # raises if there is no base URL, now and not at the test's first request
        target.start_app()
        return target.client()

    def _send_for_fixture(
        self, item: pytest.Function, target: Target, request: Request, options: SendOptions
    ) -> Response:
        """The loop is chosen now, since async fixtures may be set up after the default client."""
        loop = self.async_fixtures.loop_for(item)
        return (target.using(loop=loop) if loop else target).send(request, options)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        """Shared resources must be removed while the server, the client and the credentials still exist."""
        __tracebackhide__ = True
        name, function = fixturedef.argname, fixturedef.func
        if is_unhandled(fixturedef, request):
            fixturedef.func = refusal(name)
        try:
            value = yield
        except Exception as error:
            verdicts.redact_exception(error, self._connection.redact)
            raise
        finally:
            fixturedef.func = function
        if name == "lingtest_auth":
            self._connection.add_secrets(value)
        if not is_for_one_test(request):
            request.addfinalizer(partial(self._before_teardown, name, request.scope))
        return value

    def _before_teardown(self, name: str, scope: str) -> None:
        if name in self._fixtures_in_use:
            if scope == "session":
                self._connection.close()
            else:
                self._connection.clean_up()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        bound = item.stash.get(CASE, None)
        result = item.stash.get(_RESULT, None) if call.when == "call" else None
        if result:
            del item.stash[_RESULT]
            verdicts.set_longrepr(result, item, report)
        if bound and call.excinfo and isinstance(call.excinfo.value, pytest.FixtureLookupError):
            verdicts.place_lookup_error(item, report)
        if bound or any(name in getattr(item, "fixturenames", ()) for name in FIXTURES):
            verdicts.redact_report(call, report, self._connection.redact)
        if bound and not result and call.when != "teardown" and not report.passed:
            result = bound.with_file_name(result_from_report(bound, report))
        if bound and result and self.is_recording:
            self._suites_in_use[bound.suite] = None
            verdicts.add_properties(result, item, report)
            self._recorder.record(result, report)
        return report

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        self._connection.close()
        for suite in self._suites_in_use:
            with suppress(LingtestError):  # its cases have reported the error
                self._spec_of(suite)
        readable = (suite for suite in self._suites_in_use if suite not in self._bad_specs)
        self._recorder.info.operations |= self.specs.operations(readable)
        return (yield)


def fixtures_of(item: pytest.Function) -> Fixtures:
    request: Any = item.funcargs["request"]
    lookup: Fixtures = request.getfixturevalue
    return lookup


def is_default_fixture(fixturedef: Any) -> bool:
    return bool(fixturedef.func.__module__.startswith(f"{__package__}."))


def _uses_the_tests_database(item: pytest.Function, target: Target) -> bool:
    """An app in the process does, and so does pytest-django's `live_server`."""
    server = item.funcargs.get("live_server")
    return target.is_in_process or (server is not None and f"{target.base_url}/".startswith(f"{server}/"))


def _client_to_use(item: pytest.Item, given: Any) -> Any:
    """An override's client, or the default one if a fixture has added something to it."""
    default = item.stash.get(_DEFAULT_CLIENT, None)
    if default is None or given not in (None, default):
        return given
    return default if default.is_customised else None


def result_from_report(bound: BoundCase, report: pytest.TestReport) -> TestResult:
    """The result of a case that did not run, because of a mark or a fixture."""
    if isinstance(report.longrepr, tuple):
        return result_of(bound.case, bound.suite, "skipped", reason=report.longrepr[2].removeprefix("Skipped: "))
    crash = getattr(report.longrepr, "reprcrash", None)
    unknown_fixture = getattr(report.longrepr, "errorstring", "").partition("\n")[0]
    problem = crash.message.removeprefix("Failed: ") if crash else unknown_fixture or report.longreprtext
    return result_of(bound.case, bound.suite, "error", error=problem)


_EXECUTION = pytest.StashKey[Execution]()


def execution_of(config: pytest.Config) -> Execution:
    if _EXECUTION not in config.stash:
        config.stash[_EXECUTION] = execution = Execution(config)
        config.pluginmanager.register(execution, "lingtest-execution")
        config.pluginmanager.register(execution.async_fixtures, "lingtest-async-fixtures")
        config.pluginmanager.register(execution.resets, "lingtest-resets")
    return config.stash[_EXECUTION]
