"""Run the JSONPath compliance suite through the engine and exported tests. See docs/reference/specs.md.

python -m tests.benchmarks.jsonpath_suite CTS_JSON

CTS_JSON is cts.json of github.com/jsonpath-standard/jsonpath-compliance-test-suite. A valid selector becomes a case
that asserts its matches, in order, in a document that a loopback server gives. An invalid one must be refused when its
case file is loaded. Exits 1 unless all pass.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.checks.jsonpath import is_singular
from pytest_lingtest.workflows.export import export
from pytest_lingtest.workflows.run import run
from tests.support.server import Reply, serve

Json = dict[str, Any]

_RECORDER = Path(__file__).parents[1] / "export" / "recorder.py"


def measure(tests: Sequence[Json], folder: Path) -> bool:
    loaded = {number: test for number, test in enumerate(tests) if is_loaded(test["selector"], folder)}
    valid = {number for number, test in enumerate(tests) if not test.get("invalid_selector")}
    refused = set(range(len(tests))) - valid - loaded.keys()
    runnable = {number: loaded[number] for number in sorted(valid & loaded.keys())}
    by_engine, by_export = passing(runnable, folder)
    return all(
        [
            report("engine", by_engine | refused, range(len(tests)), tests),
            report("exported tests", by_export, valid, tests),
            report("agreement", valid - (by_engine ^ by_export), valid, tests),
        ]
    )


def is_loaded(selector: str, folder: Path) -> bool:
    try:
        load_suites([save([case("0", 0, selector, {"exists": True})], folder / "one.json")])
    except InputError:
        return False
    return True


def passing(tests: Mapping[int, Json], folder: Path) -> tuple[set[int], set[int]]:
    """The tests that pass in the engine, and as exported. Where the suite allows several orders, one is enough."""
    cases = [
        case(f"{number}_{order}", number, test["selector"], operator(test["selector"], matches))
        for number, test in tests.items()
        for order, matches in enumerate(test.get("results") or [test["result"]])
    ]
    file, record = save(cases, folder / "cases.json"), folder / "record.json"
    exported = export([file], folder / "exported", Settings()).tests
    record.write_text(json.dumps([(node, None) for node in exported.values()]))
    headers = {"Content-Type": "application/json"}
    with serve(lambda seen: Reply(200, json.dumps(tests[int(seen.path[1:])]["document"]), headers)) as server:
        results = run(load_suites([file]), Settings(base_url=server.url)).results
        variables = os.environ | {"LINGTEST_BASE_URL": server.url, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, str(_RECORDER), str(record), "-q", "--tb=no", "-W", "error", "exported"]
        subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False)
    verdicts = zip((name for _, name in exported), json.loads(record.read_text()), strict=True)
    return passed((result.case_id, result.status) for result in results), passed(verdicts)


def passed(verdicts: Iterable[tuple[str, str]]) -> set[int]:
    return {int(name.partition("_")[0]) for name, status in verdicts if status == "passed"}


def operator(selector: str, matches: list[Any]) -> Json:
    if not matches:
        return {"exists": False}
    return {"equals": escape(matches[0])} if is_singular(selector) else {"items_equal": escape(matches)}


def case(name: str, number: int, selector: str, expected: Json) -> Json:
    assertion = {"jsonpath": escape(selector)} | expected
    return {"id": name, "method": "GET", "path": f"/{number}", "assertions": [assertion]}


def save(cases: list[Json], path: Path) -> Path:
    path.write_text(json.dumps({"schema_version": 2, "cases": cases}))
    return path


def report(title: str, good: set[int], numbers: Iterable[int], tests: Sequence[Json]) -> bool:
    bad = sorted(set(numbers) - good)
    print(f"{title}: {len(good)} of {len(good) + len(bad)}")
    for number in bad:
        print(f"  {tests[number]['name']}: {tests[number]['selector']!a}")
    return not bad


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if measure(json.loads(Path(sys.argv[1]).read_bytes())["tests"], Path(scratch)) else 1)
