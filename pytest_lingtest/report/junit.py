"""JUnit XML from a report: a test suite for each case file, and for each file of observed tests."""

from xml.etree import ElementTree

import junit_xml
from more_itertools import map_reduce

from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.report.breaches import breach_lines, breach_properties, describe_breaches
from pytest_lingtest.report.failure import describe, headline
from pytest_lingtest.report.text import one_line, printable, properties, remark_properties


def render_junit(report: RunReport) -> str:
    files = map_reduce(report.results, lambda result: result.file or "lingtest")
    suites = [_suite(name, results, report) for name, results in files.items()]
    observed = map_reduce(report.observed or (), lambda test: test.file)
    suites += [_suite(name, tests, report, are_observed=True) for name, tests in observed.items()]
    if report.stopped:
        # Without this, a CI page would show a run that was cut short as green.
        stop = TestResult(case_id="run", status="error", error=f"Stopped early: {report.stopped}")
        suites.append(_suite("lingtest", [stop], report))
    totals = {key: str(sum(int(suite.attrib[key]) for suite in suites)) for key in ("tests", "failures", "errors")}
    root = ElementTree.Element("testsuites", {"name": "lingtest", **totals, "time": f"{report.duration_ms / 1000:.3f}"})
    root.extend(suites)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _suite(
    name: str, results: list[TestResult], report: RunReport, *, are_observed: bool = False
) -> ElementTree.Element:
    cases = [_case(name, result, is_observed=are_observed) for result in results]
    suite = junit_xml.TestSuite(printable(name), cases, timestamp=printable(report.started_at))
    element: ElementTree.Element = suite.build_xml_doc()
    element.set("time", f"{sum(result.duration_ms for result in results) / 1000:.3f}")
    # junit-xml has no properties on a test case; they go where pytest puts its own.
    for case, result in zip(element.findall("testcase"), results, strict=True):
        holder = ElementTree.Element("properties")
        pairs = [*breach_properties(result), *remark_properties(result)] if are_observed else properties(result)
        holder.extend(ElementTree.Element("property", name=key, value=value) for key, value in pairs)
        case.insert(0, holder)
    return element


def _case(file: str, result: TestResult, *, is_observed: bool) -> junit_xml.TestCase:
    case = junit_xml.TestCase(
        printable(result.case_id),
        classname=printable(file).replace("/", "."),
        elapsed_sec=result.duration_ms / 1000,
        file=printable(result.file),
        line=result.line,
    )
    if is_observed and result.status == "failed":
        case.add_failure_info("; ".join(breach_lines(result)), describe_breaches(result))
    elif result.status == "failed":
        case.add_failure_info(headline(result), describe(result))
    elif result.status == "error":
        case.add_error_info(headline(result), describe(result))
    elif result.status != "passed":
        prefix = "expected failure: " if result.status == "xfailed" else ""
        case.add_skipped_info(prefix + one_line(result.reason or result.status, 1000))
    return case
