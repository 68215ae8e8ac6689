"""Commands that watch an API over time: diff and health."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_lingtest.artifacts.history import Check
from pytest_lingtest.cli.options import SpecArgument, with_settings
from pytest_lingtest.cli.output import Format, print_data, print_warnings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.changes import render_markdown, render_text
from pytest_lingtest.report.text import duration, one_line, printable
from pytest_lingtest.workflows.diff import diff
from pytest_lingtest.workflows.health import Health, Trend, health

_BARS = "▁▂▃▄▅▆▇█"
_HEADINGS = ("state", "endpoint", "status", "now", "p50", "p95", "uptime", "checks", "trend")


@with_settings("limits")
def diff_command(
    old: Annotated[str, typer.Argument(help="The earlier spec: a file, a URL or REVISION:PATH.", metavar="OLD")],
    new: Annotated[str, typer.Argument(help="The later spec, likewise.", metavar="NEW")],
    settings: Settings,
    cases: Annotated[
        list[Path] | None, typer.Option(help="Name the cases here that each change touches.", metavar="PATH")
    ] = None,
    format: Annotated[Literal["text", "json", "yaml", "markdown"], typer.Option(help="How to print.")] = "text",
) -> None:
    """List the changes between two specs, and exit 1 if one breaks existing clients.

    For example: `lingtest diff main:openapi.yaml openapi.yaml --cases cases/`
    """
    found = diff(old, new, settings, cases=cases or ())
    print_warnings(found.warnings)
    if format == "markdown":
        typer.echo(render_markdown(found.changes))
    elif format == "text":
        typer.echo(render_text(found.changes))
    else:
        print_data(found.to_json(), format)
    if found.count("breaking"):
        raise typer.Exit(1)


@with_settings(
    "target", "health", "retries", "backoff", "rate_limit", "limits", without=("allow_writes", "read_only"), near="spec"
)
def health_command(
    spec: SpecArgument,
    settings: Settings,
    endpoint: Annotated[
        list[str] | None,
        typer.Option(help="Check this, and not every GET that needs no input. Repeatable.", metavar="'GET /PATH'"),
    ] = None,
    format: Annotated[Format, typer.Option(help="How to print.")] = "text",
) -> None:
    """Check that an API is up, keep the outcome, and show each endpoint's trend. Exits 1 if something is down."""
    found = health(spec, settings, endpoints=endpoint or ())
    print_data(found.to_json(), format, _health_table(found))
    if found.count("down"):
        raise typer.Exit(1)


def _health_table(found: Health) -> str:
    rows = [_HEADINGS, *map(_row, found.trends)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    reasons = dict.fromkeys(trend.now.reason for trend in found.trends if trend.now.state == "down")
    totals = f"{found.count('up')} up, {found.count('reachable')} reachable, {found.count('down')} down"
    down = [f"down: {one_line(reason or '', 300)}" for reason in reasons]
    return "\n".join([*lines, "", *down, f"{totals} at {printable(found.base_url)}"])


def _row(trend: Trend) -> tuple[str, ...]:
    now = trend.now
    times = ("-" if ms is None else duration(ms) for ms in (now.latency_ms, trend.percentile(50), trend.percentile(95)))
    history = (f"{trend.uptime:g}%", str(len(trend.checks)), _sparkline(trend.recent))
    return (now.state, one_line(now.endpoint, 80), str(now.status or "-"), *times, *history)


def _sparkline(checks: Sequence[Check]) -> str:
    """A bar for each check, as high as its latency, or an x where it was down."""
    times = [None if check.state == "down" else check.latency_ms or 0 for check in checks]
    slowest = max(filter(None, times), default=1)
    return "".join("x" if ms is None else _BARS[round(ms / slowest * (len(_BARS) - 1))] for ms in times)
