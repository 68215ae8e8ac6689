"""Fuzz one of our parsers. Anything but its own kind of refusal is a finding, to be kept as a test.

pip install atheris
python -m tests.benchmarks.fuzz yaml -max_total_time=30 -timeout=10 -len_control=0 -artifact_prefix=/tmp/

Name a folder after the target to keep its corpus for the next run.
"""

import copy
import json
import sys
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import atheris
import httpx

with atheris.instrument_imports(include=["pytest_lingtest"]):
    from pytest_lingtest.ai.answers import UnusableAnswer, extract
    from pytest_lingtest.artifacts.proposals import Analysis
    from pytest_lingtest.calibrate import error_wording, suggested_values
    from pytest_lingtest.calibrate.error_parser import ServerError
    from pytest_lingtest.cases import placeholders, recognition, suite
    from pytest_lingtest.config.settings import Settings
    from pytest_lingtest.errors import LingtestError
    from pytest_lingtest.request.slots import Slot
    from pytest_lingtest.request.values import matching
    from pytest_lingtest.run.response import Response
    from pytest_lingtest.secrets.redact import Redactor
    from pytest_lingtest.spec import keywords, patterns
    from pytest_lingtest.spec.diff.compare import compare_specs
    from pytest_lingtest.spec.load import parse_spec
    from pytest_lingtest.spec.yamltext import parse_yaml
    from pytest_lingtest.text import jsontext
    from pytest_lingtest.text.files import decode_text
    from pytest_lingtest.workflows.generate import build_cases

TESTS = Path(__file__).parents[1]
SETTINGS = Settings()
CASES = [path.read_text(encoding="utf-8") for path in sorted(TESTS.glob("artifacts/samples/version-*.json"))]
SPECS = [path.read_text(encoding="utf-8") for path in sorted(TESTS.glob("quirks/specs/*/openapi.yaml"))]
SOURCE = str(Path(tempfile.gettempdir(), "lingtest-fuzz", "openapi.yaml"))
TREES = [parse_yaml(text, SOURCE, SETTINGS) for text in SPECS]
KEYS = [
    *(*keywords.LISTS, *keywords.MAPS, *keywords.SINGLES, *keywords.COUNTS, *keywords.BOUNDS),
    *sorted(keywords.ANNOTATIONS),
    *("$ref", "$id", "type", "enum", "const", "format", "pattern", "required", "nullable", "multipleOf", "example"),
    *("in", "name", "style", "explode", "content", "encoding", "headers", "links", "security", "servers", "mapping"),
]
VALUES = [
    *(None, True, False, 0, -1, 0.5, 1e308, 10**30, "", "#", "${a}", "\ud83d", [], {}, [None], [[]], [{}], {"": {}}),
    *("string", "integer", "number", "array", "object", "path", "header", "cookie", "deepObject", "date", "binary"),
]

# A pattern with few texts uses up every attempt, and all but the first few take the same way through the code.
matching._ATTEMPTS = 6


def placeholder(text):
    assert "".join(placeholders.parse(placeholders.escape(text))) == text
    placeholders.parse(text)


def json_text(text):
    value = jsontext.parse_json(text, "file")
    assert repr(value) == repr(jsontext._parse_and_explain(text, "file", SETTINGS.max_depth, None))
    assert json.loads(jsontext.format_json(value)) == value


def case_file(text):
    recognition.is_case_file(text)
    file, _ = suite.parse_case_file(text, "file")
    suite.suite_of(file)
    suite.parse_case_file(suite.format_case_file(file), "file")


def yaml_text(text):
    json.dumps(parse_yaml(text, "file", SETTINGS), ensure_ascii=False, allow_nan=False).encode()


def spec(text):
    build_cases(parse_spec(parse_yaml(text, SOURCE, SETTINGS), SOURCE), SETTINGS, ["all"])


def spec_tree(data):
    """Most changes to a spec's text only break its YAML, so here the bytes say which nodes to change."""
    choices = atheris.FuzzedDataProvider(data)
    original = choices.PickValueInList(TREES)
    tree = copy.deepcopy(original)
    for _ in range(choices.ConsumeIntInRange(1, 6)):
        objects = list(objects_in(tree))
        node, other = choices.PickValueInList(objects), choices.PickValueInList(objects)
        key = choices.PickValueInList(list(node) if node and choices.ConsumeBool() else KEYS)
        node[key] = copy.deepcopy(choices.PickValueInList([*VALUES, other, [other], [other, node], *other.values()]))
    changed = parse_spec(tree, SOURCE)
    build_cases(changed, SETTINGS, ["all"])
    compare_specs(parse_spec(original, SOURCE), changed)
    for response in (response for operation in changed.operations for response in operation.responses.values()):
        for media in response.media:
            changed.schemas.mismatches(media.schema, choices.PickValueInList(VALUES), "response")


def objects_in(node):
    if isinstance(node, dict):
        yield node
    for item in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from objects_in(item)


def pattern(text):
    if spelling := patterns.usable(text):
        for made in islice(matching.texts_matching(spelling, 2, 40), 5):
            assert 2 <= len(made) <= 40
            patterns.matches(spelling, made)


def redaction(text):
    secret, _, around = text.partition("|")
    secret = f"Zq{secret[:8]}7k"  # Each sign adds to a regex, and compiling that is most of a run.
    for spelling in (secret, quote(secret), json.dumps(secret)[1:-1]):
        assert spelling not in Redactor([secret]).text(around + spelling + around)


def model_output(text):
    with suppress(UnusableAnswer):
        extract(text, Analysis)


def complaint(text):
    said = ServerError.of(Response(400, httpx.Headers(), text.encode(), httpx.Request("GET", "/")))
    error_wording.missing_names(str(said))
    for value in ("text", 1, ["item"]):
        slot = Slot(("body", "name"), {}, True, value)
        list(suggested_values.following(slot, said.about(slot) or str(said)))


# name: (what is called, the texts that it starts from)
PARSERS = {
    "placeholders": (placeholder, ["/a/${user.id}$${x}${unique}"]),
    "json": (json_text, ['{"a": [1.5e3, "\\u00e9", null,], "a": {}}', '// note\n[{"b": true}]']),
    "cases": (case_file, [*CASES, '[{"id": "a", "method": "get", "path": "/", "expected_status": "200"}]']),
    "yaml": (yaml_text, ['a: &a {b: !!int 0x1f}\nc:\n  <<: *a\n  d: |\n    \ttext\n  e: "\\ud83d\\U0001F600"\n']),
    "spec": (spec, SPECS),
    "spec-tree": (spec_tree, ["any bytes pick a spec, and some nodes in it"]),
    "pattern": (pattern, [r"^(?<a>[a-z\d]{2,8}|\p{L}+)-\k<a>(?=x)\u00e9\x{41}[[:alpha:]]*?$"]),
    "redaction": (redaction, ['a/b é\\|{"token": "x"} http://u:p@h/?key=1']),
    "model": (model_output, ['<think>{}</think>```json\n{"result": {"summary": "x", "ambiguities": []}}\n```']),
    "complaint": (complaint, ['{"detail": [{"loc": ["body", "name", 0], "msg": "between -10 and 0.5, or \'a\'"}]}']),
}


def main():
    parse, seeds = PARSERS[sys.argv[1]]

    def one(data):
        with suppress(LingtestError):
            parse(data if parse is spec_tree else decode_text(data))

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        atheris.Setup([sys.argv[0], *sys.argv[2:], corpus], one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
