"""Measure lingtest on real servers, and print the table of docs/reference/benchmarks.md.

Needs Linux and bubblewrap, and micromamba for Gitea and Temporal. Only the installation uses the network.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.servers import BenchmarkError, sandbox
from tests.benchmarks.servers.catalog import SERVERS
from tests.benchmarks.servers.install import install
from tests.benchmarks.servers.measure import FIGURES_FILE, STEPS, Job, with_prerequisites
from tests.benchmarks.servers.table import markdown


def read_arguments() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lingtest-servers")
    parser = argparse.ArgumentParser("python -m tests.benchmarks.servers", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"any of {', '.join(SERVERS)}; by default all")
    add("--steps", metavar="A,B", help=f"any of {', '.join(STEPS)}; the steps that they need run too")
    add("--explore-time", type=int, default=45, metavar="S", help="seconds for explore (default: %(default)s)")
    add("--keep", type=Path, metavar="DIR", help="keep cases, reports, logs and lists of operations in DIR/NAME")
    add("--cache", type=Path, default=cache, metavar="DIR", help="where servers are installed (default: %(default)s)")
    add(
        "--bin",
        type=Path,
        default=Path(sys.executable).parent,
        metavar="DIR",
        help="the folder of the lingtest and pytest commands to measure (default: that of this Python)",
    )
    arguments = parser.parse_args()
    arguments.names = list(dict.fromkeys(arguments.names or SERVERS))
    arguments.steps = arguments.steps.split(",") if arguments.steps else list(STEPS)
    for given, known in ((arguments.names, SERVERS), (arguments.steps, STEPS)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"{unknown[0]} is not one of {', '.join(known)}")
    for command in ["lingtest", "pytest"] if "parallel" in arguments.steps else ["lingtest"]:
        if not (arguments.bin / command).is_file():
            parser.error(f"{arguments.bin} has no {command}; give --bin the bin folder of a virtual environment")
    for name in arguments.names:
        if arguments.keep and (arguments.keep / name).exists():
            parser.error(f"{arguments.keep / name} exists; remove it, or give --keep another folder")
    return arguments


def measure_in_sandbox(name: str, folder: Path, arguments: argparse.Namespace) -> None:
    installation = install(SERVERS[name], arguments.cache.resolve())
    folder.mkdir(parents=True)
    job = Job(
        server=name,
        server_bin=str(installation / "bin"),
        lingtest_bin=str(arguments.bin.resolve()),
        folder=str(folder),
        steps=with_prerequisites(arguments.steps),
        explore_seconds=arguments.explore_time,
    )
    if sandbox.run([sys.executable, "-m", "tests.benchmarks.servers.measure", json.dumps(vars(job))], folder):
        raise BenchmarkError("not finished" + ("" if arguments.keep else "; use --keep to keep the logs"))


def main() -> int:
    arguments, columns, failed = read_arguments(), {}, False
    sandbox.check_available()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        root = (arguments.keep or Path(temporary)).resolve()
        for name in arguments.names:
            try:
                measure_in_sandbox(name, root / name, arguments)
            except BenchmarkError as error:
                print(f"{name}: {error}", file=sys.stderr)
                failed = True
            if (figures := root / name / FIGURES_FILE).exists():
                columns[f"{SERVERS[name].title} {SERVERS[name].version}"] = json.loads(figures.read_text("utf-8"))
    if columns:
        print(markdown(columns, arguments.explore_time))
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
