"""Turn what a person typed, in a flag, a variable or a file, into a setting's own type."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Any, Literal, get_args, get_origin

from pytest_lingtest.config.declarations import Declaration

_SWITCHES = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def convert(declared: Declaration, value: Any, folder: Path | None = None) -> Any:
    """The value as the setting holds it, with relative paths taken from `folder`. Raises ValueError."""
    if declared.name == "header" and isinstance(value, Mapping):
        value = [f"{name}: {_text(text)}" for name, text in value.items()]
    if declared.is_list:
        value = _items(value)
    if declared.option.parse:
        return declared.option.parse(value)
    if declared.is_list:
        return tuple(_scalar(get_args(declared.type)[0], item) for item in value)
    if declared.is_table:
        if not isinstance(value, Mapping):
            raise ValueError(f"expected a table, such as [{declared.name}]")
        return dict(value)
    if declared.is_path:
        if not _text(value):
            raise ValueError("expected a path, and it is empty")
        return declared.type((folder or Path()) / Path(_text(value)).expanduser())
    return _scalar(declared.type, value)


def _items(value: Any) -> tuple[Any, ...]:
    if isinstance(value, Mapping):
        raise ValueError('expected a list, such as ["a", "b"], not a table')
    return tuple(value) if isinstance(value, list | tuple | set | frozenset) else (value,)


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
