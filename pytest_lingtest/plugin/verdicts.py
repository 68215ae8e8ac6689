"""Turn a case's result into a pytest outcome and report, without our tracebacks and without secrets."""

from collections.abc import Callable
from contextlib import suppress
from itertools import dropwhile
from os.path import expanduser, expandvars
from typing import Any
from xml.etree import ElementTree

import pytest

from pytest_lingtest.artifacts.report import TestResult
from pytest_lingtest.errors import CaseError
from pytest_lingtest.plugin.messages import ERROR_PROPERTY
from pytest_lingtest.report.text import one_line, printable, properties


def raise_outcome(result: TestResult) -> None:
    """Raise the exception that gives the test the result's status."""
    __tracebackhide__ = True
    if result.status == "passed":
        return
    from pytest_lingtest.report.failure import headline  # a run that passes describes no failure

    if result.status == "failed":
        pytest.fail(headline(result), pytrace=False)
    if result.status == "error":
        raise CaseError(headline(result))
    if result.status == "skipped":
        pytest.skip(printable(result.reason or ""))
    if result.status == "xfailed":
        pytest.xfail(printable(result.reason or ""))


def set_longrepr(result: TestResult, item: pytest.Item, report: pytest.TestReport) -> None:
    """Put the case's own file, line and text in the report of its call."""
    path, line = item.location[0], (item.location[1] or 0) + 1
    if result.status == "skipped":
        report.longrepr = (str(item.path), line, f"Skipped: {printable(result.reason or '')}")
    elif result.status != "passed":
        from pytest_lingtest.report.failure import describe, headline

        sent_nothing = result.status == "error" and not result.exchanges
        place = "" if (result.error or "").startswith(f"{result.file}:") else f"{result.file}:{line}: "
        text = printable(f"{place}{result.error}") if sent_nothing else describe(result)
        report.longrepr = _text_repr(text, headline(result), path, line)


def place_lookup_error(item: pytest.Item, report: pytest.TestReport) -> None:
    """pytest lists the source of each function that led to an unknown fixture. The first is ours, not the case's."""
    shown: Any = report.longrepr
    if not hasattr(shown, "tblines"):
        return
    path, line, name = item.reportinfo()
    of_fixtures = list(dropwhile(lambda text: not text.startswith("file "), shown.tblines[1:]))
    shown.tblines = [f"file {path}, line {(line or 0) + 1}", f"  case {name}", *of_fixtures]
    if not of_fixtures:
        shown.filename, shown.firstlineno = path, line or 0


def add_properties(result: TestResult, item: pytest.Item, report: pytest.TestReport) -> None:
    """Add the operation, requirement and kind as JUnit properties, and as Allure labels if Allure is on."""
    details = properties(result)
    ours = [*details, ERROR_PROPERTY] if result.status == "error" else details
    if item.user_properties:  # a rerun replaces those of the earlier attempt
        names = {name for name, _ in (*details, ERROR_PROPERTY)}
        item.user_properties[:] = [pair for pair in item.user_properties if pair[0] not in names]
    item.user_properties += ours
    report.user_properties = list(item.user_properties)
    if item.config.getoption("allure_report_dir", None):
        for name, value in details:
            label_type = {"operation": "feature", "requirement": "story"}.get(name, name)
            item.add_marker(pytest.mark.allure_label(value, label_type=label_type))


def redact_report(call: pytest.CallInfo[None], report: pytest.TestReport, redact: Callable[[str], str]) -> None:
    """Redact what other code added to the report: captured output, and tracebacks with their locals."""
    if report.sections:
        report.sections = [(title, redact(text)) for title, text in report.sections]
    if call.excinfo and isinstance(xfail := call.excinfo.value, pytest.xfail.Exception):
        xfail.msg = redact(xfail.msg or "")  # pytest copies it into the report later
    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], redact(report.longrepr[2]))
    if report.longrepr is None or isinstance(report.longrepr, tuple):
        return
    if call.excinfo:
        redact_exception(call.excinfo.value, redact)
    text = report.longreprtext
    if (redacted := redact(text)) != text:
        crash = getattr(report.longrepr, "reprcrash", None)
        where = (crash.path, crash.lineno) if crash else (report.location[0], (report.location[1] or 0) + 1)
        report.longrepr = _text_repr(redacted, redact(crash.message) if crash else one_line(redacted), *where)


def redact_exception(error: BaseException, redact: Callable[[str], str]) -> None:
    """For reporters, such as Allure, that read the exception itself."""
    error.args = tuple(redact(each) if isinstance(each, str) else each for each in error.args)


def _text_repr(text: str, summary: str, path: str, line: int) -> Any:
    """A failure that prints as `text`, and in one-line listings as `summary`."""
    with pytest.raises(AssertionError) as caught:
        raise AssertionError(text)
    shown = caught.getrepr(style="value", chain=False)
    if shown.reprcrash:
        shown.reprcrash.path, shown.reprcrash.lineno, shown.reprcrash.message = path, line, summary
    return shown


def mark_junit_errors(config: pytest.Config) -> None:
    """Show a case that could not be judged as an `<error>` in the file of `--junitxml`, after pytest has written it.

    pytest writes `<failure>` for whatever a test's call raises, and has no hook to change that. Raising in teardown
    would give `<error>`, but the call would then be reported as passed. So the finished file is corrected.
    """
    path = config.invocation_params.dir / expanduser(expandvars(config.getoption("xmlpath")))  # noqa: PTH111
    if not path.is_file():  # such as a pipe
        return
    with suppress(ElementTree.ParseError):  # /dev/stdout, redirected to a file, holds other text too
        document = ElementTree.parse(path)
        for suite in document.iter("testsuite"):
            _mark_errors_in(suite)
        document.write(path, encoding="utf-8", xml_declaration=True)


def _mark_errors_in(suite: ElementTree.Element) -> None:
    name, value = ERROR_PROPERTY
    failures = suite.findall(f"testcase/properties/property[@name='{name}'][@value='{value}']/../../failure")
    for failure in failures:
        failure.tag = "error"
    suite.set("failures", str(int(suite.attrib["failures"]) - len(failures)))
    suite.set("errors", str(int(suite.attrib["errors"]) + len(failures)))
