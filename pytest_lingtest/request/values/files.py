"""Small, real files: which format a media type, a name or a description asks for, and its content."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from pytest_lingtest.request.values import file_bytes
from pytest_lingtest.spec.media import bare_type
from pytest_lingtest.text.names import snake_case


class FileFormat(NamedTuple):
    """`subtypes` lists the media subtypes that mean it, and `words` the words that ask for it."""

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
_SEQUENCES = "ndjson nd-json x-ndjson jsonl jsonlines json-lines json-seq"

FORMATS = (
    FileFormat("image/png", "png", "png", "png", file_bytes.png),
    FileFormat("image/jpeg", "jpg", "jpg pjpeg", "jpg jpeg", file_bytes.jpeg),
    FileFormat("image/gif", "gif", "gif", "gif", file_bytes.gif),
    FileFormat("image/svg+xml", "svg", "svg", "svg", _SVG),
    FileFormat("image/webp", "webp", "webp", "webp", file_bytes.webp),
    FileFormat("image/bmp", "bmp", "bmp ms-bmp", "bmp", file_bytes.bmp),
    FileFormat("image/tiff", "tiff", "tif tiff", "tif tiff", file_bytes.tiff),
    FileFormat("image/x-icon", "ico", "ico vnd.microsoft.icon", "ico", file_bytes.ico),
    FileFormat("audio/wav", "wav", "wav wave vnd.wave", "wav", file_bytes.wav),
    FileFormat("audio/mpeg", "mp3", "mp3", "mp3", file_bytes.mp3),
    FileFormat("video/mp4", "mp4", "mp4", "mp4", file_bytes.mp4),
    FileFormat("application/pdf", "pdf", "pdf", "pdf", file_bytes.pdf),
    FileFormat(f"{_OFFICE}.wordprocessingml.document", "docx", "docx", "docx", file_bytes.docx),
    FileFormat(f"{_OFFICE}.spreadsheetml.sheet", "xlsx", "xlsx", "xlsx excel", file_bytes.xlsx),
    FileFormat("application/zip", "zip", "zip zip-compressed", "zip zipped", file_bytes.zip_archive),
    FileFormat("application/gzip", "gz", "gzip gzip-compressed", "gz gzip gzipped", file_bytes.gzip),
    FileFormat("application/gzip", "tar.gz", "tgz gtar tar+gzip", "tgz tar_gz tarball", file_bytes.tar_gz),
    FileFormat("application/x-tar", "tar", "tar", "tar", file_bytes.tar),
    FileFormat("text/csv", "csv", "csv comma-separated-values", "csv", "name,value\r\nexample,1\r\n"),
    FileFormat("text/tab-separated-values", "tsv", "tsv", "tsv", "name\tvalue\r\nexample\t1\r\n"),
    FileFormat("application/x-ndjson", "jsonl", _SEQUENCES, "ndjson jsonl json_lines", _RECORD),
    FileFormat("application/json", "json", "json", "json", _RECORD),
    FileFormat("application/xml", "xml", "xml", "xml", '<?xml version="1.0"?>\n<example/>\n'),
    FileFormat("application/yaml", "yaml", "yaml yml vnd.yaml", "yaml yml", "name: example\n"),
    FileFormat("application/toml", "toml", "toml", "toml", 'name = "example"\n'),
    FileFormat("text/html", "html", "html", "html", "<!DOCTYPE html>\n<title>example</title>\n"),
    FileFormat("text/calendar", "ics", "calendar", "ics ical icalendar i_calendar", _CALENDAR),
    FileFormat("text/uri-list", "uri", "uri-list", "uri_list", "https://example.com\r\n"),
    FileFormat("text/markdown", "md", "markdown", "markdown", "example"),
    FileFormat("text/plain", "txt", "plain", "txt plain_text text_file", "example"),
)
_BY_KIND = {
    "image/png": "image photo photograph avatar picture logo icon thumbnail screenshot banner img",
    "audio/wav": "audio sound voice",
    "video/mp4": "video videofile movie",
    "application/zip": "archive",
    "text/csv": "spreadsheet",
}
_BY_SUBTYPE = {subtype: it for it in FORMATS for subtype in it.subtypes.split()}
_BY_WORD = {word: it for it in FORMATS for word in it.words.split()}
# A server parses these, so a word in their place would be refused.
_PARSED_FAMILIES = ("image/", "audio/", "video/", "font/", "model/")
_PARSED_TYPES = ("protobuf", "msgpack", "cbor", "bson", "avro", "parquet", "msword", "ms-excel", "document.")
_MAX_DESCRIPTION = 400


@lru_cache(maxsize=256)
def format_of(media_type: str) -> FileFormat | None:
    """A suffix such as `+xml` counts too."""
    kind = bare_type(media_type)
    subtype = kind.partition("/")[2].removeprefix("x-")
    exact = next((it for it in FORMATS if it.media_type == kind), None)
    return exact or _BY_SUBTYPE.get(subtype) or _BY_SUBTYPE.get(subtype.rpartition("+")[2])


def cannot_be_made(media_type: str) -> bool:
    """Whether it is a format that we have no file of, and that no text can stand for."""
    kind = bare_type(media_type)
    return not format_of(kind) and (kind.startswith(_PARSED_FAMILIES) or any(it in kind for it in _PARSED_TYPES))


@lru_cache(maxsize=1024)
def formats_asked(*texts: str) -> tuple[FileFormat, ...]:
    """The formats that names and descriptions mention, in their order, and then those for words such as "photo"."""
    said = [word for text in texts for word in _phrases(text[:_MAX_DESCRIPTION])]
    kinds = (format_of(name) for word in said for name, words in _BY_KIND.items() if word in words.split())
    return tuple(dict.fromkeys(filter(None, (*map(_BY_WORD.get, said), *kinds))))


def _phrases(text: str) -> Iterator[str]:
    """At each word, the pair that it starts, the word, and the word without a plural's ending."""
    words = snake_case(text).replace("zip_code", "").replace("mp_3", "mp3").replace("mp_4", "mp4").split("_")
    for word, following in pairwise([*words, ""]):
        yield from (f"{word}_{following}", word, word.removesuffix("s"))
