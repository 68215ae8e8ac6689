"""The snapshots of a case file, which lie in `__snapshots__/` beside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field

from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.snapshot_format import ReplySnapshot
from pytest_lingtest.cases.steps import REQUEST_KEYS, Step
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.text.jsontext import UNRESOLVED_CONFLICT, OneLine, format_json
from pytest_lingtest.text.record import Record, digest_of
from pytest_lingtest.text.store import read_artifact

_SENT = {"method", "auth", "let", "pages", "each", "count", "fixture", *REQUEST_KEYS}
_AFTER_A_CONFLICT = "Keep either side, and then run `lingtest snapshot --update`."
_AFTER_DAMAGE = "Mend it, restore it from git, or remove it and run `lingtest snapshot`."


class CaseSnapshot(Record):
    """`requests` is the digest of what the case and its resources sent. `steps` has one entry for each step."""

    requests: str
    steps: list[ReplySnapshot] = Field(default_factory=list)


class Snapshots(Record):
    """By the id under which a case or a variant runs."""

    schema_version: Literal[1] = 1
    artifact: Literal["snapshots"] = "snapshots"
    cases: dict[str, CaseSnapshot] = Field(default_factory=dict)

    def gap(self, case: TestCase, resources: Mapping[str, Resource]) -> Literal["missing", "stale"] | None:
        """A snapshot is stale once its case sends other requests."""
        if case.id not in self.cases:
            return "missing"
        return None if self.cases[case.id].requests == digest_of_requests(case, resources) else "stale"

    def put_into(self, case: TestCase, resources: Mapping[str, Resource]) -> TestCase:
        if self.gap(case, resources):
            return case
        recorded = dict(enumerate(self.cases[case.id].steps))
        first, *then = (
            step.model_copy(update={"snapshot": it}) if (it := recorded.get(index)) and it.model_fields_set else step
            for index, step in enumerate(case.steps)
        )
        assert isinstance(first, TestCase)
        return first.model_copy(update={"then": then}) if then else first


def digest_of_requests(case: TestCase, resources: Mapping[str, Resource]) -> str:
    steps: list[Step] = [*case.steps, *(resources[name] for name in lineage(case, resources))]
    return digest_of([step.model_dump(mode="json", exclude_unset=True, include=_SENT) for step in steps])


def snapshots_path(case_file: Path) -> Path:
    """Not named as a case file is, so that pytest and our own commands pass over it."""
    return case_file.parent / "__snapshots__" / f"{case_file.name}.snap"


def read_snapshots(case_file: Path, limits: Limits | None = None) -> Snapshots | None:
    path = snapshots_path(case_file)
    try:
        return read_artifact(path, Snapshots, limits) if path.exists() else None
    except LimitError:
        raise
    except InputError as error:
        is_conflicted = error.problem == UNRESOLVED_CONFLICT
        remedy = _AFTER_A_CONFLICT if is_conflicted else error.remedy or _AFTER_DAMAGE
        raise type(error)(error.problem, where=error.where, remedy=remedy) from None


def format_snapshots(snapshots: Snapshots) -> str:
    """A line for each field, and cases in the order of their ids, so that a change is a small diff."""
    cases = {}
    for name, case in sorted(snapshots.cases.items()):
        written = case.to_json()
        for step in written.get("steps", ()):
            step |= {key: {path: OneLine(it) for path, it in step[key].items()} for key in step if key == "fields"}
        cases[name] = written if any(step.fields for step in case.steps) else OneLine(written)
    head = {"schema_version": 1, "artifact": "snapshots", **(snapshots.model_extra or {})}
    return format_json(head | {"cases": cases}, open_levels=6)
