"""The pytest marks of a case."""

import keyword
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, model_serializer, model_validator

from pytest_lingtest.text.record import KeyFault, Record

_EVALUATE_TEXT = ("skipif", "xfail")


def _python_name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(f"{name!r} is not a Python name; use letters, digits and _")
    return name


PythonName = Annotated[str, AfterValidator(_python_name), Field(json_schema_extra={"pattern": r"^[^\s\d.-][^\s.-]*$"})]


def _also_as_text(schema: dict[str, Any], model: type[Any]) -> None:
    schema |= {"type": ["string", "object"], "patternProperties": {"^x-": True}, "additionalProperties": False}


class Mark(Record):  # type: ignore[no-redef]  # pydantic's mypy plugin adds a **kwargs of its own
    """A pytest mark: its name alone, as "slow", or an object with `name`, `args` and `kwargs`."""

    model_config = Record.model_config | {"json_schema_extra": _also_as_text}

    name: PythonName
    args: list[JsonValue] = Field(default_factory=list)
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_its_name(cls, value: object) -> object:
        if not isinstance(value, str | dict | Mark):
            raise ValueError('a mark is a name, or an object such as {"name": "timeout", "args": [5]}')
        return {"name": value} if isinstance(value, str) else value

    @model_serializer(mode="wrap")
    def _shortest(self, serialize: Any) -> Any:
        written = serialize(self)
        return self.name if written.keys() == {"name"} else written

    @model_validator(mode="after")
    def _is_only_data(self) -> Self:
        if self.name.startswith("_"):
            raise KeyFault("name", "the name of a mark cannot start with _")
        if self.name == "parametrize":
            raise KeyFault("name", 'a case cannot be parametrized; write "variants"')
        conditions: Sequence[object] = [*self.args, self.kwargs.get("condition")]
        if self.name in _EVALUATE_TEXT and any(isinstance(condition, str) for condition in conditions):
            raise ValueError('pytest would run this text as Python; use the case\'s own "skip" or "xfail"')
        return self
