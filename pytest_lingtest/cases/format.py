"""The case file, version 1."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, field_validator, model_validator

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.steps import Cleanup, Method, RequestPath, Step  # noqa: F401  (for Step.cleanup)
from pytest_lingtest.text.record import KeyFault, Record


def _check_file_name(name: str) -> str:
    if "://" in name:
        raise ValueError("name a file, relative to this one; `lingtest generate URL` saves a spec beside its cases")
    if re.search("[\\x00-\\x1f\\ud800-\\udfff]", name) or any(len(part.encode()) > 255 for part in name.split("/")):
        raise ValueError("this cannot be the name of a file")
    return name


Kind = Literal["happy", "boundary", "negative", "auth", "lifecycle"]
FileName = Annotated[str, AfterValidator(_check_file_name)]
KINDS: tuple[Kind, ...] = get_args(Kind)
RESERVED_NAMES = frozenset({"env", "var", "this"})

_NAME_SCHEMA: dict[str, Any] = {"not": {"enum": sorted(RESERVED_NAMES)}, "pattern": r"^[^\s\d.${}-][^\s.${}]*$"}
_FIRST_KEYS = ("id", "title", "kind", "operation", "tags", "skip", "xfail", "like", "scope", "needs")


class Origin(Record):
    """Who wrote an entry, and its digest at that time."""

    by: str
    fingerprint: str | None = None
    confirmed: bool = False
    approved_by: str | None = None
    approved_at: str | None = None


class ExpectedFailure(Record):
    """Checks that are known to fail. Any other failure is still red."""

    reason: str
    checks: list[str] = Field(default_factory=list)


class SourceRequirement(Record):
    """The quoted requirement that a case checks."""

    quote: str
    file: str | None = None
    line: int | None = None


class Entry(Step):
    """What cases and resources share: other resources that they need, and an origin."""

    needs: list[str] = Field(default_factory=list)
    origin: Origin | None = None

    def to_json(self) -> dict[str, Any]:
        written = super().to_json()
        ordered = {key: written[key] for key in _FIRST_KEYS if key in written} | written
        if "origin" in ordered:
            ordered["origin"] = ordered.pop("origin")
        return ordered

    def fingerprint(self) -> str:
        """The digest of what the entry does. Notes, and marks of known failures, are not part of it."""
        return self.digest("origin", "xfail", *(self.model_extra or ()))

    def signed(self, by: str, **origin: Any) -> Self:
        """A copy whose origin says that `by` wrote it as it now is."""
        signature = Origin(by=by, fingerprint=self.fingerprint(), **origin)
        return self.model_copy(update={"origin": signature})

    def renamed(self, names: Mapping[str, str]) -> Self:
        """A copy that refers to resources by other names. `names` maps old to new."""
        if all(old == new for old, new in names.items()):
            return self
        written = self.to_json()
        # In two passes, since a new name may also be the old name of another resource.
        for old in names:
            written = placeholders.rename(written, old, f"\0{old}")
        for old, new in names.items():
            written = placeholders.rename(written, f"\0{old}", new)
        if "needs" in written:
            written["needs"] = [names.get(name, name) for name in written["needs"]]
        if "like" in written:
            written["like"] = names.get(written["like"], written["like"])
        return self.model_validate(written)

    @property
    def is_generated(self) -> bool:
        """Whether `generate` or `calibrate` wrote the entry. A person may have edited it since."""
        return self.origin is not None and self.origin.by in ("generate", "calibrate")

    @property
    def hand_edited(self) -> bool:
        """Whether a person wrote the entry, or changed it after a tool did."""
        return self.origin is None or self.origin.fingerprint != self.fingerprint()

    @property
    def lacks_approval(self) -> bool:
        """Whether a model wrote the entry, and nobody has approved it as it now is."""
        origin = self.origin
        return origin is not None and origin.by == "model" and (not origin.approved_by or self.hand_edited)


class Resource(Entry):
    """A step that makes or finds something that cases need."""

    schema_rules: ClassVar[dict[str, Any]] = {
        **Step.schema_rules,
        "anyOf": [{"required": ["method", "path"]}, {"required": ["like"]}],
    }

    method: Method = ""
    path: RequestPath = ""
    like: str | None = None
    scope: Literal["case", "worker"] | None = None

    @model_validator(mode="after")
    def _has_a_request(self) -> Self:
        if self.like is None and not (self.method and self.path):
            raise ValueError('a resource needs "method" and "path", or "like" with the name of another resource')
        return self


class TestCase(Entry):
    """A step with a name, and the steps that follow it."""

    __test__: ClassVar[bool] = False

    id: str = Field(min_length=1)
    title: str = ""
    kind: Kind = "happy"
    tags: list[str] = Field(default_factory=list)
    skip: str | None = Field(None, min_length=1)
    xfail: str | ExpectedFailure | None = None
    then: list[Step] = Field(default_factory=list)
    source_requirement: str | SourceRequirement | None = None

    @field_validator("skip", "xfail", mode="before")
    @classmethod
    def _gives_a_reason(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError('write the reason, such as "waits for the new search"; to run the case, remove the key')
        return value

    @property
    def steps(self) -> list[Step]:
        return [self, *self.then]


def known_failure(case: TestCase) -> ExpectedFailure | None:
    """A case's `xfail` in its long form."""
    return ExpectedFailure(reason=case.xfail) if isinstance(case.xfail, str) else case.xfail


class Generated(Record):
    """What regeneration remembers: the kinds, and the fingerprint of each entry as it was last generated."""

    kinds: list[Kind] = Field(default_factory=list)
    cases: dict[str, str] = Field(default_factory=dict)
    resources: dict[str, str] = Field(default_factory=dict)


class CaseFile(Record):
    """One JSON file of cases, of resources, or of both."""

    editor_schema: str | None = Field(None, alias="$schema")
    schema_version: Literal[1]
    spec: FileName | None = None
    include: list[FileName] = Field(default_factory=list)
    resources: dict[str, Resource] = Field(default_factory=dict, json_schema_extra={"propertyNames": _NAME_SCHEMA})
    cases: list[TestCase] = Field(default_factory=list)
    generated: Generated | None = None

    @field_validator("resources")
    @classmethod
    def _names_can_be_placeholders(cls, resources: dict[str, Resource]) -> dict[str, Resource]:
        for name in resources:
            if name in RESERVED_NAMES or not re.fullmatch(r"[^\W\d][\w-]*", name):
                raise KeyFault(
                    name, f"{name!r} cannot name a resource; use letters, digits, _ and -, and not env, var or this"
                )
        return resources

    def to_json(self) -> dict[str, Any]:
        written = super().to_json()
        if "resources" in written:
            written["resources"] = {name: resource.to_json() for name, resource in self.resources.items()}
        if "cases" in written:
            written["cases"] = [case.to_json() for case in self.cases]
        return written
