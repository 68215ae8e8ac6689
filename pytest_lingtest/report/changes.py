"""The changes between two specs, for a terminal or for a comment on a pull request."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from pytest_lingtest.report.markdown import code
from pytest_lingtest.report.text import printable
from pytest_lingtest.spec.diff.rules import LEVELS, Change, Level
from pytest_lingtest.text.wording import listed

_HEADINGS: dict[Level, str] = {"breaking": "Breaking", "warning": "Warnings", "safe": "Safe"}
_MAX_NAMED = 10
_MAX_COMMENT_CHARS = 60_000  # GitHub takes 65,536 characters


@dataclass
class _Entry:
    """One change to something shared is one entry, however many operations use it."""

    rule: str
    message: str
    operations: list[str] = field(default_factory=list)
    cases: dict[str, None] = field(default_factory=dict)


def totals(changes: Sequence[Change]) -> str:
    counts = {level: sum(change.level == level for change in changes) for level in LEVELS}
    return ", ".join(f"{count:,} {level}" for level, count in counts.items()) if changes else "No changes"


def render_text(changes: Sequence[Change]) -> str:
    lines: list[str] = []
    for level, heading in _HEADINGS.items():
        if entries := _entries(changes, level):
            lines.append(heading)
            for entry in entries:
                lines.append(f"  {_named(entry.operations, printable)}")
                lines.append(f"    {printable(entry.message)}  [{entry.rule}]")
                lines += [f"    case {printable(case)}" for case in entry.cases]
            lines.append("")
    return "\n".join([*lines, totals(changes)])


def render_markdown(changes: Sequence[Change]) -> str:
    lines = [f"## API changes: {totals(changes)}"]
    chars_left, left_out = _MAX_COMMENT_CHARS, 0
    for level, heading in _HEADINGS.items():
        for index, entry in enumerate(_entries(changes, level)):
            item = f"- {_named(entry.operations, code)}: {code(entry.message)} ({entry.rule})"
            if entry.cases:
                item += f"\n  - cases: {_named(entry.cases, code)}"
            chars_left -= len(item) + 1
            if chars_left < 0:
                left_out += len(entry.operations)
            else:
                lines += [item] if index else ["", f"### {heading}", "", item]
    if left_out:
        lines += ["", f"... and {left_out:,} more, which `--format json` lists."]
    return "\n".join(lines)


def _entries(changes: Sequence[Change], level: Level) -> list[_Entry]:
    entries: dict[tuple[str, str, str], _Entry] = {}
    for change in changes:
        if change.level == level:
            # Each added or removed operation gets an entry of its own.
            apart = change.operation if change.rule.startswith("operation-") else ""
            entry = entries.setdefault((change.rule, change.message, apart), _Entry(change.rule, change.message))
            entry.operations.append(change.operation)
            entry.cases |= dict.fromkeys(change.cases or ())
    return list(entries.values())


def _named(names: Iterable[str], show: Callable[[str], str]) -> str:
    return listed([show(name) for name in names], _MAX_NAMED)
