"""The changes between two specs, for a terminal or for a comment on a pull request."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from more_itertools import map_reduce

from pytest_lingtest.report.markdown import code
from pytest_lingtest.report.text import printable
from pytest_lingtest.spec.diff.rules import LEVELS, Change, Level
from pytest_lingtest.text.wording import listed

_HEADINGS: dict[Level, str] = {"breaking": "Breaking", "warning": "Warnings", "safe": "Safe"}
_MAX_NAMED = 10
_MAX_COMMENT_CHARS = 60_000  # GitHub takes 65,536 characters


def totals(changes: Sequence[Change]) -> str:
    counts = {level: sum(change.level == level for change in changes) for level in LEVELS}
    return ", ".join(f"{count:,} {level}" for level, count in counts.items()) if changes else "No changes"


def render_text(changes: Sequence[Change]) -> str:
    lines: list[str] = []
    for level, heading in _HEADINGS.items():
        if entries := list(_entries(changes, level)):
            lines.append(heading)
            for first, operations, cases in entries:
                lines += [f"  {_named(operations, printable)}", f"    {printable(first.message)}  [{first.rule}]"]
                lines += [f"    case {printable(case)}" for case in cases]
            lines.append("")
    return "\n".join([*lines, totals(changes)])


def render_markdown(changes: Sequence[Change]) -> str:
    lines = [f"## API changes: {totals(changes)}"]
    chars_left, left_out = _MAX_COMMENT_CHARS, 0
    for level, heading in _HEADINGS.items():
        for index, (first, operations, cases) in enumerate(_entries(changes, level)):
            item = f"- {_named(operations, code)}: {code(first.message)} ({first.rule})"
            if cases:
                item += f"\n  - cases: {_named(cases, code)}"
            chars_left -= len(item) + 1
            if chars_left < 0:
                left_out += len(operations)
            else:
                lines += [item] if index else ["", f"### {heading}", "", item]
    if left_out:
        lines += ["", f"... and {left_out:,} more, which `--format json` lists."]
    return "\n".join(lines)


def _entries(changes: Sequence[Change], level: Level) -> Iterator[tuple[Change, list[str], list[str]]]:
    """Each change with its operations and cases. A change that many operations share is listed once."""

    def key(change: Change) -> tuple[str, str, str]:
        # Each added or removed operation gets an entry of its own.
        return change.rule, change.message, change.operation if change.rule.startswith("operation-") else ""

    for alike in map_reduce((change for change in changes if change.level == level), key).values():
        cases = dict.fromkeys(case for change in alike for case in change.cases or ())
        yield alike[0], [change.operation for change in alike], list(cases)


def _named(names: Iterable[str], show: Callable[[str], str]) -> str:
    return listed([show(name) for name in names], _MAX_NAMED)
