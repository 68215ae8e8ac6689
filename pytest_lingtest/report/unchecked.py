"""What a run says without failing a case, once for each cause: what it could not check, and its notices."""

from collections.abc import Mapping, Sequence
from typing import Literal

from more_itertools import map_reduce, unique_everseen

from pytest_lingtest.artifacts.notices import is_new_field_notice, new_fields_notice
from pytest_lingtest.artifacts.report import TestResult
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted, listed

Remark = Literal["unchecked", "notices"]
"""The fields of a result that hold such causes."""

HEADINGS: Mapping[Remark, str] = {"unchecked": "Not fully checked against the spec", "notices": "Notices"}
_MAX_NEW_FIELDS = 3

_Groups = dict[str, list[TestResult]]


def group_remarks(results: Sequence[TestResult], remark: Remark) -> _Groups:
    """The results of each cause, the commonest cause first."""
    pairs = ((cause, result) for result in results for cause in getattr(result, remark))
    return _commonest_first(map_reduce(pairs, lambda pair: pair[0], lambda pair: pair[1]))


def describe_remarks(results: Sequence[TestResult], *, in_full: bool = False) -> dict[str, list[str]]:
    """By heading, lines such as "the spec does not list 422 (1 case: a)". New fields share one, unless `in_full`."""
    described = {}
    for remark, heading in HEADINGS.items():
        if groups := group_remarks(results, remark):
            shown = groups if in_full else _with_new_fields_joined(groups)
            described[heading] = [_line(cause, group) for cause, group in shown.items()]
    return described


def _with_new_fields_joined(groups: _Groups) -> _Groups:
    new = list(filter(is_new_field_notice, groups))
    if len(new) <= _MAX_NEW_FIELDS:
        return groups
    results = list(unique_everseen((result for notice in new for result in groups[notice]), key=id))
    others = {cause: group for cause, group in groups.items() if not is_new_field_notice(cause)}
    return _commonest_first(others | {new_fields_notice(new, _MAX_NEW_FIELDS): results})


def _commonest_first(groups: _Groups) -> _Groups:
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _line(cause: str, group: Sequence[TestResult]) -> str:
    return (
        f"{one_line(cause, 240)} ({counted(len(group), 'case')}: {one_line(listed([it.case_id for it in group], 2))})"
    )
