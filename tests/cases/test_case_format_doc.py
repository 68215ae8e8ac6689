import re
import shutil
from pathlib import Path

import pytest

from pytest_lingtest.cases.format import CaseFile, Resource, TestCase, Variant
from pytest_lingtest.cases.steps import Assertion, Cleanup, Pages, Part, Poll, Wait
from tests.support.cli import lingtest
from tests.support.example import SPEC, example_server

PAGE = (Path(__file__).parents[2] / "docs" / "reference/case-format.md").read_text("utf-8")


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cases").mkdir()
    shutil.copy(SPEC, "openapi.yaml")
    files = re.findall(r"`(cases/\w+\.json)`:\n\n```json\n(.*?)```", PAGE, re.DOTALL)
    assert len(files) == PAGE.count("```json")
    for name, text in files:
        Path(name).write_text(text, "utf-8")


@pytest.mark.usefixtures("examples")
def test_the_examples_pass_and_clean_up():
    with example_server() as example:
        before = example.rows()
        done = lingtest("run", "cases", "--base-url", example.base_url, "-H", example.header)
        assert (done.code, example.rows()) == (0, before), done.text
    assert "11 passed" in done.out


@pytest.mark.usefixtures("examples")
def test_the_error_is_the_one_that_is_shown():
    path = Path("cases/tasks.json")
    path.write_text(path.read_text("utf-8").replace("${project.id}", "${projct.id}"))
    message = lingtest("run", "cases").err.removeprefix("error: ").replace("\\", "/")
    assert f"```\n{message}```" in PAGE


@pytest.mark.parametrize("model", [CaseFile, TestCase, Resource, Cleanup, Assertion, Part, Poll, Wait, Pages, Variant])
def test_every_key_is_described(model):
    keys = [field.alias or name for name, field in model.model_fields.items()]
    assert [key for key in keys if not re.search(f'[`"]{re.escape(key)}[`"]', PAGE)] == []
