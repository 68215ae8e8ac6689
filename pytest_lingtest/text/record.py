"""The base of every model in a case file."""

import hashlib
import json
from typing import Any, ClassVar, Final, Self

from pydantic import BaseModel, ConfigDict, model_validator

from pytest_lingtest.text.wording import closest

ABSENT: Final[Any] = object()
"""Given to `Record.changed` to take a key out; None would mean JSON null."""


class KeyFault(ValueError):
    """A fault of one key, found while checking the object that holds it."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def _finish_schema(schema: dict[str, Any], model: type[Any]) -> None:
    schema |= {"patternProperties": {"^x-": True}, "additionalProperties": False, **model.schema_rules}


class Record(BaseModel):
    """An immutable JSON object that remembers which keys were written and keeps `x-*` keys."""

    model_config = ConfigDict(
        extra="allow", frozen=True, allow_inf_nan=False, defer_build=True, json_schema_extra=_finish_schema
    )

    schema_rules: ClassVar[dict[str, Any]] = {}
    """What the model's validators check, in the words of JSON Schema."""

    @model_validator(mode="after")
    def _refuse_unknown_keys(self) -> Self:
        for key in self.model_extra or ():
            if not key.startswith("x-"):
                known = [field.alias or name for name, field in type(self).model_fields.items()]
                close = closest(key, known)
                advice = f'did you mean "{close}"?' if close else 'keys of your own start with "x-"'
                raise KeyFault(key, f'unknown key "{key}"; {advice}')
        return self

    def has(self, field: str) -> bool:
        """Whether the key was written, which tells `"body": null` from no body."""
        return field in self.model_fields_set

    def to_json(self) -> dict[str, Any]:
        """The keys that were written, in the order in which a file shows them."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def changed(self, **keys: Any) -> Self:
        """A validated copy with some keys replaced, or removed where the value is `ABSENT`."""
        merged = self.to_json() | keys
        return self.model_validate({key: value for key, value in merged.items() if value is not ABSENT})

    def digest(self, *ignored: str) -> str:
        """A short hash of the content, whatever its layout and key order."""
        return digest_of(self.content(*ignored))

    def content(self, *ignored: str) -> dict[str, Any]:
        """The keys that were written, but for some, in no particular order."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=set(ignored))


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
