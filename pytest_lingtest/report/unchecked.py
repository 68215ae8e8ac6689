"""What a run could not check against the spec, once for each cause."""

from collections.abc import Iterable

from more_itertools import map_reduce

from pytest_lingtest.artifacts.report import TestResult
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted, listed

HEADING = "Not fully checked against the spec"


def group_unchecked(results: Iterable[TestResult]) -> dict[str, list[TestResult]]:
    """The results of each cause, the commonest cause first."""
    pairs = ((cause, result) for result in results for cause in result.unchecked)
    groups = map_reduce(pairs, lambda pair: pair[0], lambda pair: pair[1])
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def describe_unchecked(results: Iterable[TestResult]) -> list[str]:
    """Such as "$ref #/components/schemas/Usr points at nothing (2 cases: get_user, list_users)"."""
    return [
        f"{one_line(cause, 240)} ({counted(len(group), 'case')}: {one_line(listed([it.case_id for it in group], 2))})"
        for cause, group in group_unchecked(results).items()
    ]
