"""Finds what a diagnosis draws on beside the report: the spec, and the log and earlier spec that the user names."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pytest_lingtest.ai.facts import Background
from pytest_lingtest.ai.server_log import ServerLog
from pytest_lingtest.cases.suite import SuiteLoader
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.diff.compare import compare_specs
from pytest_lingtest.spec.diff.rules import Change, levels_with
from pytest_lingtest.text.files import decode_text, read_bytes
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.revisions import open_revision
from pytest_lingtest.workflows.run import SpecCache


def background_of(report: Path | None, spec: str | Path | None, settings: Settings) -> Background:
    """Without `spec`, a result's is that of its case file, if that is still there."""
    named, loader, specs = open_spec(spec, settings) if spec else None, SuiteLoader(settings), SpecCache(settings)

    @cache
    def spec_of(file: str) -> Spec | None:
        for folder in () if named or not file else (Path(), report.parent if report else Path(), settings.root):
            with suppress(LingtestError):
                return specs.of(loader.load(folder / file))
        if settings.old_spec and not named:
            raise InputError("there is no spec to compare old_spec with", remedy="Name today's with --spec.")
        return named

    @cache
    def changes(now: Spec) -> Sequence[Change]:
        with open_revision(str(settings.old_spec), settings) as before:
            return [each.change for each in compare_specs(before, now, levels_with(settings.diff_levels))]

    log = _read_log(settings.server_log, settings) if settings.server_log else None
    return Background(lambda result: spec_of(result.file), log, changes if settings.old_spec else None)


def _read_log(path: Path, settings: Settings) -> ServerLog:
    data = read_bytes(path, settings)
    try:
        return ServerLog(decode_text(data))
    except InputError:  # a server logs whatever bytes it was sent
        return ServerLog(data.decode(errors="replace"))
