"""Derived cases that rest on an operation for which no request was found. Each stays if it can tell something."""

from collections.abc import Callable, Collection, Iterable, Iterator

from pytest_lingtest.artifacts.report import TestResult
from pytest_lingtest.calibrate.entries import is_changeable
from pytest_lingtest.cases.format import UNFITTED, TestCase, Variant
from pytest_lingtest.cases.variants import Expander
from pytest_lingtest.config.identities import NOT_PERMITTED, identity_pin_advice
from pytest_lingtest.text.record import ABSENT

Trial = Callable[[TestCase], TestResult | None]
"""Runs a case as a user would. None if that was cut short."""

_MAY_NOT_READ = f"{UNFITTED}the caller may not read it back"
_TELLS_NOTHING = f"{UNFITTED}the server refuses this request with or without credentials"


def with_forbidden_reads(cases: Iterable[TestCase], skipped: Collection[str | None], run: Trial) -> Iterator[TestCase]:
    """The cases that get or lose a skip, by whether the caller may send the read that follows their write.

    `skipped` are the operations that have never worked. A refusal from any other may be a fault, and stays red.
    """
    for case in (case for case in cases if case.kind == "lifecycle" and is_changeable(case)):
        read = next((step for step in case.then if step.operation in skipped), None)
        if (case.skip or "").startswith(_MAY_NOT_READ):
            yield from [] if read else [case.changed(skip=ABSENT)]
        elif read and not case.skip and _is_forbidden(run(case), case.then.index(read) + 1):
            yield case.changed(skip=f"{_MAY_NOT_READ}; {identity_pin_advice(str(read.operation))}")


def _is_forbidden(result: TestResult | None, step: int) -> bool:
    refusals = {(step, "status", str(status)) for status in NOT_PERMITTED}
    return result is not None and any((it.step, it.check, it.actual) in refusals for it in result.failures[:1])


def with_tried_auth(case: TestCase, run: Trial, *, has_credentials: bool) -> TestCase:
    """A skipped case keeps its `auth` variants. One is skipped too if the server refuses it for another reason."""

    def tried(variant: Variant) -> Variant:
        if variant.kind != "auth" or not (variant.skip or UNFITTED).startswith(UNFITTED):
            return variant
        if not has_credentials:
            return variant.changed(skip=_TELLS_NOTHING)
        if (result := run(Expander(case).expand(variant).changed(skip=ABSENT, xfail=ABSENT))) is None:
            return variant
        tells = result.status == "passed" or (result.actual_status or 0) in range(200, 300)
        return variant.changed(skip=None if tells else _TELLS_NOTHING)

    return case.with_variants([*map(tried, case.variants)])
