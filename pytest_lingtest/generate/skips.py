"""Why happy cases are skipped, by cause, with the pins that would lift each cause."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from more_itertools import map_reduce

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.happy import Generation
from pytest_lingtest.model import Effect, Pin, Refusal, Verdict

_ANOTHER = "wait for a person, each for the reason that it gives"


class SkipCause(NamedTuple):
    """`cause` continues "N cases ...". `pins` has the number of cases for each pin."""

    cause: str
    case_ids: list[str]
    pins: Counter[Pin]


def skip_causes(cases: Iterable[TestCase], happy: Generation) -> list[SkipCause]:
    """The largest first. A skip that a person or calibration wrote is not the judge's."""
    generated = {case.id: case for case in happy.cases if case.skip}

    def verdict_on(case: TestCase) -> Verdict | None:
        is_ours = case.id in generated and generated[case.id].skip == case.skip
        return happy.verdicts.get(case.operation or "") if is_ours else None

    judged = [(case.id, verdict_on(case)) for case in cases if case.skip]
    causes = [
        SkipCause(cause, [name for name, _ in group], Counter(filter(None, (_pin(it) for _, it in group))))
        for cause, group in map_reduce(judged, lambda pair: _cause(pair[1])).items()
    ]
    return sorted(causes, key=lambda cause: -len(cause.case_ids))


def _cause(verdict: Verdict | None) -> str:
    if verdict is None or verdict.refusal is None:
        return _ANOTHER
    if verdict.endpoint.effect == Effect.UNKNOWN:
        return 'have an effect that the spec does not show; check each pin, "reads" or "creates", before you paste it'
    if verdict.refusal in (Refusal.MAY_OVERWRITE, Refusal.NO_PROOF):
        return "may overwrite or return an existing thing; pin each that always makes a new one"
    if verdict.key is None:
        return "would change the server, the caller's account, or things in bulk; enable one by deleting its skip"
    return (
        "would write to a thing that the run cannot make; name the operation that makes it, or a key that may be used"
    )


def _pin(verdict: Verdict | None) -> Pin | None:
    """No pin is offered where the model knows that the request does harm."""
    is_harmful = verdict and verdict.key is None and verdict.refusal in (Refusal.EFFECT, Refusal.NOT_OWN)
    return None if verdict is None or (is_harmful and verdict.endpoint.effect != Effect.UNKNOWN) else verdict.pin
