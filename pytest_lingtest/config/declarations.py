"""The table of settings: how each is offered as a flag, and how a value that a person typed becomes its own type."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pytest_lingtest.config.option import Option
from pytest_lingtest.config.settings import Settings

_SWITCHES = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True, eq=False, repr=False)
class Declaration:
    """One setting. `type` is its annotation without `| None`."""

    name: str
    type: Any
    default: Any
    option: Option

    @property
    def flag(self) -> str:
        """Its flag without a prefix. A switch that is on by default has a flag that turns it off."""
        return ("no-" if self.default is True else "") + self.name.replace("_", "-")

    @property
    def variable(self) -> str:
        return f"LINGTEST_{self.name.upper()}"

    @property
    def is_switch(self) -> bool:
        return self.type is bool

    @property
    def is_list(self) -> bool:
        return get_origin(self.type) is tuple and get_args(self.type)[-1] is Ellipsis

    @property
    def is_table(self) -> bool:
        return get_origin(self.type) in (Mapping, dict)

    @property
    def help(self) -> str:
        text = self.option.help
        if self.default is True:
            return f"Do not {text[0].lower()}{text[1:]}"
        if self.is_list:
            return f"{text} Repeatable."
        if not self.default:
            return text
        default = f"{self.default:g}" if isinstance(self.default, float) else self.default
        return f"{text} Default: {default}."

    def convert(self, value: Any, folder: Path | None) -> Any:
        """The value as the setting holds it, with relative paths taken from `folder`. Raises ValueError."""
        if self.option.parse:
            return self.option.parse(value)
        if self.name == "header" and isinstance(value, Mapping):
            value = [f"{name}: {_text(text)}" for name, text in value.items()]
        if self.is_list:
            if isinstance(value, Mapping):
                raise ValueError('expected a list, such as ["a", "b"], not a table')
            items = value if isinstance(value, list | tuple | set | frozenset) else [value]
            return tuple(_scalar(get_args(self.type)[0], item) for item in items)
        if self.is_table:
            if not isinstance(value, Mapping):
                raise ValueError(f"expected a table, such as [{self.name}]")
            return dict(value)
        if self.option.metavar in ("FILE", "DIR", "REPORT"):
            if not _text(value):
                raise ValueError("expected a path, and it is empty")
            return self.type((folder or Path()) / Path(_text(value)).expanduser())
        return _scalar(self.type, value)


@cache
def declarations() -> Mapping[str, Declaration]:
    """Every setting by name, each group in the order in which it was declared."""
    defaults = Settings()
    return {
        field.name: Declaration(field.name, _without_none(field.type), getattr(defaults, field.name), option)
        for field in fields(Settings)
        if (option := field.metadata.get("option"))
    }


def flags_in(*groups: str) -> list[Declaration]:
    """The settings of these groups that a command line can give."""
    declared = declarations().values()
    return [each for group in groups for each in declared if each.option.group == group and each.option.flag]


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        return next(member for member in get_args(annotation) if member is not NoneType)
    return annotation


def _scalar(wanted: Any, value: Any) -> Any:
    if get_origin(wanted) is not Literal:
        return _READERS[wanted](value)
    if (word := _text(value).lower()) not in get_args(wanted):
        raise ValueError(f"expected one of {', '.join(get_args(wanted))}, not {value!r}")
    return word


def _text(value: Any) -> str:
    # The value is not quoted back, since it may be a credential.
    if isinstance(value, bool) or not isinstance(value, str | int | float | PurePath):
        raise ValueError("expected one piece of text")
    return str(value).strip()


def _switch(value: Any) -> bool:
    if (word := str(value).strip().lower()) not in _SWITCHES:
        raise ValueError(f"expected true or false, not {value!r}")
    return _SWITCHES[word]


def _number(value: Any) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or number < 0:
        raise ValueError(f"expected a number that is not negative, not {value!r}")
    return number


def _whole_number(value: Any) -> int:
    if str(value).strip().isdecimal():
        return int(value)  # a float would round a long seed
    if not (number := _number(value)).is_integer():
        raise ValueError(f"expected a whole number, not {value!r}")
    return int(number)


_READERS: Mapping[type, Callable[[Any], Any]] = {str: _text, bool: _switch, float: _number, int: _whole_number}
