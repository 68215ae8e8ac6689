"""Notices of which a run can give hundreds, so that a summary must be able to tell them from other notices."""

from collections.abc import Sequence

from pytest_lingtest.text.wording import listed

_BEFORE, _AFTER = "a reply has the new field ", "; `lingtest snapshot` adds it"
_UNLISTED = "the spec has no operation for "


def new_field_notice(name: str) -> str:
    return f"{_BEFORE}{name}{_AFTER}"


def is_new_field_notice(notice: str) -> bool:
    return notice.startswith(_BEFORE)


def new_fields_notice(notices: Sequence[str], most: int) -> str:
    """One notice for several, which names the first `most` fields."""
    names = [notice.removeprefix(_BEFORE).removesuffix(_AFTER) for notice in notices]
    return f"replies have {len(names):,} new fields: {listed(names, most)}; `lingtest snapshot` adds them"


def unlisted_operation_notice(request: str) -> str:
    return f"{_UNLISTED}{request}"


def is_unlisted_operation_notice(notice: str) -> bool:
    return notice.startswith(_UNLISTED)


def unlisted_operations_notice(notices: Sequence[str], most: int) -> str:
    """One notice for several, which names the first `most` requests."""
    return unlisted_operation_notice(listed([notice.removeprefix(_UNLISTED) for notice in notices], most))
