"""The review of a plan: a screen for each requirement, with its cases as they will be sent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from more_itertools import map_reduce

from pytest_lingtest.ai.conversion import Converted
from pytest_lingtest.ai.step_text import resource_lines, step_lines
from pytest_lingtest.artifacts.proposals import Plan, PlannedCase
from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.report.failure import headline
from pytest_lingtest.report.text import one_line, printable
from pytest_lingtest.run.target import Target
from pytest_lingtest.workflows.planned import PlanChecker, generated_suites, spec_of
from pytest_lingtest.workflows.review.base import Decision, FileReview, Item, as_yaml
from pytest_lingtest.workflows.run import SpecCache, run


@dataclass(frozen=True)
class Group:
    """The waiting cases of one requirement. Its `id` is the requirement's place, such as prd.md:12."""

    id: str
    cases: Sequence[str]


class PlanReview(FileReview[Plan, PlannedCase]):
    """`cases` are the generated ones, if not those in cases/ beside the plan."""

    model = Plan

    def __init__(self, path: Path, settings: Settings, *, cases: Path | None = None, spec: str | None = None) -> None:
        super().__init__(path, settings)
        self.trials: dict[str, TestResult] = {}
        """By the fingerprint of the case, so that an edit ends its trial."""
        self._spec = spec or spec_of(self.file, path)
        self._suites = generated_suites(cases, path.parent, self._spec, settings)
        self._converted: dict[str, Converted | InputError] = {}

    def entries(self) -> Mapping[str, PlannedCase]:
        return {case.id: case for case in self.file.cases}

    def item(self, name: str) -> Item:
        case = self.entries()[name]
        return Item(name, case.title, case.state, as_yaml(case))

    def decided(self, entry: PlannedCase, decision: Decision, by: str, at: str) -> PlannedCase:
        review = {"status": self.outcomes[decision], "by": by, "at": at, "digest": entry.fingerprint()}
        return entry.changed(review=review)

    def with_entries(self, entries: Mapping[str, PlannedCase]) -> Plan:
        return self.file.model_copy(update={"cases": [entries.get(case.id, case) for case in self.file.cases]})

    def groups(self) -> list[Group]:
        waiting = (case for case in self.file.cases if case.state in ("pending", "lapsed"))
        return [Group(place, ids) for place, ids in map_reduce(waiting, _place, lambda case: case.id).items()]

    def members(self, name: str, decision: Decision) -> list[str]:
        """The cases that a decision on a group covers. One that fails a check is not approved along with others."""
        group = next((group for group in self.groups() if group.id == name), None)
        if group is None or name in self.ids():
            return super().members(name, decision)
        return [it for it in group.cases if decision != "approve" or not self.fault(it)]

    def fault(self, name: str) -> str | None:
        converted = self._convert(self.entries()[name])
        return str(converted) if isinstance(converted, InputError) else None

    def try_cases(self, names: Sequence[str], target: Target | None = None) -> RunReport | None:
        """Run the cases that pass their checks. Nothing is written, and no case is changed by its result."""
        if isinstance(checker := self._checker, LingtestError):
            raise checker
        cases = [self.entries()[name] for name in names]
        suites = {case.id: it.suite for case in cases if isinstance(it := self._convert(case), Converted)}
        if not suites:
            return None
        specs = SpecCache(self.settings)
        for suite in suites.values():
            specs.add(suite, checker.converter.spec)
        report = run(list(suites.values()), target.settings if target else self.settings, specs=specs, target=target)
        self.trials |= {self.entries()[result.case_id].fingerprint(): result for result in report.results}
        return report

    def screen(self, group: Group) -> str:
        cases = [self.entries()[name] for name in group.cases if name in self.entries()]
        quotes = dict.fromkeys(case.source_requirement.quote for case in cases)
        lines = [f"{group.id}  {quote}" for quote in quotes if not any(quote in it and quote != it for it in quotes)]
        shown: set[str] = set()
        for number, case in enumerate(cases, 1):
            notes = [] if case.state == "pending" else [case.state]
            lines += ["", f"{number}. {case.title} ({', '.join([case.id, *notes])})"]
            lines += [f"   {line}" for line in self._case_lines(case, shown)]
        return "\n".join(printable(line.replace("\n", " ")) for line in lines)

    def _case_lines(self, case: PlannedCase, shown: set[str]) -> Iterator[str]:
        converted = self._convert(case)
        if not case.requests:
            yield f"Manual: {'; '.join(case.steps)}"
            yield f"Expected: {case.expected_result}"
        elif isinstance(converted, Converted):
            yield from _converted_lines(converted, shown)
            if result := self.trials.get(case.fingerprint()):
                yield _trial(result)
        else:
            yield from (line for request in case.requests for line in step_lines(request))
            yield from (
                f"resource {name}: {resource.model_dump_json(exclude_unset=True)}"
                for name, resource in case.resources.items()
            )
            yield f"FAILS A CHECK: {converted}" if converted else f"Not checked: {self._checker}"

    def _convert(self, case: PlannedCase) -> Converted | InputError | None:
        """None if there is nothing to check, or nothing to check it by."""
        if not case.requests or isinstance(checker := self._checker, LingtestError):
            return None
        if (key := case.fingerprint()) not in self._converted:
            try:
                self._converted[key] = checker.convert(case)
            except InputError as error:
                self._converted[key] = error
        return self._converted[key]

    @cached_property
    def _checker(self) -> PlanChecker | LingtestError:
        try:
            return PlanChecker(self.file, self.path, self._spec, self._suites, self.settings)
        except LingtestError as error:
            return error


def _place(case: PlannedCase) -> str:
    source = case.source_requirement
    return f"{source.file}:{source.line}" if source.file and source.line else case.id


def _converted_lines(converted: Converted, shown: set[str]) -> Iterator[str]:
    """A generated resource is written out where the screen first needs it."""
    [case], resources = converted.suite.cases, converted.suite.resources
    names = lineage(case, resources)
    lines = {name: list(resource_lines(name, resources[name])) for name in names}
    if again := [name for name in names if lines[name][0] in shown and len(lines[name]) == 1]:
        yield f"given {', '.join(again)}"
    for name in (name for name in names if name not in again):
        yield from (f"given {line}" for line in lines[name])
        shown.update(lines[name])
    yield from (line for step in case.steps for line in step_lines(step))
    if case.skip:
        yield f"Not sent until a person enables it: {case.skip}"


def _trial(result: TestResult) -> str:
    if result.status == "failed":
        step = f"request {result.failures[0].step + 1}, " if result.failures else ""
        return f"Trial: RED, a possible product fault: {step}{headline(result)}"
    if result.status == "passed":
        return "Trial: passed"
    why = one_line(result.error or result.reason or "", 300)
    return f"Trial: {'not judged' if result.status == 'error' else 'not sent'}: {why}"
