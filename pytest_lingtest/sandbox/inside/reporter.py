"""A pytest plugin that tells the host how each test went.

Its events use the same channel as the tests' requests, so the host knows which test sent which request.
"""

import http.client
import json
import os
from collections.abc import Generator, Iterator
from typing import Any
from urllib.parse import urlsplit

import pytest

MAX_TEXT = 6000

_relay = urlsplit(os.environ["LINGTEST_BASE_URL"]).netloc


def _send_event(**event: Any) -> None:
    connection = http.client.HTTPConnection(_relay)
    connection.request("LINGTEST", "/", json.dumps(event))
    connection.getresponse()
    connection.close()


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT // 2]}\n...\n{text[-MAX_TEXT // 2 :]}"


def _name(node_id: str) -> str:
    return node_id.partition("::")[2]


@pytest.fixture
def lingtest_client() -> Iterator[Any]:
    """What our plugin gives on the host, so that a file runs the same once it is accepted."""
    import httpx

    # The gateway keeps the deadline, and the link to it has no TLS whose certificates would need loading.
    with httpx.Client(base_url=os.environ["LINGTEST_BASE_URL"], timeout=None, verify=False) as client:
        yield client


def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str]:
    """No dots: the host reports the results, so the output is the tests' own."""
    return report.outcome, "", ""


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        _send_event(phase="collect", outcome=report.outcome, text=_shortened(report.longreprtext))


def pytest_runtest_logstart(nodeid: str, location: tuple[str, int | None, str]) -> None:
    _send_event(phase="start", test=_name(nodeid), line=(location[1] or 0) + 1)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    raised = call.excinfo
    lines = [entry.lineno + 1 for entry in raised.traceback if entry.path == item.path] if raised else []
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    _send_event(
        phase=report.when,
        test=_name(item.nodeid),
        outcome="xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome,
        exception=raised.typename if raised else None,
        line=lines[-1] if lines else None,
        text=_shortened(text),
        duration_ms=report.duration * 1000,
    )
    return report
