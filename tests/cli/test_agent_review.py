"""On a terminal, `lingtest agent` starts the review itself."""

import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from tests.support.cli import lingtest


@pytest.mark.parametrize(("draft", "code"), [("test_a.py.draft", 0), ("missing.py.draft", 1)])
def test_the_job_goes_on_after_the_review_unless_that_fails(tmp_path, monkeypatch, draft, code):
    monkeypatch.chdir(tmp_path)
    Path("test_a.py.draft").write_text("def test_a(): ...\n")
    waiting = SimpleNamespace(exit_code=1, spent="nothing", reason="waiting", review=Path(draft))
    finished = SimpleNamespace(exit_code=0, spent="nothing", reason=None, review=None)
    monkeypatch.setattr("pytest_lingtest.cli.commands.authoring.advance", mock.Mock(side_effect=[waiting, finished]))
    monkeypatch.setattr("pytest_lingtest.cli.commands.authoring.sys", mock.Mock(sys))  # whose streams are terminals
    monkeypatch.setenv("LOGNAME", "ann")
    done = lingtest("agent", "prd.md", "--spec", "spec.json", input="a\n")
    assert (done.code, Path("test_a.py").exists(), "no such file" in done.err) == (code, not code, bool(code))
