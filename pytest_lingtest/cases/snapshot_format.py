"""The snapshot of one reply: what each of its fields was, or was the same as, when it was recorded."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue

from pytest_lingtest.text.record import Record
from pytest_lingtest.text.snapshot_paths import steps_in

JsonType = Literal["string", "number", "integer", "boolean", "array", "object", "null"]


def _check_path(path: str) -> str:
    if not path.startswith("$") or not steps_in(path):
        raise ValueError(f"{path!r} is not the path of a field; write one such as $.owner.name or $.items[task].id")
    return path


def _check_reference(reference: str) -> str:
    if reference.startswith("$") or not steps_in(reference):
        raise ValueError(f"{reference!r} names no value; write one such as task.reply.id or this[0].body.title")
    return reference


Reference = Annotated[str, AfterValidator(_check_reference)]


class FieldSnapshot(Record):
    """With no key at all, the field is only present. `key` picks the item of a list whose key is `same_as` a value.

    An `open` object has keys that depend on the data, so a key that was not recorded is no news.
    """

    key: str | None = None
    same_as: Reference | None = None
    between: tuple[str, str] | None = None
    equals: JsonValue = None
    type: JsonType | list[JsonType] | None = None
    form: Literal["date-time", "date-time with zone", "date", "uuid", "url"] | None = None
    count: int | None = Field(None, ge=0)
    optional: bool = False
    open: bool = False


class ReplySnapshot(Record):
    """`given` has the fields of listed things that constants may derive from."""

    status: int = Field(0, ge=100, le=599)
    given: dict[Reference, JsonValue] = Field(default_factory=dict)
    fields: dict[Annotated[str, AfterValidator(_check_path)], FieldSnapshot] = Field(default_factory=dict)
