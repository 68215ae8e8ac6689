"""Whole processes, timed with their start-up. Linux only, for its unit of memory."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

Command = Sequence[str | Path]

OUTPUT = "output"
"""A folder that is removed before each run, so that no run updates what an earlier one wrote."""

# As on a user's machine, modules are compiled once. Other pytest plugins would add the same time to both sides.
_ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONUNBUFFERED": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def cost_of(command: Command, folder: Path) -> Cost:
    """Stops the benchmark if the command fails, since its time would then mean nothing."""
    shutil.rmtree(folder / OUTPUT, ignore_errors=True)
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=os.environ | _ENVIRONMENT, stdout=log, stderr=log) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            raise SystemExit(f"{log.read()[-2000:]}\nThis failed: {' '.join(map(str, command))}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median_costs(commands: Sequence[Command], folder: Path, repeats: int) -> list[Cost]:
    """The commands take turns, so that a change in the machine's load falls on all alike."""
    rounds = [[cost_of(command, folder) for command in commands] for _ in range(repeats)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]
