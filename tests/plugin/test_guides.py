"""The tutorial, and each framework's guide on a copy of its project, followed as written."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support import guides

DOCS = Path(__file__).parents[2] / "docs"
PROGRAMS = {"lingtest": "pytest_lingtest", "pytest": "pytest"}
EVERY_GUIDE = {"happy", "boundary", "negative", "auth", "lifecycle"}


def follow(guide, pytester, monkeypatch):
    """The result of the last command."""
    results = []

    def run(words):
        # -P keeps the folder off the import path, as the installed programs do.
        results.append(pytester.run(sys.executable, "-P", "-m", PROGRAMS[words[0]], *words[1:]))
        return results[-1].ret

    guides.follow(guide, pytester.path, run, monkeypatch.setenv)
    return results[-1]


def test_the_tutorial_ends_in_a_suite_that_catches_its_bug(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p lingtest")
    last = follow(DOCS / "tutorial.md", pytester, monkeypatch)
    last.stdout.fnmatch_lines(["FAILED *::list_notes__filters *", "*= 1 failed, *"])
    assert "get_note__other_user" in (pytester.path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("guide", "name", "plugin", "kinds"),
    [
        ("how-to/fastapi.md", "fastapi_notes", "asyncio", {*EVERY_GUIDE, "isolation"}),
        ("how-to/django.md", "django_library", "django", EVERY_GUIDE),
        ("how-to/flask.md", "flask_boards", None, EVERY_GUIDE),
    ],
    ids=["fastapi", "django", "flask"],
)
def test_a_guide_ends_in_a_calibrated_green_suite(request, sample, monkeypatch, guide, name, plugin, kinds):
    if plugin:
        request.getfixturevalue("postgres")
    project = sample(name)
    shutil.rmtree(project.path / "cases", ignore_errors=True)
    plugins = (f"-p {each}" for each in ("lingtest", "xdist", "randomly", plugin) if each)
    monkeypatch.setenv("PYTEST_ADDOPTS", f"{' '.join(plugins)} --strict-markers --lingtest-report=report.json")

    last = follow(DOCS / guide, project.pytester, monkeypatch)

    last.stdout.fnmatch_lines(["Using --randomly-seed=*", "2 workers *"])
    results = project.read("report.json")["results"]
    assert {each["status"] for each in results} == {"passed"}
    assert {each["kind"] for each in results} >= kinds
    cases = project.path / "cases"
    assert any('"confirmed": true' in path.read_text() for path in cases.glob("*.json"))
    assert list(cases.glob("__snapshots__/*.snap"))
    assert len([line for line in (cases / "conftest.py").read_text().splitlines() if line]) <= 10
