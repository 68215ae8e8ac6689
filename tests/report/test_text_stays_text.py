"""Whatever a spec or a server says, no output lets it act."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.junit import render_junit
from pytest_lingtest.report.markdown import annotations, render_markdown
from pytest_lingtest.report.summary import summarize
from tests.support.results import unruly_report

REPORT = unruly_report()


@pytest.mark.parametrize("text", [summarize(REPORT), *map(describe, REPORT.results)], ids=lambda text: "")
def test_in_a_terminal_and_a_ci_log(text):
    lines = text.split("\n")

    assert all(line.isprintable() for line in lines)
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in lines)
    assert "\\x1b[2J" in text
    assert "项目" in text


def test_in_xml():
    root = ElementTree.fromstring(render_junit(REPORT).encode())

    tags = {element.tag for element in root.iter()}
    assert tags == {"testsuites", "testsuite", "testcase", "properties", "property", "failure", "error", "skipped"}
    assert "</script><img src=x" in root.find(".//failure").text


def test_in_markdown():
    page = MarkdownIt("commonmark").render(render_markdown(REPORT))

    assert "<img" not in page
    assert "<a " not in page
    assert page.count("<details>") == page.count("</details>") == 2
    assert "&lt;img src=x" in page


def test_in_an_annotation():
    lines = annotations(REPORT, Path(), Path())

    assert len(lines) == 2
    for line in lines:
        _, command, message = line.split("::", 2)
        assert line.isprintable()
        assert [field.partition("=")[0] for field in command.split(",")] == ["error file", "line", "title"]
        assert "%250A" in message
