"""Hostile input at the default limits, in a process that dies if it takes too much memory or processor time."""

import gzip
import itertools
import json
import subprocess
import sys

import pytest

from tests.support.server import Raw, Reply, drip, serve

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from tests.support.cli import lingtest
json.dump({name: vars(lingtest(*words)) for name, words in json.load(sys.stdin).items()}, sys.stdout)
"""
OK = b"HTTP/1.1 200 OK\r\n"
EVENTS = OK + b"Content-Type: text/event-stream\r\n\r\n"


def aliases(levels, leaf="x"):
    lines = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels + 1)]
    return "\n".join([f"x-0: &a0 {leaf}", *lines])


def spec(schema, before=""):
    body = {"required": True, "content": {"application/json": {"schema": "@"}}}
    paths = json.dumps({"/a": {"post": {"requestBody": body}}}).replace('"@"', schema)
    return f"openapi: 3.1.0\n{before}\npaths: {paths}\n"


def doubling(levels):
    wanted = "x-{0}: {{required: [a, b], properties: {{a: {{$ref: '#/x-{1}'}}, b: {{$ref: '#/x-{1}'}}}}}}"
    return "\n".join([*(wanted.format(n, n + 1) for n in range(levels)), f"x-{levels}: {{type: string}}"])


# name: (the spec, the exit code, what is said)
SPECS = {
    "alias bomb": (spec("{}", aliases(30)), 2, "max_yaml_nodes"),
    "aliases of a long text": (spec("{enum: *a5}", aliases(5, "x" * 100_000)), 2, "max_yaml_nodes"),
    "aliases just under the limit": (spec("{enum: *a7}", aliases(7)), 0, "enum is too large"),
    "deep YAML": ("a: " + "[" * 200_000, 2, "max_depth"),
    "deep JSON": ('{"a": ' + "[" * 200_000, 2, "max_depth"),
    "reference loop": (spec("{$ref: '#/x-a'}", "x-a: {$ref: '#/x-b'}\nx-b: {$ref: '#/x-a'}"), 0, "back to itself"),
    "references that double": (spec("{$ref: '#/x-0'}", doubling(20)), 0, "is skipped"),
    "vast value": (spec("{type: array, minItems: 999999999, items: {minLength: 999999999}}"), 0, "too large"),
    "pattern that backtracks": (spec(rf"{{pattern: '^(a+)+\1$', example: {'a' * 80}b}}"), 0, "1 case"),
    "repeats of repeats": (spec(f"{{pattern: '{'(' * 12}a{'){9}' * 12}'}}"), 0, "is not checked"),
}
# name: (the reply, the exit code, what is said)
REPLIES = {
    "endless": (Raw(itertools.chain([OK + b"\r\n"], itertools.repeat(b"a" * 65536))), 1, "max_response_mb"),
    "compressed": (
        Reply(200, gzip.compress(bytes(1 << 20)) * 2048, {"content-encoding": "gzip"}),
        1,
        "max_response_mb",
    ),
    "deep": (Reply(200, "[" * 1_000_000), 1, "max_depth"),
    "endless-head": (Raw(itertools.chain([OK], itertools.repeat(b"X-More: a\r\n" * 999))), 1, "garbled"),
    "backtracking": (Reply(200, json.dumps("a" * 80 + "!")), 1, "backtrack"),
    "endless-events": (Raw(itertools.chain([EVENTS], itertools.repeat(b"data: a\n\n" * 9999))), 1, "max_response_mb"),
    "dropped": (Raw([OK + b"Content-Length: 999999999999\r\n\r\n{"]), 1, "dropped"),
    "no-charset": (Reply(200, "a-" + "a" * 9_000_000, {"content-type": "text/plain; charset=punycode"}), 1, "not JSON"),
}
# These wait for the deadline, which is short for them.
SLOW_REPLIES = {
    "dripping": (Raw(drip(OK + b"\r\n", b"a")), 1, "Raise timeout"),
    "dripping-head": (Raw(drip(OK + b"X-Slow: ", b"a")), 1, "Raise timeout"),
    "dripping-events": (Raw(drip(EVENTS, b"data: a\n\n")), 1, "not JSON"),
}
FILES = {"large spec": (None, 2, "max_file_mb"), "large cases": (None, 2, "max_file_mb")}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory, pytestconfig):
    folder, commands = tmp_path_factory.mktemp("limits"), {}
    for name, (text, _, _) in SPECS.items():
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
        commands[name] = ["generate", f"{folder / name}.yaml", "-o", f"{folder / name}.json"]
    with (folder / "large.json").open("wb") as large:
        large.truncate(1 << 30)
    commands["large spec"] = ["generate", f"{folder}/large.json", "-o", f"{folder}/never.json"]
    with serve({f"GET /{name}": reply for name, (reply, _, _) in (REPLIES | SLOW_REPLIES).items()}) as server:
        target = ["--base-url", server.url, "-o", f"{folder}/report.json"]
        commands["large cases"] = ["run", f"{folder}/large.json", *target]
        for name in REPLIES | SLOW_REPLIES:
            assertion = {"jsonpath": "$", "matches": "^(a|aa)+$"}
            case = {"id": "it", "method": "GET", "path": f"/{name}", "assertions": [assertion]}
            (folder / f"{name}.json").write_text(json.dumps({"schema_version": 1, "cases": [case]}), encoding="utf-8")
            commands[name] = ["run", f"{folder / name}.json", *target, f"--timeout={120 if name in REPLIES else 1}"]
        done = subprocess.run(
            [sys.executable, "-c", CAPPED],
            input=json.dumps(commands),
            cwd=pytestconfig.rootpath,
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", [*SPECS, *FILES, *REPLIES, *SLOW_REPLIES])
def test_it_is_dealt_with_and_the_cause_is_named(outcomes, name):
    _, code, said = (SPECS | FILES | REPLIES | SLOW_REPLIES)[name]
    assert outcomes[name]["code"] == code
    assert said in outcomes[name]["out"] + outcomes[name]["err"]
