"""What a calibration did, as data and in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from more_itertools import map_reduce

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.calibrate import Blocker, Status, Suspicion
from pytest_lingtest.cases.format import SUSPECTED
from pytest_lingtest.config.file import shown
from pytest_lingtest.report.summary import describe_all_leftovers
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted, first_lines

_MAX_LISTED = 15
_MEANINGS: dict[Status, str] = {
    "worked": "worked as they were",
    "fitted": "fitted, and confirmed on fresh resources",
    "unconfirmed": "not confirmed: they would fail on a server with other data",
    "unchanged": "not tried: as the last calibration on this server left them; --afresh tries them",
    "red": "stay red: the server answered 5xx, or with an undocumented redirect",
    "regressed": "stay red: they once worked, and no longer do",
    "unimplemented": "skipped: not implemented",
    "skipped": "skipped: no valid request was found",
    "unsafe": "not sent: unsafe, or in need of a person",
    "untried": "not settled, and left as they were",
    "edited": "left alone: edited by hand, or without a request",
}


@dataclass
class Behaviour:
    """`kinds` counts the cases that were learnt. `red` and `regressed` have ids, and `unfinished` a reason for each."""

    kinds: Counter[str] = field(default_factory=Counter)
    red: list[str] = field(default_factory=list)
    regressed: list[str] = field(default_factory=list)
    unfinished: dict[str, str] = field(default_factory=dict)
    suspicions: list[Suspicion] = field(default_factory=list)
    lacks_other_identity: bool = False
    stopped: str | None = None
    share_done: float = 1


@dataclass(frozen=True)
class CalibratedCase:
    """The result for one generated happy case. `note` says why it is not green, or what it leaves behind."""

    case_id: str
    status: Status
    note: str = ""
    rules: Sequence[str] = ()
    blocker: Blocker | None = None


@dataclass
class CalibrateOutcome:
    cases: list[CalibratedCase] = field(default_factory=list)
    resources: list[str] = field(default_factory=list)
    """Those that were changed or added."""
    changed: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
    requests: int = 0
    fitting_requests: int = 0
    has_given_up: bool = False
    stopped: str | None = None
    behaviour: Behaviour = field(default_factory=Behaviour)
    leftovers_file: Path | None = None

    def having(self, status: Status) -> list[CalibratedCase]:
        return [case for case in self.cases if case.status == status]

    @property
    def is_red(self) -> bool:
        is_misbehaving = self.behaviour.red or self.behaviour.regressed
        return bool(self.having("red") or self.having("regressed") or is_misbehaving or self.stopped)


def describe_calibration(outcome: CalibrateOutcome) -> Iterator[str]:
    yield from _root_causes(outcome)
    learning = outcome.requests - outcome.fitting_requests
    share = f" ({outcome.fitting_requests:,} to fit, {learning:,} to learn)" if learning and outcome.cases else ""
    yield f"{counted(len(outcome.cases), 'case')}, {counted(outcome.requests, 'request')}{share}:"
    for status, meaning in _MEANINGS.items():
        if found := outcome.having(status):
            yield f"{len(found):>6} {meaning}"
            untold = (case for case in found if case.note and status != "unsafe" and not case.blocker)
            notes = [f"{case.case_id}: {one_line(case.note, 500)}" for case in untold]
            yield from first_lines(notes, _MAX_LISTED, " " * 9)
    if outcome.has_given_up and outcome.having("skipped"):
        yield "Not every repair was tried. To search longer, give --afresh and a higher --max-requests."
    if rules := Counter(rule for case in outcome.having("fitted") for rule in case.rules):
        yield "Repaired by: " + ", ".join(f"{rule} ({times})" for rule, times in rules.most_common())
    if outcome.resources:
        names = one_line(", ".join(outcome.resources), 160)
        yield f"{counted(len(outcome.resources), 'resource')} changed or added: {names}"
    yield from _behaviour(outcome.behaviour)
    yield from describe_all_leftovers(outcome.leftovers, outcome.leftovers_file)
    if outcome.stopped:
        yield f"Stopped early: {outcome.stopped}"
    yield from outcome.notes
    yield f"Updated {', '.join(map(shown, outcome.changed))}." if outcome.changed else "No file changed."


def _root_causes(outcome: CalibrateOutcome) -> Iterator[str]:
    """The refusals that no other causes, by the number of operations that each holds up."""
    blockers = Counter(case.blocker for case in outcome.cases if case.blocker)
    yield from ["What keeps operations from being tested, with pins for lingtest.toml:"] * bool(blockers)
    for blocker, number in blockers.most_common(_MAX_LISTED):
        if blocker.thing and number > 1:
            yield f"  No {one_line(blocker.thing)} could be made or found: {counted(number, 'operation')} wait for one."
            yield f"    {one_line(blocker.operation)}: {one_line(blocker.answer, 300)}"
        else:
            yield f"  {one_line(blocker.operation)}: {one_line(blocker.answer, 300)}"
        for index, remedy in enumerate(blocker.remedies):
            advice = one_line(f"Or, {remedy.advice}" if index else remedy.advice[0].upper() + remedy.advice[1:])
            yield f"    {advice}:"
            yield from (f"      [{remedy.pin.table}]", f"      {one_line(remedy.pin.line, 500)}")
    if len(blockers) > _MAX_LISTED:
        yield f"  ... and {len(blockers) - _MAX_LISTED:,} more, each in the `skip` of its case"
    if sum(len(blocker.remedies) for blocker in blockers) > 1:
        yield "  In lingtest.toml a [table] may stand only once, so put all of its pins under one heading."
    yield from [""] * bool(blockers)


def _behaviour(learnt: Behaviour) -> Iterator[str]:
    if learnt.kinds:
        kinds = ", ".join(f"{number} {kind}" for kind, number in learnt.kinds.most_common())
        yield f"Learnt from the server, and confirmed: {counted(learnt.kinds.total(), 'case')} ({kinds})."
    lists = {
        "written red, for you to judge: another user could change or delete what the first made": learnt.red,
        "learnt earlier, and red now; they are left as they were": learnt.regressed,
        "not fully tried": [f"{name}: {one_line(why, 200)}" for name, why in learnt.unfinished.items()],
    }
    for meaning, lines in lists.items():
        yield from [f"{counted(len(lines), 'case')} {meaning}:", *first_lines(lines, _MAX_LISTED, "  ")] * bool(lines)
    if learnt.suspicions:
        yield f'{counted(len(learnt.suspicions), "suspected fault")}, each noted on its case as "{SUSPECTED}":'
    for curl, suspicions in map_reduce(learnt.suspicions, lambda it: it.curl).items():
        yield from (f"  {it.case_id}: {one_line(it.problem, 300)}" for it in suspicions)
        yield f"    {curl}"
    if learnt.share_done < 1:
        remedy = "What it found is kept. Calibrate again to go on, or raise --learning-time."
        yield f"The time for learning was up after {learnt.share_done:.0%} of its checks. {remedy}"
    if learnt.lacks_other_identity:
        yield 'No isolation was tried. In lingtest.toml, add [identities.NAME] and other_identity = "NAME".'
