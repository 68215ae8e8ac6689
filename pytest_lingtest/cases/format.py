"""The case file. Version 2 only adds keys to version 1, so one model reads both."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Final, Literal, Self, get_args

from pydantic import AfterValidator, Field, JsonValue, field_validator, model_validator

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.marks import Mark, PythonName
from pytest_lingtest.cases.steps import (
    ANNOTATIONS,
    Cleanup,  # noqa: F401  (for pydantic)
    Method,
    PartialStep,
    RequestPath,
    Step,
    overridden,
)
from pytest_lingtest.cases.terms import Kind as Kind
from pytest_lingtest.cases.terms import SourceRequirement as SourceRequirement
from pytest_lingtest.text.record import ABSENT, KeyFault, Record, digest_of


def _check_file_name(name: str) -> str:
    if "://" in name:
        raise ValueError("name a file, relative to this one; `lingtest generate URL` saves a spec beside its cases")
    if re.search("[\\x00-\\x1f\\ud800-\\udfff]", name) or any(len(part.encode()) > 255 for part in name.split("/")):
        raise ValueError("this cannot be the name of a file")
    return name


FileName = Annotated[str, AfterValidator(_check_file_name)]
KINDS: tuple[Kind, ...] = get_args(Kind)
RESERVED_NAMES = frozenset({"env", "var", "this"})
VERSION: Final = 2
MAX_INSTANCES = 1000
SUSPECTED = "x-suspected"
"""The note in which calibration keeps, on a happy case, the likely rules that did not hold."""
UNFITTED = "calibrate: "
"""How the `skip` begins that calibration gives a case for which it finds no request."""
UNSAFE = "calibrate, for safety: "

_NAME_SCHEMA: dict[str, Any] = {"not": {"enum": sorted(RESERVED_NAMES)}, "pattern": r"^[^\s\d.${}-][^\s.${}]*$"}
_FIRST_KEYS = (
    "id",
    "title",
    "kind",
    "operation",
    "tags",
    "marks",
    "skip",
    "xfail",
    "like",
    "fixture",
    "scope",
    "needs",
)
_BESIDE_A_FIXTURE = ("fixture", "count", "needs", "origin")
_GENERATORS = ("generate", "calibrate")
_LAST_KEYS = ("each", "count", "only_variants", "variants", "origin")


class Origin(Record):
    """Who wrote an entry, and its digest at that time. That of a generated entry is kept in the lock file."""

    by: str
    fingerprint: str | None = None
    confirmed: bool = False
    approved_by: str | None = None
    approved_at: str | None = None


class ExpectedFailure(Record):
    """Checks that are known to fail, as "body", or single faults, as "body /id type". Any other failure is red."""

    reason: str
    checks: list[str] = Field(default_factory=list)


def _ordered(written: dict[str, Any], first: Sequence[str], last: Sequence[str]) -> dict[str, Any]:
    head, tail = ({key: written[key] for key in keys if key in written} for keys in (first, last))
    return head | {key: value for key, value in written.items() if key not in tail} | tail


class Entry(Step):
    """What cases and resources share: other resources that they need, and an origin."""

    needs: list[str] = Field(default_factory=list)
    origin: Origin | None = None

    def to_json(self) -> dict[str, Any]:
        return _ordered(super().to_json(), _FIRST_KEYS, _LAST_KEYS)

    def fingerprint(self) -> str:
        """The digest of what the entry does. Annotations are not part of it."""
        return self._fingerprint_by(self.origin.by if self.origin else None)

    def _fingerprint_by(self, author: str | None) -> str:
        content = self.content("origin", *ANNOTATIONS, "variants", *(self.model_extra or ()))
        # Version 1 wrote the default status out, and its fingerprints must still match.
        return digest_of({"expected_status": "2XX"} | content if author in _GENERATORS else content)

    def signed(self, by: str, **origin: Any) -> Self:
        """A copy whose origin says that `by` wrote it as it now is."""
        signature = Origin(by=by, fingerprint=self._fingerprint_by(by), **origin)
        return self.model_copy(update={"origin": signature})

    def signed_again(self) -> Self:
        """A copy that its origin's author counts as having written."""
        assert self.origin is not None
        return self.model_copy(update={"origin": self.origin.changed(fingerprint=self.fingerprint())})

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
        return self.origin is not None and self.origin.by in _GENERATORS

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
    """A step that makes or finds something that cases need, or a pytest `fixture` that gives it.

    With `each` or `count` it is a group of instances.
    """

    schema_rules: ClassVar[dict[str, Any]] = {
        **Step.schema_rules,
        "anyOf": [{"required": ["method", "path"]}, {"required": ["like"]}, {"required": ["fixture"]}],
        "dependentSchemas": {
            "each": {"not": {"required": ["count"]}},
            "fixture": {"propertyNames": {"anyOf": [{"enum": list(_BESIDE_A_FIXTURE)}, {"pattern": "^x-"}]}},
        },
    }

    method: Method = ""
    path: RequestPath = ""
    like: str | None = Field(None, description="The resource to copy. The keys beside it are laid over that one's.")
    fixture: PythonName | None = None
    scope: Literal["case", "worker"] | None = None
    each: list[PartialStep] | None = Field(
        None,
        min_length=1,
        max_length=MAX_INSTANCES,
        description="One instance for each object of overrides: ${NAME.0.id}, and ${NAME.*.id} for the list of all.",
    )
    count: int | None = Field(None, ge=1, le=MAX_INSTANCES, strict=True, description="So many alike.")

    @model_validator(mode="after")
    def _has_a_request(self) -> Self:
        if self.fixture is not None:
            for key in self.content(*_BESIDE_A_FIXTURE, *(self.model_extra or ())):
                problem = f'a fixture sends no request and is never shared, so it has no "{key}"'
                raise KeyFault(key, f'{problem}; beside "fixture", write only "count" and "needs"')
        elif self.like is None and not (self.method and self.path):
            others = '"like" with the name of another resource, or "fixture" with that of a pytest fixture'
            raise ValueError(f'a resource needs "method" and "path", or {others}')
        if self.each and self.count:
            raise KeyFault("count", 'a resource has "each" or "count", and not both')
        return self

    @property
    def writes(self) -> bool:
        return self.fixture is None and super().writes

    @property
    def is_per_case(self) -> bool:
        """Whether no two cases may share an instance. pytest decides how long a fixture's thing lives."""
        return self.scope == "case" or self.fixture is not None

    @property
    def is_group(self) -> bool:
        return bool(self.each or self.count)

    @property
    def members(self) -> Sequence[Step]:
        """The step of each instance."""
        return self._overridden if self.each else [self] * (self.count or 1)

    @cached_property
    def _overridden(self) -> list[Step]:
        own = self.step_json()
        return [PartialStep.model_validate(overridden(own, keys.to_json())) for keys in self.each or ()]


