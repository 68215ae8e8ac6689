"""What commands print: data on standard output, and notes on standard error."""

import json
from collections.abc import Iterable
from typing import Any, Literal

import typer

from pytest_lingtest.report.text import printable

Format = Literal["text", "json", "yaml"]


def print_data(data: Any, format: Format, text: str) -> None:
    """Print JSON-like `data` for a program, or `text` for a person."""
    if format == "json":
        text = json.dumps(data, indent=2, ensure_ascii=False)
    elif format == "yaml":
        import yaml

        text = yaml.safe_dump(json.loads(json.dumps(data)), sort_keys=False, allow_unicode=True).rstrip("\n")
    typer.echo(text)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print_warning(warning)


def print_warning(warning: str) -> None:
    typer.echo(f"{typer.style('warning:', fg='yellow')} {printable(warning)}", err=True)


def print_error(error: object) -> None:
    typer.echo(f"{typer.style('error:', fg='red', bold=True)} {error}", err=True)
