"""How a setting is declared. `lingtest --help` reads the declarations, so they import no third-party library."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Option:
    """What the CLI, pytest and the SDK need to offer a setting, beyond its name and type.

    `group` gathers the options that a command takes together. `flag` is false for tables, which only a file can hold.
    `parse` turns a value from any source into the setting's own, and raises ValueError.
    A list replaces the one from a source of lower priority, unless it `adds` to it; tables are merged by key.
    """

    help: str
    group: str
    metavar: str | None = None
    short: str | None = None
    flag: bool = True
    adds: bool = False
    parse: Callable[[Any], Any] | None = None


def option(default: T, help: str, group: str, **details: Any) -> T:
    """A dataclass field that is `--NAME`, `--lingtest-NAME`, `LINGTEST_NAME` and `NAME` in lingtest.toml."""
    metadata = {"option": Option(help, group, **details)}
    if isinstance(default, Hashable):
        return field(default=default, metadata=metadata)
    return field(default_factory=lambda: default, metadata=metadata)


def at_least(least: int) -> Callable[[Any], int]:
    """A `parse` for a whole number."""

    def parse(value: Any) -> int:
        if not str(value).strip().isdecimal() or int(value) < least:
            raise ValueError(f"expected a whole number of at least {least}, not {value!r}")
        return int(value)

    return parse
