"""Find a model's quote in the text that it was shown. Case, spacing and Markdown may differ."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

from pytest_lingtest.ai.documents.reading import Document
from pytest_lingtest.ai.masking import ANY_MASK
from pytest_lingtest.artifacts.proposals import Evidence

# Models straighten quotation marks, drop Markdown and reflow lines when they quote.
_IGNORED = frozenset("*_`\\\"'“”‘’「」\u200b\u00ad")
_EQUIVALENTS = str.maketrans({"–": "-", "—": "-", "‑": "-", "−": "-", "。": ".", "、": ","})
# A quote may leave words out, within one paragraph or list item. A mask in it stands for words too.
_OMISSION = re.compile(rf"[\[(]?(?:\.{{3,}}|\. \. \.|…+)[\])]?|{ANY_MASK.pattern}")
_NEW_BLOCK = re.compile(r"\n\s*(?:\n|[-*+•#|]|\d+[.)、])")
_MAX_OMITTED = 600
_MIN_BYTES = 4


@dataclass(frozen=True, order=True)
class Span:
    start: int
    end: int

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


class Quotes:
    def __init__(self, document: Document) -> None:
        self._lines = document.lines
        self._text = document.text
        self._starts = [0, *accumulate(len(line.text) + 1 for line in document.lines)]
        self._folded, self._offsets = _fold(self._text)

    def find(self, quote: str, near: int = 0) -> Span | None:
        """The first place at or after the offset `near`, or else the first of all. It covers what the quote omits."""
        if len(_wanted(quote).encode()) < _MIN_BYTES or not any(map(str.isalnum, ANY_MASK.sub("", quote))):
            return None
        pieces = [piece for piece in _OMISSION.split(quote) if _wanted(piece)]
        is_long_enough = len("".join(map(_wanted, pieces)).encode()) >= _MIN_BYTES
        for first, *rest in [[quote], pieces] if is_long_enough and pieces != [quote] else [[quote]]:
            for start in chain(self._places(first, near), self._places(first, 0)):
                if span := self._continued(start, rest):
                    return span
        return None

    def _places(self, quote: str, offset: int, until: int | None = None) -> Iterator[Span]:
        wanted, limit = _wanted(quote), None if until is None else bisect_left(self._offsets, until + 2 * len(quote))
        at = self._folded.find(wanted, bisect_left(self._offsets, offset), limit)
        while at >= 0:
            start, end = self._offsets[at], self._offsets[at + len(wanted) - 1] + 1
            if not self._splits_a_word(start) and not self._splits_a_word(end):
                yield Span(start, end + (self._text[end : end + 1] == quote.strip()[-1]))
            at = self._folded.find(wanted, at + 1, limit)

    def _continued(self, span: Span, pieces: Sequence[str]) -> Span | None:
        for piece in pieces:
            following = next(self._places(piece, span.end, span.end + _MAX_OMITTED), None)
            if following is None or _NEW_BLOCK.search(self._text, span.end, following.start):
                return None
            span = Span(span.start, following.end)
        return span

    def _splits_a_word(self, offset: int) -> bool:
        """So that "at most 20" is not found in "at most 200"."""
        return offset > 0 and bool(re.fullmatch("[A-Za-z]{2}|[0-9]{2}", self._text[offset - 1 : offset + 1]))

    def evidence(self, span: Span) -> list[Evidence]:
        """The document's own words, a piece a line. Of a line with a mask in it, the longest part without one."""
        pieces = []
        for index, text in enumerate(self._text[span.start : span.end].split("\n"), self._index(span.start)):
            if words := max(ANY_MASK.split(text), key=len).strip():
                pieces.append(Evidence(quote=words, line=self._lines[index].number))
        return pieces

    def words(self, span: Span) -> str:
        return " ".join(self._text[span.start : span.end].split())

    def line(self, span: Span) -> int:
        return self._lines[self._index(span.start)].number

    def offset_of(self, line: int) -> int:
        return self._starts[bisect_left(self._lines, line, key=lambda entry: entry.number)]

    def _index(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1


def _wanted(quote: str) -> str:
    return _fold(quote)[0].strip(".,;:!?")


def _fold(text: str) -> tuple[str, list[int]]:
    """The text without case, spaces and emphasis, and where each of its characters came from."""
    folded, offsets = [], []
    for offset, character in enumerate(text):
        for plain in unicodedata.normalize("NFKD", character).casefold().translate(_EQUIVALENTS):
            if not plain.isspace() and plain not in _IGNORED:
                folded.append(plain)
                offsets.append(offset)
    return "".join(folded), offsets
