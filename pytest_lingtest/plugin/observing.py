"""`--lingtest-observe`: say which test each response belongs to, and report its breaches under that test."""

from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from pytest_lingtest.artifacts.report import Failure, TestResult
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.observe.checking import Checker, Findings
from pytest_lingtest.observe.patching import Patches
from pytest_lingtest.observe.traffic import Received, Traffic
from pytest_lingtest.plugin.messages import format_message
from pytest_lingtest.plugin.results import recorder_of
from pytest_lingtest.plugin.settings import has_pytest_base_url, hooks_of, package_of, plugin_packages, settings_of
from pytest_lingtest.report.breaches import PROPERTY, breach_lines, breach_properties, describe_breaches
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.report import check_outputs

_BASE_URL_FIXTURES = ("lingtest_base_url", "base_url")
# A copy costs less than a new one, whose validator would have to be built.
_EMPTY_RESULT = TestResult.model_construct(case_id="", status="passed")


@dataclass(eq=False, repr=False)
class _Test:
    """The test that is running. `by_fixture` has what its fixtures of a wider scope got, which a rerun keeps."""

    item: pytest.Item
    by_fixture: dict[object, list[Received]] = field(default_factory=dict)
    findings: Findings = field(default_factory=Findings)
    has_failed: bool = False


class Observing:
    def __init__(self, config: pytest.Config) -> None:
        settings, given = settings_of(config), config.getoption("lingtest_observe")
        source = given if "://" in given else config.invocation_params.dir / given
        inputs = [source] if isinstance(source, Path) else []
        try:
            spec = open_spec(source, settings, hooks_of(config))
            check_outputs(settings, inputs)
            self._checker = Checker(spec, settings)
        except LingtestError as error:
            raise pytest.UsageError(f"--lingtest-observe: {format_message(error, config)}") from None
        self._config, self._is_strict = config, bool(config.getoption("lingtest_observe_strict"))
        self._traffic = Traffic(settings.max_response_mb * 2**20)
        self._patches = Patches(self._traffic)
        self._plugins = plugin_packages(config)
        self._test: _Test | None = None
        self._recorder = recorder_of(config)
        info = self._recorder.info
        info.observes = True
        info.operations |= spec.statuses()
        info.inputs.update(inputs)
        info.warnings.update(spec.warnings)
        config.add_cleanup(self._patches.restore)

    def pytest_sessionstart(self) -> None:
        config = self._config
        self._add_base_url(settings_of(config).base_url)
        self._add_base_url(has_pytest_base_url(config) and config.getoption("base_url"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        is_rerun = self._test is not None and self._test.item is item
        self._test = _Test(item, self._test.by_fixture if self._test and is_rerun else {})
        if is_rerun:
            item.user_properties[:] = [pair for pair in item.user_properties if pair[0] != PROPERTY]
        self._patches.apply()
        self._traffic.received = []
        try:
            return (yield)
        except BaseException:
            self._check("setup")  # otherwise after the call, which may read a body that a fixture left unread
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        # A plugin's inner fixtures name libraries that the suite may never use, as pytest-django's do Django.
        is_inner = fixturedef.argname.startswith("_") and package_of(fixturedef.func) in self._plugins
        self._patches.prepare_for(None if is_inner else fixturedef.func)
        received = self._traffic.received
        before = len(received or ())
        value = yield
        if fixturedef.argname in _BASE_URL_FIXTURES:
            self._add_base_url(value)
        if fixturedef.scope != "function" and self._test and received is not None:
            self._test.by_fixture[fixturedef] = received[before:]
            del received[before:]
        return value

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        self._patches.prepare_for(getattr(item, "function", None))
        try:
            yield
        finally:
            # Before the check, which imports httpx to show a breach.
            for library in self._patches.apply():
                late = f"{library} was first imported inside {self._name_of(item.nodeid)}"
                self._traffic.faults.add(f"{late}, so it was observed only after that; import it in conftest.py")
            breaches = self._check("call")
        self._fail_if_strict(breaches)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        __tracebackhide__ = True
        try:
            yield
        finally:
            breaches = self._check("teardown")
            self._traffic.received = None
        self._fail_if_strict(breaches)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (test := self._test) and test.item is item:
            test.has_failed |= report.failed
            if report.when == "teardown":
                with self._traffic.guarded("a test"):
                    self._recorder.record_observed(self._result(test), report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        info, redact = self._recorder.info, self._checker.redactor.text
        info.warnings |= self._traffic.faults
        info.observed_origins.update(map(redact, self._checker.origins))
        info.ignored_origins.update(map(redact, self._checker.ignored))

    def _add_base_url(self, url: object) -> None:
        if url and isinstance(url, str):
            self._checker.router.add_base_url(url)

    def _fail_if_strict(self, breaches: list[str]) -> None:
        """After a phase that passed. Its frame is not hidden, or pytest would add a remark that all frames are."""
        if breaches and self._is_strict:
            pytest.fail("\n".join(breaches), pytrace=False)

    def _check(self, when: str) -> list[str]:
        """Check what the test has received since the last check. Returns a line for each new breach."""
        if (test := self._test) is None or (received := self._traffic.received) is None:
            return []
        if not received and not test.by_fixture:
            return []
        self._traffic.received = []
        if test.by_fixture and (when != "teardown" or self._config.getoption("setuponly", False)):
            received = [*(each for kept in test.by_fixture.values() for each in kept), *received]
        new: list[Failure] = []
        for position in range(len(received)):
            with self._traffic.guarded("a response"):
                new += self._checker.check(received, position, test.findings)
        if not new:
            return []
        with self._traffic.guarded("a breach"):
            if result := self._result(test):
                result = result.model_copy(update={"failures": new})
                test.item.add_report_section(when, "lingtest", describe_breaches(result))
                test.item.user_properties += breach_properties(result)
                return breach_lines(result)
        return []

    def _result(self, test: _Test) -> TestResult | None:
        if not (findings := test.findings).responses:
            return None
        file, _, name = self._name_of(test.item.nodeid).partition("::")
        line = test.item.location[1]
        fields = {
            "file": file,
            "line": None if line is None else line + 1,
            "case_id": name,
            "status": "failed" if self._is_strict and findings.failures and test.has_failed else "passed",
            "duration_ms": round(sum([call.duration_ms for call in findings.calls], 0.0), 1),
            "failures": findings.failures,
            "unchecked": sorted(findings.unchecked),
            "notices": sorted(findings.notices),
            "calls": findings.calls,
            "exchanges": findings.exchanges,
        }
        return _EMPTY_RESULT.model_copy(update=fields)

    def _name_of(self, nodeid: str) -> str:
        """A parameter may be a secret."""
        redactor = self._checker.redactor
        name, _, parameters = nodeid.partition("[")
        return f"{name}[{redactor.known(parameters)}" if parameters and redactor.found_in(parameters) else nodeid
