"""A run for a code host: a summary in Markdown, and GitHub Actions' annotations on the lines of red cases."""

import re
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path

from more_itertools import roundrobin

from pytest_lingtest.artifacts.report import ASPECTS, RunReport, TestResult
from pytest_lingtest.report.breaches import breach_causes, describe_extent
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.coverage import Coverage, measure_coverage
from pytest_lingtest.report.depth import ADVICE, HOLLOW, Depth, is_hollow
from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.summary import describe_counts, observed_totals, totals
from pytest_lingtest.report.text import node_id, one_line, printable
from pytest_lingtest.report.unchecked import describe_remarks
from pytest_lingtest.text.wording import clip, counted, first_lines, listed

# With these, the text stays under the 65,536 characters that GitHub takes in a comment.
_MAX_LISTED = 12
_MAX_EXAMPLE_CHARS = 3500
_MAX_TABLE_CHARS = 6000
_MAX_ANNOTATIONS = 50
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def code(text: str) -> str:
    """Text as a code span: the one place where Markdown makes no link, mention, emoji or HTML of it."""
    line = one_line(text, 300)
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def render_markdown(report: RunReport) -> str:
    blocks = [f"## API tests: {totals(report)}"]
    if report.stopped:
        blocks.append(f"**Stopped early:** {code(report.stopped)}")
    if report.gate:
        blocks.append(f"**The run fails:** {code(report.gate.splitlines()[0])}")
    blocks += [f"**The session fails:** {code(problem)}" for problem in report.session_problems]
    if report.observed is not None and report.results:
        blocks.append(f"Observed: {observed_totals(report.observed)}")
    if report.operations:
        coverage = measure_coverage(report)
        blocks += [f"Coverage: {coverage}", *_depth(coverage.depth)]
        blocks += _uncalled(coverage) if report.observed else ()
    causes = group_by_cause(report.results)
    for number, cause in enumerate(causes[:_MAX_LISTED], 1):
        example = clip(describe(cause.results[0]), _MAX_EXAMPLE_CHARS)
        fence = _ticks(example, 3)
        blocks += [f"**{number}.** {code(cause.title)}: {code(describe_counts(cause))}"]
        blocks += ["<details><summary>The first of them</summary>", f"{fence}text\n{example}\n{fence}", "</details>"]
    if len(causes) > _MAX_LISTED:
        blocks.append(f"... and {counted(len(causes) - _MAX_LISTED, 'more cause')}.")
    blocks += _breaches(report)
    for heading, lines in describe_remarks(report).items():
        blocks += [f"**{heading}:**", "\n".join(first_lines([f"- {code(line)}" for line in lines], _MAX_LISTED))]
    if report.leftovers:
        blocks.append(f"**Left on the server**, because {counted(len(report.leftovers), 'cleanup')} failed:")
        blocks.append("\n".join(f"- {code(leftover.request)}" for leftover in report.leftovers[:_MAX_LISTED]))
    return "\n\n".join(blocks) + "\n"


def _breaches(report: RunReport) -> Iterator[str]:
    lines = [
        f"- {code(cause.title)}: {code(describe_extent(cause))}, such as {code(node_id(cause.results[0]))}"
        for cause in breach_causes(report)
    ]
    if lines:
        yield from ("**Breaches of the spec in observed tests:**", "\n".join(first_lines(lines, _MAX_LISTED)))


def _uncalled(coverage: Coverage) -> Iterator[str]:
    if uncalled := [code(each.operation) for each in coverage.missed if not each.was_called]:
        yield f"No test calls {listed(uncalled, _MAX_LISTED)}."


def _depth(depth: Depth) -> Iterator[str]:
    if not depth.operations:
        return
    yield f"Verified: {depth}"
    if hollow := depth.hollow:
        yield f"{HOLLOW}: {listed(list(map(code, hollow)), 3)}. {ADVICE}"
    rows = [("operation", *ASPECTS), ("---",) * (len(ASPECTS) + 1)]
    for operation, verified in sorted(depth.operations.items(), key=lambda pair: not is_hollow(pair[1])):
        # In a table, a bar ends the cell even inside a code span.
        name = code(operation.replace("|", "%7C")) + (" (hollow)" if is_hollow(verified) else "")
        rows.append((name, *({True: "yes", False: "no", None: ""}[verified.get(aspect)] for aspect in ASPECTS)))
    lines = [f"| {' | '.join(row)} |" for row in rows]
    fitting = sum(size <= _MAX_TABLE_CHARS for size in accumulate(map(len, lines)))
    yield from ("<details><summary>By operation</summary>", "\n".join(lines[:fitting]))
    if fitting < len(lines):
        yield f"... and {counted(len(lines) - fitting, 'more operation')}; the HTML report lists all."
    yield "</details>"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def annotations(report: RunReport, root: Path, workspace: Path) -> list[str]:
    """Files are named from `root` in the report, and from `workspace` on GitHub.

    GitHub shows only the first few annotations of a step, so each cause gets one before any gets a second.
    """
    results = roundrobin(*(cause.results for cause in group_by_cause(report.results)))
    return [_annotation(result, root, workspace) for result in islice(results, _MAX_ANNOTATIONS)]


def _annotation(result: TestResult, root: Path, workspace: Path) -> str:
    fields = {}
    if result.file:
        path = root.resolve() / printable(result.file)
        inside = path.is_relative_to(workspace.resolve())
        fields["file"] = (path.relative_to(workspace.resolve()) if inside else path).as_posix()
        fields["line"] = str(result.line or 1)
    fields["title"] = one_line(f"{result.case_id}: {result.title}" if result.title else result.case_id)
    written = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in fields.items())
    return f"::error {written}::{clip(describe(result), 4000).translate(_IN_MESSAGE)}"
