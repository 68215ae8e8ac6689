"""Install a server into the cache folder, once."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.servers import BenchmarkError
from tests.benchmarks.servers.catalog import Server


def install(server: Server, cache: Path) -> Path:
    """Return the server's environment, which has a `bin` folder."""
    prefix = cache / f"{server.package}-{server.version}"
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    print(f"installing {server.title} {server.version} in {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)  # an interrupted installation
    cache.mkdir(parents=True, exist_ok=True)
    for command in _commands(server, prefix):
        if not shutil.which(command[0]):
            raise BenchmarkError(f"{command[0]} is needed to install {server.title}; put it on PATH")
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise BenchmarkError(f"the installation failed: {' '.join(command)}")
    complete.touch()
    return prefix


def _commands(server: Server, prefix: Path) -> list[list[str]]:
    requirement = f"{server.package}=={server.version}"
    if server.from_conda:
        channel = ["--override-channels", "--channel", "conda-forge"]
        return [["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), *channel, requirement]]
    return [
        [sys.executable, "-m", "venv", str(prefix)],
        [str(prefix / "bin" / "pip"), "install", "--quiet", requirement],
    ]
