"""The cases from the spec that a learnt case makes needless, since it sends the same and checks as much."""

from collections.abc import Iterator, Sequence

from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.variants import is_same
from pytest_lingtest.generate.binding import step_of
from pytest_lingtest.generate.oracles.base_case import BaseCase
from pytest_lingtest.generate.oracles.limits import boundary_limits

AT_THE_LIMITS = ("limits", "lower_limits")


def covered_ids(base: BaseCase, learnt: Sequence[TestCase]) -> Iterator[str]:
    """`learnt` are the cases at its path. What one covers comes back once it is deleted, skipped or changed."""
    for case in (it for it in learnt if not (it.skip or it.xfail or it.expects_refusal)):
        if case.id.removeprefix(f"{base.case.id}__") in (*AT_THE_LIMITS, "paging"):
            yield from _limits_sent_by(case, base)
        elif case.id.endswith("__listed") and case.contract:
            yield f"{base.case.id}__then_list"


def _limits_sent_by(case: TestCase, base: BaseCase) -> Iterator[str]:
    own = (it for it in case.steps if it.contract and it.method == base.case.method)
    steps = [step for it in own if (step := step_of(Resource.model_validate(it.step_json()), base.graph.model))]
    for name, limit in boundary_limits(base).items():
        if any(is_same(limit.inside, step.get(limit.slot.place)) for step in steps):
            yield name
