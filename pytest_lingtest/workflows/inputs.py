"""The files that a run reads, and their warnings."""

from collections.abc import Iterable
from pathlib import Path

from pytest_lingtest.cases.suite import Suite, with_includes
from pytest_lingtest.config.settings import Settings


def inputs_of(suites: Iterable[Suite], settings: Settings) -> list[Path]:
    """The files that no output of the run may replace."""
    files = [path for suite in with_includes(suites) for path in (suite.path, suite.spec_path)]
    named = (settings.config, settings.rerun_failed, settings.ca_bundle, settings.client_cert, settings.client_key)
    return [Path(path) for path in dict.fromkeys([*files, *named]) if path]


def warnings_of(suites: Iterable[Suite]) -> list[str]:
    return list(dict.fromkeys(warning for suite in with_includes(suites) for warning in suite.warnings))
