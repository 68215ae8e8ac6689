"""The table of settings, read from their declarations, from which the CLI and pytest build their flags."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from pytest_lingtest.config.option import Option
from pytest_lingtest.config.settings import Settings


@dataclass(frozen=True)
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
    def is_path(self) -> bool:
        return self.option.metavar in ("FILE", "DIR", "REPORT")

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
