"""match() and search() in a JSONPath read their pattern as I-Regexp, in the engine and in exported tests."""

import json

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.export import export
from tests.benchmarks.jsonpath_suite import case, passing, save

TEXTS = ["a", "É", "é", "7", ".", "&", "[", "\r", "\n", "\u2028", "\U0001f600", "\\p{Lu}"]
MATCHED = {
    ".": ["a", "É", "é", "7", ".", "&", "[", "\u2028", "\U0001f600"],
    "[.]": ["."],
    r"\.": ["."],
    r"\p{Lu}": ["É"],
    r"\p{L}": ["a", "É", "é"],
    r"\P{L}": ["7", ".", "&", "[", "\r", "\n", "\u2028", "\U0001f600"],
    r"[\p{Nd}\p{So}a]": ["a", "7", "\U0001f600"],
    r"[^\P{Ll}a]": ["é"],
    r"\\p\{Lu\}": ["\\p{Lu}"],
    "[&&[]": ["&", "["],
    r"\d": ["7"],
    "(": [],
    "a)|(?:7": [],
}


def test_both_match_what_the_standard_says(tmp_path):
    tests = [
        {"selector": f"$[?match(@, {json.dumps(pattern)})]", "document": TEXTS, "result": found}
        for pattern, found in MATCHED.items()
    ]
    rows = [{"text": "1É", "pattern": pattern} for pattern in (r"\p{Lu}", r"\p{Ll}", "(", 1)]
    tests.append({"selector": "$[?search(@.text, @.pattern)]", "document": rows, "result": rows[:1]})
    every = set(range(len(tests)))
    assert passing(dict(enumerate(tests)), tmp_path) == (every, every)


def test_a_pattern_that_only_the_engine_reads_is_not_exported(tmp_path):
    file = save([case("han", 0, r"$[?match(@, '\\p{Han}')]", {"exists": False})], tmp_path / "cases.json")
    (warning,) = export([file], tmp_path / "out", Settings()).warnings
    assert r"the pattern \p{Han} needs more than Python's `re`" in warning
