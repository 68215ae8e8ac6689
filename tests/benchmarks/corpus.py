"""Generate cases from every spec in some folders, and have `jsonschema` judge each request.

python -m tests.benchmarks.corpus FOLDER_OR_FILE... [--log FILE] [--every N]
"""

import argparse
import json
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.load import load_spec
from tests.benchmarks.corpus_judge import Judge

UNFILLED = "cannot be filled"


def measure(path: Path) -> dict[str, Any]:
    """What became of one spec: its outcome, its count of cases, and each case that is not a valid request."""
    started = time.process_time()
    try:
        generation = happy_cases(ApiModel(load_spec(path), Settings()))
    except LingtestError as error:
        return {"outcome": "refused", "detail": str(error)}
    except Exception:
        return {"outcome": "traceback", "detail": traceback.format_exc(limit=-4)}
    seconds = time.process_time() - started
    judge = Judge(path, {name: resource.to_json() for name, resource in generation.resources.items()})
    problems = [problem for case in generation.cases if (problem := problem_of(case.to_json(), judge))]
    return {"outcome": "generated", "seconds": seconds, "cases": len(generation.cases), "problems": problems}


def problem_of(case: dict[str, Any], judge: Judge) -> list[str] | None:
    if case.get("skip", "").startswith(UNFILLED):
        return ["unfilled", "", case["operation"], case["skip"]]
    try:
        faults = sorted(judge.faults(case), key=lambda fault: fault[0] == "credential")
    except Exception as error:  # The spec is too broken for jsonschema.
        return ["unjudged", type(error).__name__, case["operation"], str(error)[:200]]
    for kind, message in faults[:1]:
        return ["without its credential" if kind == "credential" else "invalid", kind, case["operation"], message]
    return None


def summary(results: list[dict[str, Any]]) -> str:
    outcomes = Counter(result["outcome"] for result in results)
    problems = [problem for result in results for problem in result.get("problems", ())]
    counts = Counter(problem[0] for problem in problems)
    cases = sum(result.get("cases", 0) for result in results)
    requests = cases - counts["unfilled"]
    valid = cases - len(problems) + counts["without its credential"]
    keywords = Counter(problem[1] for problem in problems if problem[0] == "invalid")
    return "\n".join(
        [
            f"specs: {len(results)} {dict(outcomes)}, {outcomes['generated'] / len(results):.2%} generate",
            f"operations: {cases} {dict(counts)}",
            f"valid once credentials are added: {valid} of {requests} requests, {valid / max(requests, 1):.2%}",
            f"invalid by keyword: {keywords.most_common()}",
            f"generation: {sum(result.get('seconds', 0) for result in results):.0f} s of CPU",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path)
    parser.add_argument("--log", type=Path, help="append a line of JSON for each spec")
    parser.add_argument("--every", type=int, default=1, help="take every Nth spec")
    arguments = parser.parse_args()
    files = [file for place in arguments.places for file in (sorted(place.rglob("*")) if place.is_dir() else [place])]
    specs = [file for file in files if file.suffix in (".json", ".yaml") and file.is_file() and file.stem != "_index"]
    results = []
    for path in specs[:: arguments.every]:
        results.append({"spec": str(path)} | measure(path))
        if arguments.log:
            with arguments.log.open("a", encoding="utf-8") as log:
                print(json.dumps(results[-1]), file=log)
    print(summary(results))


if __name__ == "__main__":
    main()
