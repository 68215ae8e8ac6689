"""What `generate` writes and what `calibrate` does, whole, against files in expected/.

After a change that is meant, run these with LINGTEST_TEST_UPDATE_GOLDEN=1, and explain the difference in the commit.
"""

import difflib
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.golden.servers import SERVERS
from tests.golden.specs import SPECS
from tests.support.cli import lingtest
from tests.support.server import serve

EXPECTED = Path(__file__).with_name("expected")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_golden(name, text):
    if os.environ.get("LINGTEST_TEST_UPDATE_GOLDEN"):
        (EXPECTED / name).write_text(text, "utf-8", newline="\n")
    assert text == (EXPECTED / name).read_text("utf-8")


def generate(name, *flags):
    Path("spec.json").write_text(json.dumps(SPECS[name]()))
    done = lingtest("generate", "spec.json", "-o", "cases.json", *flags)
    assert done.code == 0, done.text
    return Path("cases.json").read_text("utf-8")


@pytest.mark.parametrize("name", SPECS)
def test_generate(name):
    assert_golden(f"{name}.generated.txt", generate(name, "--kind", "all"))


@pytest.mark.parametrize("name", SERVERS)
def test_calibrate(name):
    before = generate(name)
    with serve(SERVERS[name]()) as server:
        done = lingtest("calibrate", "cases.json", "--base-url", server.url)
    changes = difflib.unified_diff(before.splitlines(), Path("cases.json").read_text("utf-8").splitlines(), n=1)
    changes = [line for line in changes if not line.startswith(("@@", "---", "+++")) and '"origin"' not in line]
    sent = Counter(re.sub(r"(?<=/)([\d-]+|test\w{12})(?=/|$)", "*", f"{it.method} {it.path}") for it in server.seen)
    requests = [f"{count:4} {request}" for request, count in sorted(sent.items())]
    lines = [f"exit {done.code}", *done.out.splitlines(), "", "requests:", *requests, "", "changes:", *changes, ""]
    assert_golden(f"{name}.calibrated.txt", "\n".join(lines))
