"""Reads a failure of the check `snapshot`: which field changed, and in what way."""

from typing import Literal, NamedTuple

from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.text.snapshot_paths import steps_in

REMEDY = "If the change is intended, `lingtest snapshot --update` accepts it."

Way = Literal["missing", "new", "changed", "status", "unrecorded"]


class Change(NamedTuple):
    """`field` is None for the body as a whole and for an item of a list. `detail` is the message without its place."""

    way: Way
    field: str | None
    detail: str

    @property
    def note(self) -> str:
        """For the line of the body that has the field, or that should have it."""
        if self.way == "missing" and self.field:
            return f"{self.field} is missing"
        return self.detail.rpartition(", got ")[0] or self.detail

    def title(self, where: str) -> str:
        """For all the cases that show it. `where` is the operation."""
        if self.way == "unrecorded":
            return f"Snapshot: {self.detail}"
        if self.way == "status":
            return f"The status differs from the snapshot: {self.detail}"
        if self.field is None:
            return f"The reply of {where} differs from the snapshot: {self.detail}"
        if self.way == "changed":
            return f"Response field {self.field} differs from the snapshot: {self.detail}"
        return f"Response field {self.field} " + (
            self.detail if self.way == "new" else "is in the snapshot, and is missing"
        )


def change_of(failure: Failure) -> Change:
    path = failure.fault or ""
    if failure.pointer is None:
        if failure.expected is None:
            return Change("unrecorded", None, failure.message)
        return Change("status", None, f"recorded {failure.expected}, got {failure.actual}")
    steps = steps_in(path)[1:]
    field = steps[-1] if steps and isinstance(steps[-1], str) else None
    way: Way = "new" if failure.expected is None else "missing" if failure.actual == "nothing" else "changed"
    return Change(way, field, failure.message.removeprefix(path).lstrip(": "))
