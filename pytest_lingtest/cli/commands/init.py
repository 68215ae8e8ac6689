"""`lingtest init`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.cli.output import print_warnings
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.text import printable
from pytest_lingtest.spec.sources import display_name
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.init import InitOutcome, init


@with_settings("base_url", "app", "limits")
def init_command(
    settings: Settings,
    spec: Annotated[
        str | None, typer.Argument(metavar="SPEC", help="A file or URL. By default, the spec under this folder.")
    ] = None,
    output: Annotated[Path, output_option("The folder, or the .json file, for the cases.")] = Path("cases"),
) -> None:
    """Find the spec, and write lingtest.toml and cases of every kind. Settings that exist are left as they are."""
    done = init(spec, output, settings)
    print_warnings(done.warnings)
    for line in _summary(done, output, settings):
        typer.echo(printable(line))


def _summary(done: InitOutcome, output: Path, settings: Settings) -> Iterator[str]:
    cases = done.generated.cases
    skipped = sum(bool(case.skip) for case in cases)
    note = f' ({skipped} marked "skip", each with its reason)' if skipped else ""
    yield f"Read {display_name(done.source)}."
    yield f"{'Wrote' if done.generated.changed else 'Kept'} {output}: {counted(len(cases), 'case')}{note}."
    if done.config:
        yield f"Wrote {done.config}, which points at {done.target}."
    elif settings.config:
        yield f"Kept the settings in {shown(settings.config)}."
    if done.gitignore:
        yield f"Added our reports to {done.gitignore}."
    yield from ("", "Next:" if settings.app else "Next, with the API running:")
    yield from (f"  export {name}=..." for name in done.variables)
    pytest_finds_them = output.suffix == ".json" or "cases" in output.parts
    path = shlex.quote(output.as_posix())
    yield f"  lingtest calibrate {path}  # fit the requests to the server, and learn how it behaves"
    yield f"  lingtest snapshot {path}   # record every field of each reply"
    yield f"  {'pytest' if pytest_finds_them else 'lingtest run'} {path}"
    if done.config:
        yield from ("", f"To test that users are kept apart, set other_identity in {done.config} before you calibrate.")
