"""The notice of a new field. A run can give hundreds, so a summary must be able to tell them from other notices."""

from collections.abc import Sequence

from pytest_lingtest.text.wording import listed

_BEFORE, _AFTER = "a reply has the new field ", "; `lingtest snapshot` adds it"


def new_field_notice(name: str) -> str:
    return f"{_BEFORE}{name}{_AFTER}"


def is_new_field_notice(notice: str) -> bool:
    return notice.startswith(_BEFORE)


def new_fields_notice(notices: Sequence[str], most: int) -> str:
    """One notice for several, which names the first `most` fields."""
    names = [notice.removeprefix(_BEFORE).removesuffix(_AFTER) for notice in notices]
    return f"replies have {len(names):,} new fields: {listed(names, most)}; `lingtest snapshot` adds them"
