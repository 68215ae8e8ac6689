"""A document's statements, and parts of it that fit a prompt. Nothing is ever left out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TypeVar

from pytest_lingtest.ai.documents.reading import CJK, Document
from pytest_lingtest.ai.provider import estimate_tokens

T = TypeVar("T")

_HEADING = re.compile(r"\s{0,3}#{1,6}\s")
_ITEM = re.compile(
    r"\s*(?:[-*+•·]\s+(?:\[[ xX]\]\s+)?|\d+(?:\.\d+)*(?:[.)]\s+|[、．）]\s*|\.(?=[^\d\s]))|\d+(?:\.\d+)+\s+"
    r"|[（(]\d+[）)]\s*|\|\s*|(?=\**[A-Z]{1,5}-?\d+\b\**[.:：\s]))"
)
_RULER = re.compile(r"[\s|:=*_-]*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])")
_NORMATIVE = re.compile(
    r"\b(must|shall|should|may|can|cannot|will|never|only|required?|returns?|gets?)\b|\d|[应须需不可能只仅]|返回|支持",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Statement:
    """A list item, a table row, a sentence or a heading. `start` and `end` are offsets into the document's text."""

    text: str
    line: int
    start: int
    end: int
    heading: str
    requirement: bool
    is_heading: bool = False


@dataclass(frozen=True)
class Part:
    """Consecutive statements, with the text that they span, under their heading."""

    statements: Sequence[Statement]
    text: str

    @property
    def start(self) -> int:
        return self.statements[0].start

    @property
    def line(self) -> int:
        return self.statements[0].line

    @property
    def title(self) -> str:
        return self.statements[0].heading.lstrip("# ").partition("\n")[0] or self.statements[0].text[:80]


def statements_of(document: Document, max_tokens: int) -> list[Statement]:
    """Where a document lists its requirements, prose counts as one only if it has a word such as "must"."""
    text, blocks = document.text, list(_blocks(document))
    has_items = any(kind == "item" for kind, _, _ in blocks)
    statements, heading, index, counted = [], "", 0, 0
    for kind, block_start, block_end in blocks:
        if kind == "heading":
            heading = text[block_start:block_end].strip()[:120]
        for start, end in _pieces(text, block_start, block_end, max_tokens, by_sentence=kind == "prose"):
            index, counted = index + text.count("\n", counted, start), start
            words = " ".join(text[start:end].split())
            if kind == "item" and (marker := _ITEM.match(words)):
                words = words[marker.end() :].rstrip(" |")
            is_normative = kind == "item" or (kind == "prose" and (not has_items or bool(_NORMATIVE.search(words))))
            requirement = is_normative and _is_sentence(words)
            line = document.lines[index].number
            statements.append(Statement(words, line, start, end, heading, requirement, kind == "heading"))
    return statements


def _is_sentence(words: str) -> bool:
    long_enough = len(re.findall(r"[^\W\d_]+", words)) >= 3 or len(re.findall(f"[{CJK}]", words)) >= 4
    return long_enough and not words.endswith((":", "："))


def _blocks(document: Document) -> Iterator[tuple[str, int, int]]:
    """Runs of lines that belong together: a hard-wrapped item or paragraph is one."""
    kind, start, offset, fenced = "", 0, 0, False
    texts = [line.text for line in document.lines]
    for text, following in zip(texts, [*texts[1:], ""], strict=True):
        fence = not document.keyed and text.lstrip().startswith(("```", "~~~"))
        found = "other" if fenced or fence else _kind(text, following, document.keyed)
        fenced ^= fence
        if not (found == "prose" and kind in ("prose", "item")):
            if kind:
                yield kind, start, offset - 1
            kind, start = found, offset
        offset += len(text) + 1
    if kind:
        yield kind, start, offset - 1


def _kind(text: str, following: str, keyed: bool) -> str:
    if not text.strip():
        return ""
    if keyed:
        value = re.sub(r"^[\s{\[-]*(\"[^\"]*\"|[\w -]+):(\s|$|(?=[\"\[{\d]))", "", text)
        return "item" if _is_sentence(value) and not text.lstrip().startswith("#") else "other"
    underlined = bool(following.strip()) and _RULER.fullmatch(following)
    if _HEADING.match(text) or (underlined and not _ITEM.match(text)):
        return "heading"
    if _RULER.fullmatch(text) or (underlined and "|" in following):
        return "other"
    return "item" if _ITEM.match(text) else "prose"


def _pieces(text: str, start: int, end: int, max_tokens: int, *, by_sentence: bool) -> Iterator[tuple[int, int]]:
    cuts = [start, end]
    if by_sentence or estimate_tokens(text[start:end]) > max_tokens:
        cuts[1:1] = [found.end() for found in _SENTENCE_END.finditer(text, start, end)]
    for first, last in pairwise(cuts):
        while (
            last - first > max_tokens and estimate_tokens(text[first : min(last, first + 5 * max_tokens)]) > max_tokens
        ):
            cut = max(text.rfind(" ", first, first + max_tokens) + 1, first + max_tokens // 2)
            yield first, cut
            first = cut
        if text[first:last].strip():
            yield first, last


def split(document: Document, max_tokens: int, max_requirements: int | None = None) -> list[Part]:
    text = document.text

    def size(statement: Statement) -> float:
        return (estimate_tokens(text[statement.start : statement.end]) + 1) / max_tokens

    def count(statement: Statement) -> float:
        return statement.requirement / max_requirements if max_requirements else 0

    return [_part(group, text) for group in pack(statements_of(document, max_tokens), size, count)]


def chunks_of(document: Document, max_tokens: int) -> Iterator[Part]:
    """Parts that each stay within one section, so that each is about one thing."""
    text = document.text
    for _, section in groupby(statements_of(document, max_tokens), lambda statement: statement.heading):
        for group in pack(section, lambda statement: estimate_tokens(statement.text) / max_tokens):
            yield _part(group, text)


def _part(statements: Sequence[Statement], text: str) -> Part:
    body, heading = text[statements[0].start : statements[-1].end], statements[0].heading
    return Part(statements, body if body.lstrip().startswith(heading) else f"{heading}\n{body}")


def pack(items: Iterable[T], *loads: Callable[[T], float]) -> list[list[T]]:
    """Consecutive items, in groups in which each kind of load adds up to at most 1."""
    groups: list[list[T]] = []
    totals = [0.0] * len(loads)
    for item in items:
        weights = [load(item) for load in loads]
        totals = [total + weight for total, weight in zip(totals, weights, strict=True)]
        if not groups or max(totals) > 1.0001:
            groups.append([])
            totals = weights
        groups[-1].append(item)
    return groups
