"""What all files with a model's output share: their provenance, and a person's decision."""

from typing import Any, Literal

from pydantic import Field

from pytest_lingtest.text.record import Record


class Provenance(Record):
    """The model that answered, and the version of the prompt. `replayed` answers came from a recording."""

    provider: str
    model: str
    prompt: str
    replayed: bool = False


class Citation(Record):
    """A section of a file in the local index."""

    file: str
    line: int | None = None
    title: str = ""


class Signature(Record):
    """Who decided, when, and the digest of what they saw."""

    by: str | None = None
    at: str | None = None
    covers: str | None = Field(None, alias="digest")


class Proposal(Record):
    """A file of items that wait for a person."""

    schema_version: Literal[1] = 1
    artifact: str
    model: Provenance | None = None

    def to_json(self) -> dict[str, Any]:
        return {"schema_version": self.schema_version, "artifact": self.artifact} | super().to_json()
