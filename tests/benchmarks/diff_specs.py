"""Measure the spec diff. docs/reference/diff-rules.md has the figures.

python -m tests.benchmarks.diff_specs same FOLDER...   each spec against a second reading of itself
python -m tests.benchmarks.diff_specs time OLD NEW     the whole command against parsing both files as JSON
"""

import json
import os
import statistics
import subprocess
import sys
import sysconfig
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from pytest_lingtest.errors import InputError
from pytest_lingtest.spec.diff.compare import compare_specs
from pytest_lingtest.spec.load import load_spec


def against_itself(*folders: str) -> None:
    counts: Counter[str] = Counter()
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*.*")):
        if path.suffix not in (".json", ".yaml"):
            continue
        try:
            old, new = load_spec(path), load_spec(path)
        except InputError:
            counts["not specs, or without paths"] += 1
            continue
        started = time.process_time()
        changes = compare_specs(old, new)
        seconds = time.process_time() - started
        counts.update({"specs": 1, "operations": len(old.operations), "with changes": bool(changes)})
        if changes or seconds > 3:
            print(f"{path}: {seconds:.1f} s, {[each.change for each in changes[:3]]}", flush=True)
    print(dict(counts))


def against_json(old: str, new: str) -> None:
    command = [Path(sysconfig.get_path("scripts"), "lingtest"), "diff", old, new, "--format", "json"]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    parsing = median(lambda: [json.loads(Path(path).read_bytes()) for path in (old, new)])
    diffing = median(lambda: subprocess.run(command, capture_output=True, check=False))
    print(f"{len(json.loads(output)['changes'])} changes; parsing {parsing:.2f} s, diff {diffing:.2f} s")


def median(work: Callable[[], object]) -> float:
    """CPU time, a child's included, so that a busy machine gives the same figure."""
    times = []
    for _ in range(5):
        started = sum(os.times()[:4])
        work()
        times.append(sum(os.times()[:4]) - started)
    return statistics.median(times)


if __name__ == "__main__":
    {"same": against_itself, "time": against_json}[sys.argv[1]](*sys.argv[2:])
