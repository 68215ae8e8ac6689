"""What `generate` changed, as Markdown that reads well in a terminal and in a pull request."""

from collections.abc import Iterator, Mapping, Sequence

from more_itertools import map_reduce

from pytest_lingtest.generate.regenerate import Changes
from pytest_lingtest.generate.skips import SkipCause
from pytest_lingtest.text.wording import counted, listed

_MAX_LISTED = 10


def describe_changes(changes: Changes) -> Iterator[str]:
    """A heading with the totals, and an item for each operation. Removals are never cut short."""
    groups = {"added": changes.added, "changed": list(changes.updated), "removed": changes.removed}
    if not any(groups.values()):
        return
    totals = ", ".join(f"{len(names):,} {word}" for word, names in groups.items())
    yield from (f"**API cases: {totals}**", "")
    named = [(word, name) for word, names in groups.items() for name in names]
    by_operation = map_reduce(named, lambda pair: changes.operations[pair[1]])
    for operation in sorted(by_operation, key=lambda key: key.split(" ", 1)[::-1]):
        yield f"- {_code(operation) if operation else 'Other'}"
        for word, names in map_reduce(by_operation[operation], lambda pair: pair[0], lambda pair: pair[1]).items():
            items = [_item(name, changes.updated) for name in names]
            yield f"  - {word}: {listed(items, len(items) if word == 'removed' else _MAX_LISTED)}"
    yield ""


def describe_decisions(changes: Changes, main_file: str) -> Iterator[str]:
    """What regeneration took as a person's decision, or leaves to one."""
    for heading, notes in (("Conflicts", changes.conflicts), ("Cases whose operation is gone", changes.gone)):
        if notes:
            yield from (f"{heading}:", *(f"- {name}: {note}" for name, note in notes.items()), "")
    if changes.deleted:
        yield from (deletion_note(changes.deleted, main_file), "")
    if edited := [name for name in changes.edited if name not in changes.conflicts]:
        yield f"Kept as your edits, since no tool wrote them so: {listed(edited, _MAX_LISTED)}."


def describe_skips(causes: Sequence[SkipCause]) -> Iterator[str]:
    """Each cause with its commonest pins, as lines for lingtest.toml."""
    if causes:
        yield f'{counted(sum(len(it.case_ids) for it in causes), "case")} marked "skip", and not sent:'
    for cause in causes:
        yield f"- {len(cause.case_ids):,} {cause.cause}: {listed(cause.case_ids, 3)}"
        for table, pins in map_reduce(cause.pins.most_common(_MAX_LISTED), lambda pair: pair[0].table).items():
            yield from ("", f"      [{table}]")
            yield from (f"      {pin.line}" + (f"  # {times} cases" if times > 1 else "") for pin, times in pins)
        if len(cause.pins) > _MAX_LISTED:
            yield f"      # and {len(cause.pins) - _MAX_LISTED:,} more, which `lingtest explain` shows"
        yield from [""] * bool(cause.pins)


def deletion_note(deleted: Sequence[str], main_file: str) -> str:
    return (
        f"Missing from the files, so taken as deleted by you ({counted(len(deleted), 'case')}): {', '.join(deleted)}."
        f' To get one back, take its id out of "generated.deleted" in {main_file}, and generate again.'
    )


def _item(name: str, updated: Mapping[str, Sequence[str]]) -> str:
    return _code(name) + (f" ({', '.join(updated[name])})" if name in updated else "")


def _code(text: str) -> str:
    return f"`{text.replace('`', '')}`"
