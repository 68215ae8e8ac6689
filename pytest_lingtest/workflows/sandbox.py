"""Run one test file in isolation. On the host it is only ever read as text."""

from pathlib import Path

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.sandbox.runner import SandboxRun, choose_backend, error_lines, run_in_sandbox
from pytest_lingtest.text.files import read_text
from pytest_lingtest.workflows.run import open_target


def run_sandboxed(file: Path, settings: Settings) -> SandboxRun:
    code = read_text(file, settings)
    with open_target(settings) as target:
        sandbox_run = run_in_sandbox(code, file.as_posix(), choose_backend(settings), target, settings)
    if sandbox_run.collection_error:
        raise InputError(f"pytest cannot collect it: {error_lines(sandbox_run.collection_error)}", where=file)
    return sandbox_run
