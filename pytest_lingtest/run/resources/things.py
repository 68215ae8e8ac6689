"""What a run has made, and may still have to remove."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.cases.steps import Step, status_matches
from pytest_lingtest.run.expansion import new_unique
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.resources.fixture_values import FixtureValues
from pytest_lingtest.run.response import Response


@dataclass(repr=False)
class Frame:
    """What `this` and ${unique} mean in one case or resource instance, and what its steps have made."""

    name: str
    is_resource: bool = False
    is_generated: bool = False
    values: dict[str, Any] = field(default_factory=dict)
    unique: str = field(default_factory=new_unique)
    drawn: list[str] = field(default_factory=list)
    things: list["Thing"] = field(default_factory=list)
    has_written: bool = False
    is_removed: bool = False
    """Whether a cleanup removes it, or one of the parents in its path. A fixture's teardown counts as one."""
    fixture: FixtureValues | None = None

    @classmethod
    def of_group(cls, members: Sequence["Frame"]) -> "Frame":
        values = {f"{index}.{key}": it for index, one in enumerate(members) for key, it in one.values.items()}
        common = (key for key in members[0].values if all(key in one.values for one in members))
        values |= {f"*.{key}": [one.values[key] for one in members] for key in common}
        return replace(members[0], values=values, things=[thing for one in members for thing in one.things])

    @property
    def own_name(self) -> str:
        """What a placeholder may call it, besides `this`."""
        return self.name if self.is_resource else "this"

    @property
    def markers(self) -> list[str]:
        return [self.unique, *self.drawn]


@dataclass(repr=False, eq=False)
class Thing:
    """What one step made. Its cleanup is filled in only when it runs, so it follows a thing that was renamed.

    `response` is None if none came. `surely_made` is false then and after a 5xx, when there may be nothing to remove.
    """

    step: Step
    frame: Frame
    request: Request
    operation: str
    undo: Callable[["Thing"], Leftover | None]
    describe: Callable[["Thing"], str | None]
    doubt: Callable[["Thing"], str | None]
    read: Callable[["Thing"], Response | None]
    forget: Callable[["Thing"], None]
    answers_201: bool = False
    """Whether the spec says that its operation does."""
    usual_maker: str | None = None
    """Who sends its step, if that names nobody: the operation's pin or, for a cleanup, the maker of the first thing."""
    parents: Sequence["Thing"] = ()
    """The things that its request names."""
    before: Any = None
    """What was read beforehand, for a proof by absence."""
    response: Response | None = None
    surely_made: bool = False
    is_removed: bool = False
    is_released: bool = False
    """Whether its cleanup's `if_refused` step has worked."""
    number: int = 0
    """Its entry in the journal."""
    refusal: Callable[[], None] | None = None
    """Set when the server has refused its cleanup. It counts the leftover, and is called if that is the last word."""
    doubts: dict[str, str | None] = field(default_factory=dict)
    """The result of each proof that was tried, by its key."""

    def maker_for(self, step: Step) -> str | None:
        """Whose it is, for a proof or a cleanup. A step's `"auth": null` passes over the identity that made it."""
        return (None if step.has("auth") else self.step.identity) or self.usual_maker


class RolledBack(Leftover):
    """No cleanup removed it, but its test's teardown does. Calibration still learns from it that the cleanup failed."""


def remaining(leftovers: Iterable[Leftover]) -> list[Leftover]:
    """Those to list. A cleanup that crashed is a fault of the API, wherever its thing went."""
    return [it for it in leftovers if it.crashed or not isinstance(it, RolledBack)]


def is_due(step: Step, status: int | None) -> bool:
    """Whether a step that was answered so, or not at all, may have left something behind."""
    if status is not None and 400 <= status < 500:
        return False
    awaited = step.cleanup.after_status if step.cleanup else None
    return awaited is None or (status is not None and status_matches(awaited, status))


def undo_all(pending: list[Thing], leftovers: list[Leftover]) -> None:
    """Last first. Ctrl-C during one cleanup costs that one alone; a second gives up, and lists what is left.

    A refused cleanup is tried once more if an older thing was removed after it, which may have referred to it.
    If more such things follow, and none of its parents, it is tried a last time at the end.
    """
    interruptions: list[BaseException] = []
    refused: list[tuple[Thing, Leftover]] = []
    tries: Counter[Thing] = Counter()
    removed_since: dict[Thing, list[Thing]] = defaultdict(list)
    while pending:
        thing = pending.pop()
        tries[thing] += 1
        thing.refusal = None
        try:
            leftover = thing.undo(thing) if len(interruptions) < 2 else _abandoned(thing)
        except BaseException as error:
            interruptions.append(error)
            leftover = _abandoned(thing)
        if leftover and thing.refusal:
            refused.append((thing, leftover))
        elif leftover:
            leftovers.append(leftover)
        else:
            for waiting, _ in refused:
                removed_since[waiting].append(thing)
        due = (it for it, _ in refused if _is_due_again(it, tries[it], removed_since[it], is_the_end=not pending))
        if again := [] if interruptions else list(due):
            refused = [pair for pair in refused if pair[0] not in again]
            removed_since |= {it: [] for it in again}
            pending += again[::-1]
    for thing, leftover in refused:
        assert thing.refusal is not None
        thing.refusal()
        leftovers.append(leftover)
    if interruptions:
        raise interruptions[0]


def _is_due_again(refused: Thing, tries: int, removed: Sequence[Thing], *, is_the_end: bool) -> bool:
    holders = [it for it in removed if _may_have_held(it, refused)]
    if tries == 1:
        return bool(holders)
    return tries == 2 and is_the_end and bool(holders) and holders == [it for it in removed if it.step.cleanup]


def _may_have_held(removed: Thing, refused: Thing) -> bool:
    """Not its parent, with which it may have gone, so that its key may be another thing's by now."""
    return bool(removed.step.cleanup) and removed not in refused.parents


def _abandoned(thing: Thing) -> Leftover:
    step = thing.step.cleanup or thing.step
    request = thing.describe(thing) or f"{step.method} {step.path}"
    return Leftover(name=thing.frame.name, request=request, reason="its cleanup was interrupted")
