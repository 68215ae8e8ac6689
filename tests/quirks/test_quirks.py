"""Small specs of kinds that have broken other tools, each with the right request and the right verdicts."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

from tests.support.cli import lingtest
from tests.support.server import Reply, Seen, serve

QUIRKS = sorted((Path(__file__).parent / "specs").iterdir())


def enable_unsafe_writes(path):
    """A quirk is about how a request is written. A person would enable one that is skipped as unsafe."""
    suite = json.loads(path.read_text("utf-8"))
    for case in suite["cases"]:
        if "skip" in case and not case["skip"].startswith("cannot be filled"):
            del case["skip"]
    path.write_text(json.dumps(suite), "utf-8")


@pytest.mark.parametrize("quirk", QUIRKS, ids=lambda quirk: quirk.name)
def test_the_request_and_every_verdict_are_right(quirk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expect = json.loads((quirk / "expect.json").read_text("utf-8"))
    done = lingtest("generate", quirk / "openapi.yaml", "-o", "cases.json")
    assert done.code == 0, done.text
    enable_unsafe_writes(Path("cases.json"))

    with serve() as server:
        for reply in expect["responses"]:
            server.routes = {"*": Reply(reply["status"], reply["body"], reply["headers"])}
            done = lingtest("run", "cases.json", "--base-url", server.url, "-o", "report.json")
            statuses = [result["status"] for result in json.loads(Path("report.json").read_text("utf-8"))["results"]]
            wanted = (0, ["passed"]) if reply["verdict"] == "pass" else (1, ["failed"])
            assert (done.code, statuses) == wanted, f"{expect['what']}\n{reply}\n{done.text}"

    assert len(server.seen) == len(expect["responses"])
    assert_request(server.seen[0], expect.get("request", {}))


def assert_request(seen: Seen, want: dict) -> None:
    assert seen.method == want.get("method", seen.method)
    assert seen.target == want.get("target", seen.target)
    assert re.search(want.get("target_regex", ""), seen.target)
    assert re.search(want.get("body_regex", ""), seen.body.decode("latin-1"))
    for name, pattern in want.get("headers", {}).items():
        assert re.search(pattern, seen.headers.get(name, ""))
    if "json" in want:
        assert json.dumps(seen.json, sort_keys=True) == json.dumps(want["json"], sort_keys=True)
    if "json_schema" in want:
        jsonschema.validate(seen.json, want["json_schema"])
