"""Judge the official JSON Schema test suite's values as responses, by the engine's and an export's contract checks.

    python -m tests.benchmarks.json_schema_suite JSON-Schema-Test-Suite [--verbose]

The argument is a checkout of https://github.com/json-schema-org/JSON-Schema-Test-Suite. Each schema becomes, unchanged,
that of a response in a spec file. The suite's remote documents are served on a free loopback port.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.spec.load import load_spec
from tests.support.judges import Judges
from tests.support.server import Reply, serve

REMOTE = "http://localhost:1234"
JSON = {"content-type": "application/json"}


@dataclass(frozen=True)
class Part:
    """Files of the suite, and the spec in which their schemas are put."""

    name: str
    files: str
    version: str
    in_second_file: bool = False


PARTS = (
    Part("2020-12", "draft2020-12/*.json", "3.1.0"),
    Part("2020-12, in a second file", "draft2020-12/*.json", "3.1.0", in_second_file=True),
    Part("draft 4", "draft4/*.json", "3.0.3"),
    Part("draft 4, in a second file", "draft4/*.json", "3.0.3", in_second_file=True),
    Part("2020-12, optional formats", "draft2020-12/optional/format/*.json", "3.1.0"),
)


def write_spec(folder: Path, schema: Any, part: Part) -> Path:
    if part.in_second_file:
        (folder / "schema.json").write_text(json.dumps(schema), "utf-8")
        schema = {"$ref": "schema.json"}
    response = {"description": "", "content": {"application/json": {"schema": schema}}}
    spec = {"openapi": part.version, "paths": {"/it": {"get": {"responses": {"200": response}}}}}
    (folder / "openapi.json").write_text(json.dumps(spec), "utf-8")
    return folder / "openapi.json"


def verdicts(path: Path, values: list[Any], settings: Settings) -> Iterator[tuple[bool, bool, bool]]:
    """For each value: whether the engine passes it, whether an export does, and whether all of it was checked."""
    judges = Judges(load_spec(path, settings), path.parent)
    for value in values:
        reply, unchecked = Reply(200, json.dumps(value), JSON), list[str]()
        yield not judges.engine(reply, unchecked.append), not judges.export(reply), not unchecked


def measure(suite: Path, part: Part, settings: Settings, remote: str, *, verbose: bool) -> str:
    """A value that passes only because a part of its schema went unchecked does not count as right."""
    total, wrong, disagreed = 0, Counter[str](), Counter[str]()
    for file in sorted((suite / "tests").glob(part.files)):
        for group in json.loads(file.read_text("utf-8").replace(REMOTE, remote)):
            with tempfile.TemporaryDirectory() as folder:
                (Path(folder) / "lingtest.toml").touch()
                path = write_spec(Path(folder), group["schema"], part)
                found = list(verdicts(path, [test["data"] for test in group["tests"]], settings))
            for test, (by_engine, by_export, is_checked) in zip(group["tests"], found, strict=True):
                is_wrong = by_engine != test["valid"] or not is_checked
                total += 1
                wrong[file.stem] += is_wrong
                disagreed[file.stem] += by_export != by_engine
                if verbose and (is_wrong or by_export != by_engine):
                    who = "engine" if is_wrong else "export"
                    print(f"    {who}: {file.stem}: {group['description']}: {test['description']}")
    right, same = total - wrong.total(), total - disagreed.total()
    return f"{right} of {total} right {dict(+wrong)}; an export agrees on {same} {dict(+disagreed)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--verbose", action="store_true", help="name each test that is missed")
    args = parser.parse_args()
    remotes = args.suite / "remotes"
    with serve() as server:
        for file in remotes.rglob("*.json"):
            text = file.read_text("utf-8").replace(REMOTE, server.url)
            server.routes[f"GET /{file.relative_to(remotes).as_posix()}"] = Reply(200, text, JSON)
        server.routes["*"] = Reply(404)
        for part in PARTS:
            for strict in (False, True):
                settings = Settings(allow_refs=(server.url,), contract_strict=strict)
                figures = measure(args.suite, part, settings, server.url, verbose=args.verbose)
                print(f"{part.name}{', strict' if strict else ''}: {figures}")


if __name__ == "__main__":
    main()
