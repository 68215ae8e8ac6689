"""`lingtest index`."""

from typing import Annotated

import typer

from pytest_lingtest.artifacts.proposal import Citation
from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.cli.output import print_warnings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.index import index, search


@with_settings("index", "limits", "plugins")
def command(
    settings: Settings,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Specs, documents, diagnoses, or folders of them.", metavar="PATH...")
    ] = None,
    query: Annotated[
        str | None, typer.Option("--search", help="Show what the index finds for these words.", metavar="TEXT")
    ] = None,
) -> None:
    """Index specs, past defects, earlier diagnoses and team conventions, for planning and diagnosis to draw on.

    The index is a local SQLite file. Run it again to bring a file up to date.
    """
    if not paths and not query:
        raise InputError("there is nothing to index", remedy="Name files or folders, or use --search.")
    if paths:
        indexed = index(paths, settings)
        print_warnings(indexed.warnings)
        typer.echo(
            f"Indexed {counted(indexed.chunks, 'passage')} of {counted(indexed.files, 'file')} in {indexed.path}."
        )
    if query:
        typer.echo("\n".join(map(_line, search(query, settings))) or "Nothing matches.")


def _line(found: Citation) -> str:
    place = f"{found.file}:{found.line}" if found.line else found.file
    return one_line(f"{place}: {found.title}")
