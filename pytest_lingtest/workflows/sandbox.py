"""Run one test file in isolation. On the host it is only ever read as text."""

from pathlib import Path

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.sandbox.choice import choose_backend
from pytest_lingtest.sandbox.trial import Trial, gist, try_code
from pytest_lingtest.text.files import read_text
from pytest_lingtest.workflows.run import open_target


def run_sandboxed(file: Path, settings: Settings) -> Trial:
    code = read_text(file, settings)
    with open_target(settings) as target:
        trial = try_code(code, file.as_posix(), choose_backend(settings), target, settings)
    if trial.broken:
        raise InputError(f"pytest cannot collect it: {gist(trial.broken)}", where=file)
    return trial
