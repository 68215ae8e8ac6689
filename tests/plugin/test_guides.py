"""Each framework's guide, followed on a copy of its project.

`sh` blocks are run. Every other block names a file that it `writes`, `extends` or `shows`.
"""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

DOCS = Path(__file__).parents[2] / "docs"
PROGRAMS = {"lingtest": "pytest_lingtest", "pytest": "pytest"}
EVERY_GUIDE = {"happy", "boundary", "negative", "auth", "lifecycle"}


def follow(guide, project):
    for block in (token for token in MarkdownIt().parse(guide.read_text("utf-8")) if token.type == "fence"):
        if block.info == "sh":
            for program, *arguments in map(shlex.split, block.content.splitlines()):
                # -P keeps the folder off the import path, as the installed programs do.
                done = project.pytester.run(sys.executable, "-P", "-m", PROGRAMS[program], *arguments)
                assert done.ret == 0, arguments
            continue
        verb, name = block.info.split()[1].split("=")
        if verb == "writes":
            project.write(name, block.content)
        elif verb == "extends":
            project.write(name, f"{(project.path / name).read_text()}\n\n{block.content}")
        else:
            assert (project.path / name).read_text() == block.content
    return done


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

    last = follow(DOCS / guide, project)

    last.stdout.fnmatch_lines(["Using --randomly-seed=*", "2 workers *"])
    results = project.read("report.json")["results"]
    assert {each["status"] for each in results} == {"passed"}
    assert {each["kind"] for each in results} >= kinds
    cases = project.path / "cases"
    assert any('"confirmed": true' in path.read_text() for path in cases.glob("*.json"))
    assert list(cases.glob("__snapshots__/*.snap"))
    assert len([line for line in (cases / "conftest.py").read_text().splitlines() if line]) <= 10
