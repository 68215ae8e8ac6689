"""Options that commands share, and the flags of the settings that a command uses."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from pytest_lingtest.config.declarations import Declaration, declarations, flags_in
from pytest_lingtest.config.load import load_settings

Command = Callable[..., None]

_MATCHED = ("tag", "operation", "path", "method")
OPERATION_FILTERS = (*_MATCHED, *(f"exclude_{name}" for name in _MATCHED))
_ALIASES = {"report": ["--output"]}  # as -o is in every other command

CasePaths = Annotated[list[Path], typer.Argument(metavar="CASES...", help="Case files, or folders of them.")]
SpecArgument = Annotated[str, typer.Argument(metavar="SPEC", help="An OpenAPI or Swagger document: a file or a URL.")]
GeneratedCases = Annotated[
    Path | None, typer.Option(help="The generated cases whose requests to build on, if not in cases/.", metavar="PATH")
]


def output_option(help: str, metavar: str = "PATH") -> Any:
    return typer.Option("--output", "-o", help=help, metavar=metavar)


def with_settings(*groups: str, without: Collection[str] = (), near: str | None = None) -> Callable[[Command], Command]:
    """Add these groups' flags to a command, which gets the loaded settings as its parameter `settings`.

    A group may also be the name of one setting. A parameter of the command's own hides the setting of that name.
    `near` names a parameter that holds paths, beside which the settings file is looked for first.
    """

    def decorate(command: Command) -> Command:
        hints = get_type_hints(command, include_extras=True)
        own = {
            name: parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY, annotation=hints[name])
            for name, parameter in inspect.signature(command).parameters.items()
            if name != "settings"
        }
        offered = {
            declared.name: declared
            for group in (*groups, "project")
            for declared in flags_in(group) or [declarations()[group]]
            if declared.name not in own and declared.name not in without
        }

        @functools.wraps(command)
        def configured(**arguments: Any) -> None:
            flags = {name: _given(declared, arguments.pop(name)) for name, declared in offered.items()}
            command(**arguments, settings=load_settings(flags, _first_path(arguments[near]) if near else None))

        parameters = [*own.values(), *map(_parameter, offered.values())]
        configured.__dict__["__signature__"] = inspect.Signature(parameters)
        configured.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return configured

    return decorate


def _parameter(declared: Declaration) -> inspect.Parameter:
    """Values stay text here, so that every source is converted, and refused, in the same words."""
    option = typer.Option(
        f"--{declared.flag}",
        *_ALIASES.get(declared.name, ()),
        *filter(None, [declared.option.short]),
        help=declared.help,
        metavar=declared.option.metavar,
        show_default=False,
        rich_help_panel=declared.option.group.capitalize(),
    )
    kind: Any = bool if declared.is_switch else list[str] | None if declared.is_list else str | None
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if declared.is_switch else None,
        annotation=Annotated[kind, option],
    )


def _given(declared: Declaration, value: Any) -> Any:
    if declared.is_switch:
        return not declared.default if value else None
    return value


def _first_path(paths: Path | str | list[Path] | None) -> Path | None:
    first = paths[0] if isinstance(paths, list) and paths else paths
    return Path(first) if isinstance(first, Path | str) else None
