"""Oracles: cases that are each one change to a happy case, with what must then hold."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from itertools import count

from pytest_lingtest.cases.format import UNFITTED, Kind, TestCase
from pytest_lingtest.cases.variants import default_title
from pytest_lingtest.generate.binding import ResourceGraph
from pytest_lingtest.generate.oracles.auth import (
    REFUSED_CALLERS,
    auth_cases,
    auth_cases_of_skipped,
    is_secured,
    refused_case,
)
from pytest_lingtest.generate.oracles.base_case import BaseCase, Edit, label
from pytest_lingtest.generate.oracles.combined import (
    COMBINED,
    already_combined,
    combinable,
    combined_case,
    negative_cases,
)
from pytest_lingtest.generate.oracles.covered import AT_THE_LIMITS, covered_ids
from pytest_lingtest.generate.oracles.distinct import Turn, distinct_edits, distinct_value, is_repeatable
from pytest_lingtest.generate.oracles.examples import error_example_cases, example_cases
from pytest_lingtest.generate.oracles.lifecycle import lifecycle_cases, reading_back
from pytest_lingtest.generate.oracles.limits import boundary_cases, boundary_limits, usual_value
from pytest_lingtest.generate.oracles.negative import A_NUMBER, OVERFLOW, InvalidValue, invalid_values
from pytest_lingtest.generate.oracles.unknown_keys import unknown_key, unknown_key_cases, with_path_edits
from pytest_lingtest.text.record import ABSENT

__all__ = ["A_NUMBER", "LEARNT", "OVERFLOW", "REFUSED_CALLERS", "BaseCase", "Edit", "Turn", "derive_cases"]
__all__ += ["distinct_edits", "distinct_value", "is_repeatable", "is_secured", "label", "reading_back", "refused_case"]
__all__ += ["boundary_limits", "unknown_key", "usual_value", "with_path_edits"]
__all__ += ["COMBINED", "InvalidValue", "already_combined", "combinable", "combined_case", "invalid_values"]

LEARNT: dict[str, Kind] = {
    **dict.fromkeys(("read_back", "zones", "read_only", "computed", "listed", "period"), "lifecycle"),
    **dict.fromkeys(("twice", "ranges", "threshold", "full", "overlap", "clash", "backwards", "blocks"), "lifecycle"),
    **dict.fromkeys(("effects", "later", "linked", "sums", "dependents", "only_one", "other_parent"), "lifecycle"),
    **dict.fromkeys(("gone", "in_use", "also_in_use", "releases", "dependents_later"), "lifecycle"),
    **dict.fromkeys(("transitions", "forbids", "copied", "exported", "reordered"), "lifecycle"),
    **dict.fromkeys(("bare", "threshold_in_use", "frees", "apart", "rival", "waiting", "lines", "atomic"), "lifecycle"),
    **dict.fromkeys(AT_THE_LIMITS, "boundary"),
    **dict.fromkeys(("too_early", "barred", "switched_off", "unstated", *COMBINED), "negative"),
    **dict.fromkeys(("hidden", "filters", "sorting", "nulls", "paging"), "query"),
    **dict.fromkeys(("other_user", "other_user_later", "guest", "foreign_key", "namesake"), "isolation"),
    **dict.fromkeys(REFUSED_CALLERS, "auth"),
}
"""What calibration may add to a happy case, by the end of its id. No spec could state these."""

_ORACLES: dict[Kind, Callable[[BaseCase], Iterable[TestCase]]] = {
    "boundary": lambda base: (*boundary_cases(base), *example_cases(base)),
    "negative": lambda base: (*negative_cases(base), *unknown_key_cases(base), *error_example_cases(base)),
    "auth": auth_cases,
    "lifecycle": lifecycle_cases,
}


def derive_cases(
    happy: Sequence[TestCase],
    graph: ResourceGraph,
    kinds: Iterable[str],
    skipped: Container[str | None] = (),
    learnt: Sequence[TestCase] = (),
) -> list[TestCase]:
    """The unsigned cases of these kinds. Each depends on its own happy case alone, and on the `skipped` operations.

    A skipped case gives none; but credentials can be checked without a request that works. One that a `learnt` case
    covers is left out.
    """
    wanted = set(kinds)
    usual = [oracle for kind, oracle in _ORACLES.items() if kind in wanted]
    without_a_request = [partial(auth_cases_of_skipped, skipped=skipped)] if "auth" in wanted else []
    derived: dict[str, TestCase] = {}
    for case in happy:
        oracles = usual if not case.skip else without_a_request if case.skip.startswith(UNFITTED) else []
        base = BaseCase.of(case, graph) if oracles else None
        if base and base.verdict.may_be_varied:
            for variant in filter(None, (base.admitted(variant) for oracle in oracles for variant in oracle(base))):
                variant = _with_free_id(variant, case, derived) if variant.id in derived else variant
                derived[variant.id] = variant
            for name in covered_ids(base, learnt):
                derived.pop(name, None)
    return list(derived.values())


def _with_free_id(variant: TestCase, case: TestCase, taken: Container[str]) -> TestCase:
    """Two fields can give one id, such as `name` in the query and in the body."""
    free = next(name for number in count(2) if (name := f"{variant.id}_{number}") not in taken)
    return variant.changed(id=free, title=default_title(case.title, free.removeprefix(f"{case.id}__")) or ABSENT)
