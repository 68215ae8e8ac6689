"""The steps of the measurement of one server. This module is the program that runs inside the sandbox."""

import contextlib
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx
import yaml

from tests.benchmarks.servers import BenchmarkError, data, reports
from tests.benchmarks.servers.catalog import ORIGIN, PORT, SERVERS
from tests.benchmarks.servers.operations import Operations, without_paths
from tests.benchmarks.servers.process import failure, running
from tests.benchmarks.servers.proxy import CountingProxy, counting_proxy
from tests.benchmarks.servers.sandbox import require_only_loopback

FIGURES_FILE = "figures.json"
COMMAND_SECONDS = 3600

# Each step, with the step that it needs.
STEPS = {
    "cold": None,
    "calibrate": "cold",
    "fresh": "calibrate",
    "shuffled": "fresh",
    "parallel": "fresh",
    "explore": "calibrate",
}
# The steps of a group share a server. Each group gets a new one, so a step's figures are the same in any subset.
GROUPS = [("cold", "calibrate"), ("fresh", "shuffled"), ("parallel",), ("explore",)]


def with_prerequisites(steps: Iterable[str]) -> list[str]:
    needed = set()
    for step in steps:
        while step:
            needed.add(step)
            step = STEPS[step]
    return [step for step in STEPS if step in needed]


@dataclass(frozen=True)
class Job:
    server: str
    server_bin: str
    lingtest_bin: str
    folder: str
    steps: list[str]
    explore_seconds: int


