"""`lingtest init`."""

import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.cli.output import print_warnings
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.load import load_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.regenerate import Layout
from pytest_lingtest.report.text import printable
from pytest_lingtest.spec.sources import display_name, is_url
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.init import InitOutcome, PytestSetup, init
from pytest_lingtest.workflows.scaffold.apps import SETTINGS_VARIABLE, FoundApp

_SPEC_HELP = "A file, or the URL of a spec, a docs page or a server. By default, this project's spec."
_OUTPUT_HELP = "The folder, or the .json file, for the cases. By default cases/, below the fixtures of an app."
_REFRESH_HELP = "Take the spec from the app or the server again, and replace the saved one."


@with_settings("base_url", "app", "limits")
def init_command(
    settings: Settings,
    spec: Annotated[str | None, typer.Argument(metavar="SPEC", help=_SPEC_HELP)] = None,
    output: Annotated[Path | None, output_option(_OUTPUT_HELP)] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help=_REFRESH_HELP)] = False,
) -> None:
    """Find the spec, and write cases of every kind, lingtest.toml and a conftest.py. Those that exist are kept."""
    done = init(spec, output, settings, refresh=refresh, confirm=_confirm)
    print_warnings(done.warnings)
    # Settings that were kept may not name the app that was given or confirmed just now.
    app = done.app if done.app != load_settings({"config": settings.config, "env": settings.env}).app else None
    for line in (*_files(done, settings), *_next_steps(done, app), *_advice(done, app, output)):
        typer.echo(printable(line))


def _confirm(app: FoundApp) -> bool:
    question = f"{app.file} has a {app.framework} app. Import {app.reference}, which runs its code, and test it?"
    return bool(sys.stdin and sys.stdin.isatty()) and typer.confirm(printable(question), default=True, err=True)


def _files(done: InitOutcome, settings: Settings) -> Iterator[str]:
    cases = done.generated.cases
    skipped = sum(bool(case.skip) for case in cases)
    note = f' ({skipped} marked "skip", each with its reason)' if skipped else ""
    source = display_name(done.source.name)
    yield f"The spec of {done.app} is saved in {source}." if done.source.origin == "app" else f"Read {source}."
    if is_url(done.source.name):
        yield f"It is saved in {Layout.of(done.output).saved_spec.as_posix()}."
    yield f"{'Wrote' if done.generated.changed else 'Kept'} {done.output}: {counted(len(cases), 'case')}{note}."
    if done.config:
        yield f"Wrote {done.config}, which points at {done.target}."
    elif settings.config:
        yield f"Kept the settings in {shown(settings.config)}."
    if done.gitignore:
        yield f"Added our reports to {done.gitignore}."
    if done.pytest:
        yield from _conftest(done.pytest)


def _conftest(setup: PytestSetup) -> Iterator[str]:
    if setup.conftest is None:
        return
    if setup.is_written:
        yield f"Wrote {setup.path}, which uses the fixtures {', '.join(setup.conftest.uses)}."
    else:
        yield from ("", f"For the cases to use your fixtures, add this to {setup.path}:", "")
        yield from (line and f"    {line}" for line in setup.conftest.text.splitlines())
        yield ""
    if setup.conftest.login:
        yield f"Cases are sent as {setup.conftest.login}."
    if others := setup.conftest.administrators:
        yield f"If operations answer 403, try {' or '.join(others)} there instead."


def _next_steps(done: InitOutcome, app: str | None) -> Iterator[str]:
    yield from ("", "Next:" if done.app else "Next, with the API running:")
    yield from (f"  export {name}=..." for name in done.variables)
    path = shlex.quote(done.output.as_posix())
    flag, pytest_flag = (f" {name} {shlex.quote(app)}" if app else "" for name in ("--app", "--lingtest-app"))
    pytest_finds_them = done.output.suffix == ".json" or "cases" in done.output.parts
    if done.pytest is None:
        yield f"  lingtest calibrate {path}{flag}  # fit the requests to the server, and learn how it behaves"
        yield f"  lingtest snapshot {path}{flag}   # record every field of each reply"
        yield f"  pytest {path}{pytest_flag}" if pytest_finds_them else f"  lingtest run {path}{flag}"
        return
    if done.framework == "Django" and not find_spec("pytest_django"):
        yield "  pip install pytest-django"
    if module := done.pytest.django_settings:
        yield f"  export {SETTINGS_VARIABLE}={module}  # or set it in pytest's configuration"
    pattern = "" if pytest_finds_them else f" -o {shlex.quote(f'lingtest_files={done.output.name}/*.json')}"
    pytest = f"pytest {path}{pattern}{pytest_flag}"
    snapshot = "--lingtest-snapshot" if done.is_new else "--lingtest-snapshot-update"
    yield f"  {pytest} --lingtest-calibrate {snapshot}  # learn how the API behaves, and record its replies"
    yield f"  {pytest}"


def _advice(done: InitOutcome, app: str | None, output: Path | None) -> Iterator[str]:
    lines = []
    if done.app and not done.pytest:
        lines.append("No test client or database fixture was found, so cases write to the app's own database.")
    if done.app and done.needs_login:
        place = done.pytest.path if done.pytest else done.generated.main_file.with_name("conftest.py")
        fixture = f"a fixture lingtest_auth in {place}, which returns a token or headers"
        first = f"Set {' and '.join(done.variables)}" if done.variables else "Add an identity to the settings"
        lines.append(f"Cases need credentials. {first}, or write {fixture}.")
    if found := done.unused_app:
        lines.append(f"To test the {found.framework} app of {found.file} with no server, run: {found.command}")
    if done.config:
        lines.append(f"To test that users are kept apart, set other_identity in {done.config} before you calibrate.")
    lines.append(f"When the API changes, run: {shlex.join(_command_again(done, app, output))}")
    yield from ("", *lines)


def _command_again(done: InitOutcome, app: str | None, output: Path | None) -> Iterator[str]:
    yield from ("lingtest", "init")
    yield "--refresh" if done.source.origin == "app" else display_name(done.source.name)
    yield from ("--app", app) if app else ()
    yield from ("-o", output.as_posix()) if output else ()
