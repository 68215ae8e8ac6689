"""Results and reports made by hand, for tests of what is done with them."""

import json
from typing import Any

from pytest_lingtest.artifacts.report import Call, Exchange, Failure, Leftover, Message, RunReport, TestResult

BASE_URL = "http://127.0.0.1:8000"


def exchange(status: int | None = 200, body: Any = "", path: str = "/things/1", **fields: Any) -> Exchange:
    text = body if isinstance(body, str) else json.dumps(body)
    response = Message(headers={"content-type": "application/json"}, body=text) if status else None
    usual = {"method": "GET", "url": BASE_URL + path, "curl": f"curl {BASE_URL}{path}", "response": response}
    return Exchange(status=status, **usual | fields)


def passed(case_id: str = "get_thing", operation: str = "GET /things/{id}", answer: int = 200, **fields: Any):
    usual = {"file": "cases/things.json", "line": 7, "status": "passed", "actual_status": answer, "duration_ms": 4}
    calls = [Call(operation=operation, status=answer, duration_ms=3)]
    return TestResult(case_id=case_id, operation=operation, **usual | {"calls": calls} | fields)


def failed(*failures: Failure, answer: int = 200, body: Any = "", **fields: Any) -> TestResult:
    usual = {"status": "failed", "failures": list(failures), "exchanges": [exchange(answer, body)]}
    return passed(answer=answer, **usual | fields)


def unsent(status: str, **fields: Any) -> TestResult:
    """A result that was skipped, or that errored before its own request."""
    return passed(status=status, actual_status=None, calls=[], **fields)


def wrong_type(pointer: str, actual: str = '"3"', **fields: Any) -> Failure:
    message = f"{actual} is not of type integer"
    return Failure(check="body", pointer=pointer, message=message, expected="integer", actual=actual, **fields)


def wrong_status(answer: int, expected: str = "200", **fields: Any) -> Failure:
    check = "server_error" if answer >= 500 else "status"
    message = f"expected {expected}, got {answer}"
    return Failure(check=check, message=message, expected=expected, actual=str(answer), **fields)


def report_of(*results: TestResult, **fields: Any) -> RunReport:
    usual = {"started_at": "2030-01-31T09:00:00Z", "base_url": BASE_URL, "duration_ms": 1200}
    return RunReport(results=list(results), **usual | fields)


def unruly_report() -> RunReport:
    """A report in which every text holds the syntax of HTML, XML, Markdown, a terminal and a CI runner."""
    text = (
        "::notice::a 项目 \x1b[2J</script><img src=x onerror=document.title='ran'> %0A, ]]> ` [a](b) ##[group]"
        "\n::warning::b\r\n```\n</details><!--<script>\x00\x9b\u202e\uffff"
    )
    said = {"case_id": text, "title": text, "file": text, "operation": text, "tags": [text], "source_requirement": text}
    message = Message(headers={text: text}, body=text)
    sent = exchange(500, url=text, curl=text, request=message, response=message)
    failure = Failure(check="body", message=text, pointer=f"/{text}", expected=text, actual=text)
    return report_of(
        failed(failure, exchanges=[sent], **said),
        unsent("error", error=text, **said),
        unsent("skipped", reason=text, **said),
        base_url=text,
        stopped=text,
        leftovers=[Leftover(name=text, request=text, reason=text)],
        operations={text: ["200", text]},
    )
