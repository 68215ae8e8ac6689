"""Markdown, text, HTML, DOCX, YAML and JSON, as lines that keep their place in the file."""

import json
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.text.files import decode_text, read_bytes
from pytest_lingtest.text.jsontext import parse_json

SUFFIXES = (".md", ".markdown", ".txt", ".rst", ".html", ".htm", ".docx", ".yaml", ".yml", ".json")
_CHINESE = "\u3400-\u9fff"
_KANA = "\u3041-\u30ff"
CJK = f"{_CHINESE}{_KANA}\uac00-\ud7a3"

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_DOCX_ERRORS = (BadZipFile, zlib.error, ElementTree.ParseError, EOFError, KeyError, OSError, RuntimeError, ValueError)
_SAVE_AS = "Save it as DOCX, HTML, Markdown or plain text."
_OTHER_FORMATS = {b"%PDF": "a PDF", b"\xd0\xcf\x11\xe0": "an old or encrypted Office", b"{\\rtf": "an RTF"}


@dataclass(frozen=True)
class Line:
    """Several lines share a number where one line of the file holds several paragraphs."""

    number: int
    text: str


@dataclass(frozen=True)
class Document:
    """Headings start with `#` and list items with a bullet or a number, whatever the format, unless `keyed`."""

    lines: tuple[Line, ...]
    keyed: bool = False

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def language(self) -> str:
        """The language to answer in, as a prompt names it."""
        text = self.text
        chinese, words = len(re.findall(f"[{_CHINESE}]", text)), len(re.findall("[A-Za-z]+", text))
        return "Chinese (中文)" if chinese > words and not re.search(f"[{_KANA}]", text) else "the language of the data"

    def masked(self, mask: Callable[[str], str]) -> "Document":
        texts = mask(self.text).split("\n")
        return replace(self, lines=tuple(Line(line.number, text) for line, text in zip(self.lines, texts, strict=True)))


def read_document(path: Path, settings: Settings) -> Document:
    data = read_bytes(path, settings)
    for mark, name in _OTHER_FORMATS.items():
        if data.startswith(mark):
            raise InputError(f"this is {name} file, which cannot be read", where=path, remedy=_SAVE_AS)
    if data.startswith(b"PK\x03\x04") or (data and path.suffix.lower() == ".docx"):
        document = Document(tuple(_docx_lines(data, path, settings)))
    else:
        document = _parse(decode_text(data, path), path, settings)
    if not any(character.isalnum() for line in document.lines for character in line.text):
        raise InputError("the document holds no text", where=path)
    return document


def plain_document(text: str) -> Document:
    return Document(tuple(Line(number, line) for number, line in enumerate(text.split("\n"), 1)))


def _parse(text: str, path: Path, settings: Settings) -> Document:
    suffix = path.suffix.lower()
    if "\0" in text:
        raise InputError("this is not a text file", where=path, remedy=_SAVE_AS)
    if suffix in (".html", ".htm", ".xhtml") or re.match(r"\s*<(!doctype html|html)", text, re.IGNORECASE):
        return Document(_HtmlLines().read(text))
    if suffix == ".json":
        parse_json(text, path, settings)
        return Document(tuple(_json_lines(text)), keyed=True)
    # An embedded image is megabytes of base64 that say nothing to a model.
    text = re.sub(r"(?<=;base64,)[A-Za-z0-9+/=]{100,}", "", text)
    if suffix in (".yaml", ".yml"):
        return Document(plain_document(re.sub(_STRING, _unescaped, text)).lines, keyed=True)
    return plain_document(text)


def _unescaped(found: re.Match[str]) -> str:
    """Programs often write Chinese as \\uXXXX, which a model would quote as characters."""
    try:
        text: str = json.loads(found[0])
    except ValueError:
        return found[0]
    return '"' + re.sub(r"[\r\n]+", " ", text).encode(errors="replace").decode() + '"'


def _json_lines(text: str) -> Iterator[Line]:
    """A line for each value, also where the file has them all on one."""
    for number, line in enumerate(text.split("\n"), 1):
        for piece in re.findall(rf"(?:{_STRING}|[^,\"]+)+,?", line):
            yield Line(number, re.sub(_STRING, _unescaped, piece).strip())