class Scenario(Step):
    """What a case and a variant share: a name, marks, and the steps that follow the first."""

    id: str = Field(min_length=1)
    title: str = ""
    kind: Kind = "happy"
    tags: list[str] = Field(default_factory=list)
    marks: list[Mark] = Field(default_factory=list)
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


class Variant(Scenario):
    """A change to a case. `set` and `drop` take JSON Pointers into it, and any other key replaces the case's."""

    method: Method = ""
    path: RequestPath = ""
    needs: list[str] = Field(default_factory=list)
    set_values: dict[str, JsonValue] = Field(default_factory=dict, alias="set")
    drop: list[str] = Field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        last = ("expected_status", "assertions", "then", "xfail", *(self.model_extra or ()))
        return _ordered(super().to_json(), ("id", "title", "kind", "marks", "skip", "set", "drop"), last)

    def fingerprint(self) -> str:
        """The digest of the change alone, so that it stays when the case changes."""
        return self.digest(*ANNOTATIONS, *(self.model_extra or ()))


class TestCase(Scenario, Entry):
    """A step with a name, and the steps that follow it."""

    __test__: ClassVar[bool] = False

    variants: list[Variant] = Field(default_factory=list)
    only_variants: bool = False

    def to_json(self) -> dict[str, Any]:
        written = super().to_json()
        if self.variants:
            written["variants"] = [variant.to_json() for variant in self.variants]
        return written

    def _fingerprint_by(self, author: str | None) -> str:
        """An approval covers a case's variants. A generated variant has a fingerprint of its own."""
        own = super()._fingerprint_by(author)
        if author != "model" or not self.variants:
            return own
        return digest_of([own, *(variant.fingerprint() for variant in self.variants)])

    def id_of(self, variant: Variant) -> str:
        return f"{self.id}__{variant.id}"

    def with_variants(self, variants: list[Variant]) -> Self:
        if variants:
            return self.model_copy(update={"variants": variants})
        return self.changed(variants=ABSENT) if self.variants else self

    def parts(self) -> dict[str, "TestCase | Variant"]:
        """The case and its variants, by the ids under which they run."""
        return {self.id: self} | {self.id_of(variant): variant for variant in self.variants}


def known_failure(case: Scenario) -> ExpectedFailure | None:
    """A case's `xfail` in its long form."""
    return ExpectedFailure(reason=case.xfail) if isinstance(case.xfail, str) else case.xfail


class Generated(Record):
    """What regeneration remembers: the kinds, and the ids of the cases that a person deleted.

    `cases` and `resources` hold the fingerprint of each entry as it was last generated. Version 1 stores them here,
    and version 2 in the lock file.
    """

    kinds: list[Kind] = Field(default_factory=list)
    deleted: list[str] = Field(default_factory=list)
    cases: dict[str, str] = Field(default_factory=dict)
    resources: dict[str, str] = Field(default_factory=dict)


class CaseFile(Record):
    """One JSON file of cases, of resources, or of both."""

    editor_schema: str | None = Field(None, alias="$schema")
    schema_version: Literal[1, 2]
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

    @property
    def has_generated_entries(self) -> bool:
        return any(entry.is_generated for entry in (*self.cases, *self.resources.values()))

    def with_entries(self, change: Callable[[str, Any], Entry]) -> Self:
        """A copy with each entry passed through `change`, with its name as "case ID" or "resource NAME"."""
        keys = {
            "cases": [change(f"case {case.id}", case) for case in self.cases],
            "resources": {name: change(f"resource {name}", resource) for name, resource in self.resources.items()},
        }
        return self.model_copy(update={key: value for key, value in keys.items() if value})

    def to_json(self) -> dict[str, Any]:
        # Entries order their own keys, so here only the places of the two containers are written.
        no_entries: dict[str, Any] = {"resources": {"__all__"}, "cases": {"__all__"}}
        written = self.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=no_entries)
        if "resources" in written:
            written["resources"] = {name: resource.to_json() for name, resource in self.resources.items()}
        if "cases" in written:
            written["cases"] = [case.to_json() for case in self.cases]
        return written


EMPTY_FILE = CaseFile.model_construct(schema_version=VERSION)
