"""What a run says without failing a case, once for each cause: what it could not check, and its notices."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from pytest_lingtest.artifacts import notices
from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted, listed

Remark = Literal["unchecked", "notices"]
"""The fields of a result that hold such causes."""

HEADINGS: Mapping[Remark, str] = {"unchecked": "Not fully checked against the spec", "notices": "Notices"}
_MAX_OF_A_KIND = 3
_KINDS = (
    (notices.is_new_field_notice, notices.new_fields_notice),
    (notices.is_unlisted_operation_notice, notices.unlisted_operations_notice),
)

_Groups = dict[str, list[TestResult]]


def group_remarks(results: Sequence[TestResult], remark: Remark) -> _Groups:
    """The results of each cause, the commonest cause first."""
    groups: _Groups = {}
    for result in results:
        for cause in getattr(result, remark):
            groups.setdefault(cause, []).append(result)
    return _commonest_first(groups)


def describe_remarks(report: RunReport, *, in_full: bool = False) -> dict[str, list[str]]:
    """By heading, lines such as "the spec does not list 422 (1 case: a)". Some are joined, unless `in_full`."""
    described = {}
    noun = "test" if report.observed else "case"
    for remark, heading in HEADINGS.items():
        if groups := group_remarks([*report.results, *(report.observed or ())], remark):
            for is_of_kind, join in () if in_full else _KINDS:
                groups = _with_joined(groups, is_of_kind, join)
            described[heading] = [_line(cause, group, noun) for cause, group in groups.items()]
    return described


def _with_joined(
    groups: _Groups, is_of_kind: Callable[[str], bool], join: Callable[[Sequence[str], int], str]
) -> _Groups:
    alike = list(filter(is_of_kind, groups))
    if len(alike) <= _MAX_OF_A_KIND:
        return groups
    results = list({id(result): result for notice in alike for result in groups[notice]}.values())
    others = {cause: group for cause, group in groups.items() if not is_of_kind(cause)}
    return _commonest_first(others | {join(alike, _MAX_OF_A_KIND): results})


def _commonest_first(groups: _Groups) -> _Groups:
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _line(cause: str, group: Sequence[TestResult], noun: str) -> str:
    return f"{one_line(cause, 240)} ({counted(len(group), noun)}: {one_line(listed([it.case_id for it in group], 2))})"
