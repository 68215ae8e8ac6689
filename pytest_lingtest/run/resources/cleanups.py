"""What a scope still has to undo."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.cases.steps import Cleanup, Step, status_matches
from pytest_lingtest.run.expansion import new_unique


@dataclass(repr=False)
class Frame:
    """What `this` and ${unique} mean in one case or resource instance."""

    name: str
    is_resource: bool = False
    values: dict[str, Any] = field(default_factory=dict)
    unique: str = field(default_factory=new_unique)


@dataclass(repr=False, eq=False)
class DueCleanup:
    """A cleanup that is due. It is filled in only when it runs, so it follows a thing that a later step renamed.

    `surely_made` is false after a 5xx or a lost reply, when there may be nothing to remove.
    """

    step: Cleanup
    frame: Frame
    surely_made: bool
    undo: Callable[["DueCleanup"], Leftover | None]
    describe: Callable[["DueCleanup"], str | None]


def is_due(step: Step, status: int | None) -> bool:
    """Whether a step that was answered so, or not at all, may have left something that is ours to remove."""
    if step.cleanup is None or (status is not None and 400 <= status < 500):
        return False
    awaited = step.cleanup.after_status
    return awaited is None or (status is not None and status_matches(awaited, status))


def undo_all(pending: list[DueCleanup], leftovers: list[Leftover]) -> None:
    """Last first. Ctrl-C during one cleanup costs that one alone; a second gives up, and lists what is left."""
    interruptions: list[BaseException] = []
    while pending:
        due = pending.pop()
        try:
            leftover = due.undo(due) if len(interruptions) < 2 else _abandoned(due)
        except BaseException as error:
            interruptions.append(error)
            leftover = _abandoned(due)
        if leftover is not None:
            leftovers.append(leftover)
    if interruptions:
        raise interruptions[0]


def _abandoned(due: DueCleanup) -> Leftover:
    request = due.describe(due) or f"{due.step.method} {due.step.path}"
    return Leftover(name=due.frame.name, request=request, reason="its cleanup was interrupted")