class _HtmlLines(HTMLParser):
    _HIDDEN_TAGS = frozenset({"script", "style", "template", "title", "svg", "del", "s", "strike"})
    _BLOCKS = frozenset({"p", "div", "br", "li", "tr", "dt", "dd", "pre", "section", "blockquote", "table", "ul", "ol"})

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Line] = []
        self._hidden_depth = 0
        self._prefix = ""
        self._in_row = False
        self._has_data_cell = False

    def read(self, text: str) -> tuple[Line, ...]:
        self.feed(text)
        self.close()
        return tuple(Line(line.number, " ".join(line.text.split())) for line in self._lines)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden_depth += tag in self._HIDDEN_TAGS
        self._has_data_cell = tag == "td" or (self._has_data_cell and tag != "tr")
        self._tag_boundary(tag)
        if re.fullmatch("h[1-6]", tag):
            self._prefix = "#" * int(tag[1]) + " "
        elif tag in ("li", "tr"):
            self._prefix, self._in_row = ("| ", True) if tag == "tr" else ("- ", self._in_row)

    def handle_endtag(self, tag: str) -> None:
        self._hidden_depth = max(self._hidden_depth - (tag in self._HIDDEN_TAGS), 0)
        self._in_row = self._in_row and tag not in ("tr", "table")
        if tag in ("td", "th"):
            self.handle_data(" | ")
        elif tag == "tr" and not self._has_data_cell and self._lines:
            self._lines.append(Line(self._lines[-1].number, "|---|"))  # as Markdown marks a table's header
        self._tag_boundary(tag)

    def _tag_boundary(self, tag: str) -> None:
        if self._in_row and tag != "tr":
            self.handle_data(" " if tag in self._BLOCKS else "")
        elif (tag in self._BLOCKS or re.fullmatch("h[1-6]", tag)) and self._lines and self._lines[-1].text:
            self._lines.append(Line(self._lines[-1].number, ""))

    def handle_data(self, data: str) -> None:
        for number, text in enumerate([] if self._hidden_depth else data.split("\n"), self.getpos()[0]):
            last = self._lines[-1] if self._lines else Line(0, "")
            if last.text and (last.number == number or text.strip() in ("", "|")):
                self._lines[-1] = Line(last.number, last.text + text)
            elif text.strip(" \t\xa0|"):
                self._lines.append(Line(number, self._prefix + text))
                self._prefix = ""


def _docx_lines(data: bytes, path: Path, settings: Settings) -> Iterator[Line]:
    """A line for each paragraph or table row. Tracked deletions are in other elements, and so stay out."""
    try:
        with ZipFile(BytesIO(data)) as archive:
            if archive.getinfo("word/document.xml").file_size > settings.max_file_mb * 2**20:
                problem = f"the document unpacks to over {settings.max_file_mb:g} MB"
                raise LimitError(problem, where=path, remedy="Raise max_file_mb to read it.")
            root = ElementTree.fromstring(archive.read("word/document.xml"))
        texts = list(_docx_blocks(root))
    except _DOCX_ERRORS:
        raise InputError("this is not a DOCX file, or it is damaged", where=path, remedy=_SAVE_AS) from None
    for number, text in enumerate(texts, 1):
        yield from (Line(number, text), Line(number, ""))


def _docx_blocks(element: ElementTree.Element) -> Iterator[str]:
    for child in element:
        if child.tag.endswith("}tr"):
            yield "| " + " | ".join(_docx_text(cell) for cell in child.iterfind("{*}tc")) + " |"
        elif child.tag.endswith("}p"):
            style = child.find("{*}pPr/{*}pStyle")
            name = "" if style is None else "".join(style.attrib.values()).lower()
            # Chinese editions of Word call their heading styles 1, 2, 3.
            heading = name.startswith(("heading", "title")) or name in ("1", "2", "3", "4")
            listed = name.startswith("list") or child.find("{*}pPr/{*}numPr") is not None
            text = _docx_text(child)
            yield ("# " if heading else "- " if listed else "") + text if text else ""
        else:
            yield from _docx_blocks(child)


def _docx_text(element: ElementTree.Element) -> str:
    marks = {"p": " ", "tab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
    names = ((part.tag.rpartition("}")[2], part.text or "") for part in element.iter())
    return " ".join("".join(text if name == "t" else marks.get(name, "") for name, text in names).split())
