"""Run each comparison, and say whether its target holds. One that lacks an input is left out."""

import argparse
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.speed.project import Project
from tests.benchmarks.speed.server import start_server
from tests.benchmarks.speed.timing import Command, Cost, cost_of, median_costs

INPUTS = {
    "tavern": "the Python of an environment with Tavern",
    "schemathesis": "the Python of an environment with Schemathesis",
    "github": "GitHub's spec",
    "gitea": "Gitea's spec",
    "graph": "the spec of Microsoft Graph beta",
}


@dataclass(frozen=True)
class Target:
    text: str
    holds: Callable[..., bool]


def at_most(times: float) -> Target:
    return Target(f"at most {times} times", lambda first, second: first.seconds <= times * second.seconds)


def at_least(times: float) -> Target:
    return Target(f"at least {times} times", lambda first, second: first.seconds >= times * second.seconds)


LINEAR = Target(
    "at most 12 times the time and memory",
    lambda large, usual: at_most(12).holds(large, usual) and large.peak_mb <= 12 * usual.peak_mb,
)
IN_2_GB = Target("at most 2,048 MB", lambda cost: cost.peak_mb <= 2048)
INSTANT = Target("under a second each", lambda *costs: all(cost.seconds < 1 for cost in costs))


@dataclass(frozen=True)
class Comparison:
    """`commands` takes the project, and then the inputs that `needs` names."""

    title: str
    target: Target
    commands: Callable[..., Sequence[Command]]
    needs: Sequence[str] = ()
    repeats: int = 3


COMPARISONS = {
    "pytest": Comparison(
        "2,000 cases in pytest / a hand-written test",
        at_most(1.3),
        lambda project: (project.pytest(2_000), project.by_hand(2_000)),
        repeats=21,
    ),
    "pytest-fixtures": Comparison(
        "the same, with base URL and token from a conftest.py / a hand-written test",
        at_most(1.3),
        lambda project: (project.pytest_with_fixtures(2_000), project.by_hand(2_000)),
        repeats=21,
    ),
    "tavern": Comparison(
        "Tavern checking status and types / 2,000 cases in pytest",
        at_least(3),
        lambda project, python: (project.tavern(2_000, python, with_types=True), project.pytest(2_000)),
        needs=["tavern"],
    ),
    "tavern-status": Comparison(
        "Tavern checking the status alone / 2,000 cases in pytest",
        at_least(3),
        lambda project, python: (project.tavern(2_000, python, with_types=False), project.pytest(2_000)),
        needs=["tavern"],
    ),
    "run": Comparison(
        "10,000 cases in lingtest run / a bare httpx loop",
        at_most(1.6),
        lambda project: (project.run(10_000), project.bare_loop(10_000)),
    ),
    "workers": Comparison(
        "1,000 cases at 50 ms, 1 worker / 16",
        at_least(12),
        lambda project: (project.run(1_000, "slow"), project.run(1_000, "slow", workers=16)),
    ),
    "no-cases": Comparison(
        "a suite with no cases, the plugin / an empty module in its place",
        at_most(1.05),
        lambda project: (project.no_cases("lingtest"), project.no_cases("empty")),
        repeats=201,
    ),
    "observe": Comparison(
        "500 tests of a FastAPI app in process, observed / not", at_most(1.1), Project.observed_suite, repeats=21
    ),
    "generate": Comparison(
        "GitHub's spec, Schemathesis / lingtest generate",
        at_least(5),
        lambda project, spec, python: (project.schemathesis(spec, python), project.generate(spec)),
        needs=["github", "schemathesis"],
        repeats=9,
    ),
    "more-in-pytest": Comparison(
        "pytest, 20,000 cases / 2,000", LINEAR, lambda project: (project.pytest(20_000), project.pytest(2_000))
    ),
    "more-in-run": Comparison(
        "lingtest run, 100,000 cases / 10,000", LINEAR, lambda project: (project.run(100_000), project.run(10_000))
    ),
    "more-operations": Comparison(
        "lingtest generate, GitHub's spec ten times over / once",
        LINEAR,
        lambda project, spec: (project.generate(project.tenfold(spec)), project.generate(spec)),
        needs=["github"],
    ),
    "more-variants": Comparison(
        "loading Gitea's cases of four kinds, ten times over / once", LINEAR, Project.load_variants, needs=["gitea"]
    ),
    "graph": Comparison(
        "lingtest generate, Microsoft Graph beta",
        IN_2_GB,
        lambda project, spec: (project.generate(spec),),
        needs=["graph"],
        repeats=1,
    ),
    "one-case": Comparison(
        "one case of GitHub's suite, lingtest run / pytest",
        INSTANT,
        Project.one_github_case,
        needs=["github"],
        repeats=7,
    ),
}


def describe(costs: Sequence[Cost]) -> str:
    lines = []
    for unit, values in zip(("s", "s of CPU", "MB"), zip(*costs, strict=True), strict=True):
        ratio = f" = {values[0] / values[1]:.2f}" if len(values) == 2 else ""
        lines.append(f"  {' / '.join(f'{value:.3f}' for value in values)} {unit}{ratio}")
    return "\n".join(lines)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tests.benchmarks.speed", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(COMPARISONS)}; by default all")
    parser.add_argument("--repeats", type=int, help="in place of each comparison's own number")
    for name, meaning in INPUTS.items():
        parser.add_argument(f"--{name}", type=lambda text: Path(text).absolute(), metavar="PATH", help=meaning)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in COMPARISONS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(COMPARISONS)}")
    return arguments


def main() -> int:
    arguments, missed = read_arguments(), 0
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), start_server())
        cost_of(project.run(1), project.folder)  # compiles most of the modules
        for name in arguments.names or COMPARISONS:
            comparison = COMPARISONS[name]
            inputs = [getattr(arguments, need) for need in comparison.needs]
            if not all(inputs):
                print(f"{name}: left out, as it needs --{' and --'.join(comparison.needs)}")
                continue
            repeats = arguments.repeats or comparison.repeats
            costs = median_costs(comparison.commands(project, *inputs), project.folder, repeats)
            holds = comparison.target.holds(*costs)
            missed += not holds
            print(f"{name}: {comparison.title} (median of {repeats}, load {os.getloadavg()[0]:.1f})\n{describe(costs)}")
            print(f"  {comparison.target.text}: {'holds' if holds else 'MISSED'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
