"""What a dry run would have sent."""

from collections.abc import Iterator

from pytest_lingtest.artifacts.report import Exchange, RunReport, TestResult
from pytest_lingtest.report.bodies import body_lines
from pytest_lingtest.report.failure import role_of
from pytest_lingtest.report.text import node_id, one_line, printable
from pytest_lingtest.text.wording import counted

_IMPLIED_HEADERS = frozenset({"accept-encoding", "connection", "content-length", "host", "user-agent"})


def describe_dry_run(report: RunReport) -> str:
    requests = sum(len(result.exchanges) for result in report.results)
    blocks = ["\n".join(_case(result)) for result in report.results]
    closing = f"Dry run: {counted(len(report.results), 'case')}, {counted(requests, 'request')}. Nothing was sent."
    return "\n\n".join([*blocks, closing])


def _case(result: TestResult) -> Iterator[str]:
    yield printable(node_id(result))
    for exchange in result.exchanges:
        yield from _request(exchange)
    if result.error or not result.exchanges:
        yield f"  {result.status}: {one_line(result.error or result.reason or 'nothing to send', 300)}"


def _request(exchange: Exchange) -> Iterator[str]:
    role = "" if exchange.role == "step" else f"  ({role_of(exchange)})"
    yield printable(f"  {exchange.method} {exchange.url}{role}")
    for name, value in exchange.request.headers.items():
        if name.lower() not in _IMPLIED_HEADERS and value != "*/*":
            yield f"    {one_line(f'{name}: {value}')}"
    yield from (f"    {line}" for line in body_lines(exchange.request))
