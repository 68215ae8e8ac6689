"""The pages lead to each other, and name only what exists."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
INDEX = ROOT / "docs/README.md"
TOPICS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, ROOT / "example_project/README.md", *TOPICS]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each link or image that stays in the repository."""
    for child in (child for token in tokens(page) for child in token.children or ()):
        address = child.attrGet("href") or child.attrGet("src")
        if address and not (url := urlsplit(address)).scheme:
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def anchors(page):
    """As GitHub makes them."""
    headings = (text.content for mark, text in pairwise(tokens(page)) if mark.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    broken = [(file, name) for file, name in links(page) if not file.exists() or (name and name not in anchors(file))]
    assert not broken


def test_the_index_leads_to_every_page():
    assert {page.resolve() for page in TOPICS} - {file for file, _ in links(INDEX)} == {INDEX.resolve()}


@each_page
def test_commands_have_the_flags_that_they_are_shown_with(page):
    surface = (ROOT / "tests/compatibility/surface.txt").read_text("utf-8")
    known = {
        (command, flag)
        for command, flags in re.findall(r"^lingtest (\S+) (-.*)", surface, re.MULTILINE)
        for flag in (*flags.split(), "--help")
    }
    shown = {
        (command, flag)
        for command, rest in re.findall(r"\blingtest ([a-z][a-z-]*) ([^`#|&\n]*)", page.read_text("utf-8"))
        for flag in re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", rest)
    }
    assert not shown - known
