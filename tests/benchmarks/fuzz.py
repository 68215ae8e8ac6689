"""Fuzz one of our parsers. Anything but its own kind of refusal is a finding, to be kept as a test.

pip install atheris
python -m tests.benchmarks.fuzz yaml -max_total_time=30 -timeout=10 -artifact_prefix=/tmp/
"""

import json
import sys
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

import atheris
import httpx

with atheris.instrument_imports(include=["pytest_lingtest"]):
    from pytest_lingtest.ai.extract import UnusableAnswer, extract
    from pytest_lingtest.artifacts import jsontext, placeholders, suite
    from pytest_lingtest.artifacts.analysis import Analysis
    from pytest_lingtest.artifacts.files import decode_text
    from pytest_lingtest.config.settings import Settings
    from pytest_lingtest.errors import LingtestError
    from pytest_lingtest.generate.infer.slots import Slot
    from pytest_lingtest.generate.values.matching import texts_matching
    from pytest_lingtest.probe.calibrate import guesses
    from pytest_lingtest.probe.calibrate.complaints import Complaint
    from pytest_lingtest.redact import Redactor
    from pytest_lingtest.run.response import Response
    from pytest_lingtest.spec.load import parse_spec
    from pytest_lingtest.spec.yamltext import parse_yaml
    from pytest_lingtest.workflows.generate import build_cases

TESTS = Path(__file__).parents[1]
SETTINGS = Settings()
CASES = [(TESTS / "artifacts/samples/version-1.json").read_text(encoding="utf-8")]
SPECS = [path.read_text(encoding="utf-8") for path in sorted(TESTS.glob("quirks/specs/*/openapi.yaml"))]


def placeholder(text):
    assert "".join(placeholders.parse(placeholders.escape(text))) == text
    placeholders.parse(text)


def json_text(text):
    value = jsontext.parse_json(text, "file")
    assert json.loads(jsontext.format_json(value)) == value


def case_file(text):
    suite.is_case_file(text)
    file, _ = suite.parse_case_file(text, "file")
    suite.suite_of(file)
    suite.parse_case_file(suite.format_case_file(file), "file")


def yaml_text(text):
    json.dumps(parse_yaml(text, "file", SETTINGS), ensure_ascii=False, allow_nan=False).encode()


def spec(text):
    source = str(Path(tempfile.gettempdir(), "lingtest-fuzz", "openapi.yaml"))
    build_cases(parse_spec(parse_yaml(text, source, SETTINGS), source), SETTINGS, ["all"])


def pattern(text):
    assert all(2 <= len(made) <= 40 for made in islice(texts_matching(text, 2, 40), 5))


def redaction(text):
    secret, _, around = text.partition("|")
    secret = f"Zq{secret}7k"
    assert secret not in Redactor([secret]).text(around + secret + around)


def model_output(text):
    with suppress(UnusableAnswer):
        extract(text, Analysis)


def complaint(text):
    said = Complaint.of(Response(400, httpx.Headers(), text.encode(), httpx.Request("GET", "/")))
    guesses.missing_names(str(said))
    for value in ("text", 1, ["item"]):
        slot = Slot(("body", "name"), {}, True, value)
        list(guesses.by_rule(slot, said.about(slot) or str(said)))


# name: (what is called, the texts that it starts from)
PARSERS = {
    "placeholders": (placeholder, ["/a/${user.id}$${x}${unique}"]),
    "json": (json_text, ['{"a": [1.5e3, "\\u00e9", null,], "a": {}}', '// note\n[{"b": true}]']),
    "cases": (case_file, [*CASES, '[{"id": "a", "method": "get", "path": "/", "expected_status": "200"}]']),
    "yaml": (yaml_text, ['a: &a {b: !!int 0x1f}\nc:\n  <<: *a\n  d: |\n    \ttext\n  e: "\\ud83d\\U0001F600"\n']),
    "spec": (spec, SPECS),
    "pattern": (pattern, [r"^(?<a>[a-z\d]{2,8}|\p{L}+)-\k<a>(?=x)\u00e9\x{41}[[:alpha:]]*?$"]),
    "redaction": (redaction, ['a/b é\\|{"token": "x"} http://u:p@h/?key=1']),
    "model": (model_output, ['<think>{}</think>```json\n{"result": {"summary": "x", "ambiguities": []}}\n```']),
    "complaint": (complaint, ['{"detail": [{"loc": ["body", "name", 0], "msg": "between -10 and 0.5, or \'a\'"}]}']),
}


def main():
    parse, seeds = PARSERS[sys.argv[1]]

    def one(data):
        with suppress(LingtestError):
            parse(decode_text(data))

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
