"""`--lingtest-generate`, which writes a spec's cases before collection, and `--lingtest-spec`, which writes nothing."""

import glob
from collections.abc import Generator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.suite import Suite, suite_of
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.plugin.collection import CaseFile, Collection
from pytest_lingtest.plugin.messages import format_message
from pytest_lingtest.plugin.results import recorder_of
from pytest_lingtest.plugin.settings import hooks_of, settings_of
from pytest_lingtest.run.runner import case_writes
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.generate import build_cases, generate
from pytest_lingtest.workflows.hooks import open_spec

_UNREVIEWED = "it writes, and nobody has reviewed it; add --lingtest-allow-writes to run it"


class Generation:
    """Writes the case files once, before xdist starts any worker, and adds them to the paths to collect."""

    def __init__(self, config: pytest.Config) -> None:
        self._output = config.getoption("lingtest_output") or "lingtest-cases.json"
        self._lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config = session.config
        output = config.invocation_params.dir / self._output
        if not hasattr(config, "workerinput"):
            self._generate(config, output)
        config.addinivalue_line("lingtest_files", glob.escape(output.name) + ("/*.json" if output.is_dir() else ""))
        if config.args_source is not pytest.Config.ArgsSource.ARGS:
            searched = (config.invocation_params.dir / argument for argument in config.args)
            if not any(output.is_relative_to(folder) for folder in searched):
                config.args.append(str(output))

    def pytest_report_header(self) -> list[str]:
        return self._lines

    def _generate(self, config: pytest.Config, output: Path) -> None:
        settings = settings_of(config)
        try:
            source = _resolve(config.getoption("lingtest_generate"), config)
            outcome = generate(source, output, settings, kinds=settings.kind, hooks=hooks_of(config))
        except LingtestError as error:
            raise pytest.UsageError(format_message(error, config)) from None
        notes = outcome.changes.conflicts.items(), outcome.changes.gone.items()
        warnings = recorder_of(config).info.warnings
        warnings.update(
            outcome.warnings, outcome.notices, (f"{name}: {note}" for group in notes for name, note in group)
        )
        done = "wrote" if outcome.changed else "kept"
        self._lines.append(f"lingtest: {done} {counted(len(outcome.cases), 'case')} in {self._output}")


class SpecFile(CaseFile):
    def load(self, collection: Collection) -> Suite:
        settings, info = settings_of(self.config), recorder_of(self.config).info
        source = _resolve(self.config.getoption("lingtest_spec"), self.config)
        spec = open_spec(source, settings, collection.execution.hooks)
        file = build_cases(spec, settings, settings.kind, reads_only=not settings.allow_writes)
        if not settings.allow_writes:
            resources = suite_of(file).resources
            cases = [_skip_unreviewed(case) if case_writes(case, resources) else case for case in file.cases]
            file = file.model_copy(update={"cases": cases})
        suite = suite_of(file, self.path)
        collection.execution.specs.add(suite, spec)
        info.warnings.update(spec.warnings)
        return suite


class SpecCollection:
    """Adds the spec to what is collected, inside the first folder, so that it gets that folder's fixtures."""

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, pytest.CollectReport]:
        report: pytest.CollectReport = yield
        if isinstance(collector, pytest.Session) and report.passed:
            chain = report.result[0].listchain() if report.result else []
            parent = next((node for node in reversed(chain) if isinstance(node, pytest.Directory)), collector)
            source = _resolve(collector.config.getoption("lingtest_spec"), collector.config)
            root = collector.config.rootpath
            path = source if isinstance(source, Path) else root / (Path(urlsplit(source).path).name or "openapi")
            name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
            report.result.append(SpecFile.from_parent(parent, path=path, nodeid=name))
        return report


def _resolve(source: str, config: pytest.Config) -> str | Path:
    return source if "://" in source else (config.invocation_params.dir / source).resolve()


def _skip_unreviewed(case: TestCase) -> TestCase:
    return case if case.skip else case.model_copy(update={"skip": _UNREVIEWED})