class Measurement:
    """Each step is a method that returns its own figures."""

    def __init__(self, job: Job, proxy: CountingProxy) -> None:
        self.job, self.proxy = job, proxy
        self.server, self.folder = SERVERS[job.server], Path(job.folder)
        self.figures: dict[str, dict] = {}
        self.client: httpx.Client
        self.operations: Operations
        self.step: str

    def run(self) -> None:
        # Without these, settings files in the folders above would apply.
        (self.folder / "lingtest.toml").touch()
        (self.folder / "pytest.ini").write_text("[pytest]\n")
        for group in GROUPS:
            if steps := [step for step in group if step in self.job.steps]:
                with running(self.server, Path(self.job.server_bin), self.folder / "servers" / group[0]) as self.client:
                    for self.step in steps:
                        self._record(getattr(self, self.step)())

    def cold(self) -> dict:
        self._fetch_spec()
        self._command("lingtest", "generate", "spec.json", "--kind", "all", "--output", "cases.json")
        (self.folder / "cases.generated.json").write_bytes((self.folder / "cases.json").read_bytes())
        self._run_cases("cases.json", "--kind", "happy")
        return {"operations": len(self.operations.names)}

    def calibrate(self) -> dict:
        started = time.monotonic()
        self._command("lingtest", "calibrate", "cases.json", *self._target())
        return {"seconds": round(time.monotonic() - started, 1)}

    def fresh(self) -> dict:
        with self._watching_lists() as changes:
            report = self._run_cases("cases.json", "--kind", "happy")
        return {
            **reports.skips(self._report("cold"), report),
            "red": reports.red_by_check(report),
            "listed_leftovers": reports.listed_leftovers(report),
            "list_changes": changes,
        }

    def shuffled(self) -> dict:
        suite = json.loads((self.folder / "cases.json").read_text("utf-8"))
        random.Random(0).shuffle(suite["cases"])
        (self.folder / "cases.shuffled.json").write_text(json.dumps(suite, indent=2), "utf-8")
        report = self._run_cases("cases.shuffled.json", "--kind", "happy")
        return {"changed": reports.changed_verdicts(self._report("fresh"), report)}

    def parallel(self) -> dict:
        for seed in self.server.seeds:
            data.create(self.client, seed)
        options = ["--lingtest-kind=happy", "--lingtest-report=parallel.report.json", *self._target("--lingtest-")]
        with self._watching_lists() as changes:
            self._command("pytest", "cases.json", "-n", "2", *options)
        report = self._report("parallel")
        return {
            "changed": reports.changed_verdicts(self._report("fresh"), report),
            "listed_leftovers": reports.listed_leftovers(report),
            "list_changes": changes,
            "seeds_lost": data.missing(self.client, self.server.seeds),
        }

    def explore(self) -> dict:
        self._run_cases("cases.json")
        self._command("lingtest", "explore", "cases.json", f"--max-time={self.job.explore_seconds}", *self._target())
        return {}

    def _fetch_spec(self) -> None:
        response = self.client.get(ORIGIN + self.server.spec_path).raise_for_status()
        spec = yaml.safe_load(response.text) if self.server.spec_path.endswith(".yaml") else response.json()
        spec = without_paths(spec, self.server.excluded)
        (self.folder / "spec.json").write_text(json.dumps(spec, indent=2, default=str), "utf-8")
        self.operations = Operations(spec, self.server.base_path)
        self._write_list("operations.txt", self.operations.names)

    def _target(self, flag_prefix: str = "--") -> list[str]:
        flags = [f"{flag_prefix}base-url={self.proxy.origin}{self.server.base_path}"]
        if authorization := self.client.headers.get("Authorization"):
            flags.append(f"{flag_prefix}header=Authorization: {authorization}")
        return flags

    def _run_cases(self, *arguments: str) -> dict:
        self._command("lingtest", "run", *arguments, f"--report={self.step}.report.json", *self._target())
        return self._report(self.step)

    def _command(self, program: str, *arguments: str) -> None:
        command, log = [Path(self.job.lingtest_bin, program), *arguments], self.folder / f"{self.step}.log"
        with log.open("ab") as output:
            try:
                done = subprocess.run(command, cwd=self.folder, stdout=output, stderr=output, timeout=COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                raise failure(f"{program} {arguments[0]} took over {COMMAND_SECONDS} s", log) from None
        # 1 means red cases, which every real server has, but an uncaught exception exits 1 too.
        if done.returncode not in (0, 1) or b"\nTraceback (most recent call last)" in b"\n" + log.read_bytes():
            raise failure(f"{program} {arguments[0]} failed with exit code {done.returncode}", log)

    def _report(self, step: str) -> dict:
        file, log = self.folder / f"{step}.report.json", self.folder / f"{step}.log"
        if not file.exists():
            raise failure("no report was written", log)
        report = json.loads(file.read_text("utf-8"))
        if report.get("stopped"):
            raise failure(f"the run stopped early: {report['stopped']}", log)
        return report

    @contextlib.contextmanager
    def _watching_lists(self) -> Iterator[dict[str, int]]:
        """The dictionary is filled at the end of the block, with each list's change in size."""
        listings = [name for name in self.operations.names if name.startswith("GET ") and "{" not in name]
        listings += self.server.listings
        before, changes = data.list_sizes(self.client, listings), {}
        yield changes
        changes.update(data.size_changes(before, data.list_sizes(self.client, listings)))

    def _record(self, figures: dict) -> None:
        """Add what the proxy saw in this step, and save all figures so far in case a later step fails."""
        requests, self.proxy.requests = self.proxy.requests, []
        counts = {"requests": len(requests)}
        for status_class in (2, 5):
            names = self.operations.that_answered(status_class, requests)
            self._write_list(f"{self.step}.{status_class}xx.txt", names)
            counts[f"{status_class}xx"] = len(names)
        self.figures[self.step] = counts | figures
        (self.folder / FIGURES_FILE).write_text(json.dumps(self.figures, indent=2), "utf-8")
        print(f"{self.job.server}: {self.step}: {len(requests)} requests, {counts['2xx']} operations with 2xx")

    def _write_list(self, name: str, lines: Iterable[str]) -> None:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


def main(job: Job) -> None:
    sys.stdout.reconfigure(line_buffering=True)
    try:
        require_only_loopback()
        with counting_proxy(PORT) as proxy:
            Measurement(job, proxy).run()
    except (BenchmarkError, httpx.HTTPError) as error:
        sys.exit(f"{job.server}: {error}")


if __name__ == "__main__":
    main(Job(**json.loads(sys.argv[1])))
