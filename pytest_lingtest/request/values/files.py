"""Small, real files: which format a media type, a name or a description asks for, and its content."""

import re
from base64 import b64encode
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from pytest_lingtest.request.values import file_bytes
from pytest_lingtest.spec.media import bare_type
from pytest_lingtest.text.names import snake_case


class FileFormat(NamedTuple):
    """`subtypes` matches the media subtypes that mean it, and `words` the words that ask for it."""

    media_type: str
    extension: str
    subtypes: str
    words: str
    content: str | Callable[[], bytes]

    @property
    def base64(self) -> str:
        return b64encode(self.content.encode() if isinstance(self.content, str) else self.content()).decode()


_OFFICE = "application/vnd.openxmlformats-officedocument"
_SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"><rect width="1" height="1"/></svg>\n'
_CALENDAR = (
    "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:example\r\nBEGIN:VEVENT\r\nUID:event@example.com\r\n"
    "DTSTAMP:20200115T120000Z\r\nDTSTART:20300115T120000Z\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
)
_RECORD = '{"name": "example"}\n'

# The first that fits wins, so SVG comes before XML.
FORMATS = (
    FileFormat("image/png", "png", "png", "png", file_bytes.png),
    FileFormat("image/jpeg", "jpg", "p?jpe?g", "jpe?g", file_bytes.jpeg),
    FileFormat("image/gif", "gif", "gif", "gif", file_bytes.gif),
    FileFormat("image/svg+xml", "svg", r"svg(\+xml)?", "svg", _SVG),
    FileFormat("image/webp", "webp", "webp", "webp", file_bytes.webp),
    FileFormat("image/bmp", "bmp", "(ms-)?bmp", "bmp", file_bytes.bmp),
    FileFormat("image/tiff", "tiff", "tiff?", "tiff?", file_bytes.tiff),
    FileFormat("image/x-icon", "ico", r"(vnd\.microsoft\.)?icon?", "ico", file_bytes.ico),
    FileFormat("audio/wav", "wav", r"(vnd\.)?wave?", "wav", file_bytes.wav),
    FileFormat("audio/mpeg", "mp3", "mp3", "mp ?3", file_bytes.mp3),
    FileFormat("video/mp4", "mp4", "mp4", "mp ?4", file_bytes.mp4),
    FileFormat("application/pdf", "pdf", "pdf", "pdf", file_bytes.pdf),
    FileFormat(f"{_OFFICE}.wordprocessingml.document", "docx", "docx", "docx", file_bytes.docx),
    FileFormat(f"{_OFFICE}.spreadsheetml.sheet", "xlsx", "xlsx", "xlsx|excel", file_bytes.xlsx),
    FileFormat("application/zip", "zip", r"zip(-compressed)?|.*\+zip", "zip(ped)?(?! code)", file_bytes.zip_archive),
    FileFormat("application/gzip", "gz", r"gzip(-compressed)?|gunzip", "gz|gzip(ped)?", file_bytes.gzip),
    FileFormat("application/gzip", "tar.gz", r"tgz|gtar|.*tar\+gzip", "tgz|tar gz|tarball", file_bytes.tar_gz),
    FileFormat("application/x-tar", "tar", "tar", "tar", file_bytes.tar),
    FileFormat("text/csv", "csv", r"csv|comma-separated-values|.*\+csv", "csv", "name,value\r\nexample,1\r\n"),
    FileFormat("text/tab-separated-values", "tsv", "tsv", "tsv", "name\tvalue\r\nexample\t1\r\n"),
    FileFormat("application/x-ndjson", "jsonl", ".*(nd-?json|json-?(l|lines|seq))", "nd ?json|json ?l(ines)?", _RECORD),
    FileFormat("application/json", "json", r"(.*\+)?json", "json", _RECORD),
    FileFormat("application/xml", "xml", r"(.*\+)?xml", "xml", '<?xml version="1.0"?>\n<example/>\n'),
    FileFormat("application/yaml", "yaml", r"(.*[+.])?ya?ml", "ya?ml", "name: example\n"),
    FileFormat("application/toml", "toml", "toml", "toml", 'name = "example"\n'),
    FileFormat("text/html", "html", "html", "html", "<!DOCTYPE html>\n<title>example</title>\n"),
    FileFormat("text/calendar", "ics", "calendar", "ics|i ?cal(endar)?", _CALENDAR),
    FileFormat("text/uri-list", "uri", "uri-list", "uri list", "https://example.com\r\n"),
    FileFormat("text/markdown", "md", "markdown", "markdown", "example"),
    FileFormat("text/plain", "txt", "plain", "txt|plain text|text file", "example"),
)
_BY_KIND = {
    "image/png": "image|photo(graph)?|avatar|picture|logo|icon|thumbnail|screenshot|banner|img",
    "audio/wav": "audio|sound|voice",
    "video/mp4": "video(file)?|movie",
    "application/zip": "archive",
    "text/csv": "spreadsheet",
}
# A server parses these, so a word in their place would be refused.
_STRUCTURED = (
    r"(image|audio|video|font|model)/|.*(protobuf|msgpack|cbor|bson|avro|parquet|ms-?word|ms-excel|document\.)"
)
_MAX_DESCRIPTION = 400


@lru_cache(maxsize=256)
def format_of(media_type: str) -> FileFormat | None:
    kind = bare_type(media_type)
    subtype = kind.partition("/")[2].removeprefix("x-")
    exact = next((it for it in FORMATS if it.media_type == kind), None)
    return exact or next((it for it in FORMATS if re.fullmatch(it.subtypes, subtype)), None)


def cannot_be_made(media_type: str) -> bool:
    """Whether it is a format that we have no file of, and that no text can stand for."""
    return not format_of(media_type) and bool(re.match(_STRUCTURED, bare_type(media_type)))


@lru_cache(maxsize=1024)
def formats_asked(*texts: str) -> tuple[FileFormat, ...]:
    """The formats that names and descriptions mention, in their order, and then those for words such as "photo"."""
    spaced = [snake_case(text[:_MAX_DESCRIPTION]).replace("_", " ") for text in texts]
    by_kind = [(words, format_of(media_type)) for media_type, words in _BY_KIND.items()]
    found = []
    for table in ([(it.words, it) for it in FORMATS], by_kind):
        for text in spaced:
            hits = [(hit.span(), it) for words, it in table if it and (hit := re.search(rf"\b({words})s?\b", text))]
            found += [it for _, it in sorted(hits, key=lambda hit: (hit[0][0], -hit[0][1]))]
    return tuple(dict.fromkeys(found))
