"""Media types: what they mean, and which documented one a message falls under."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pytest_lingtest.spec.formats import RESPONSE_FORMATS
from pytest_lingtest.spec.keywords import BROKEN, UNCHECKED, is_annotation, types_of
from pytest_lingtest.spec.model import Media
from pytest_lingtest.spec.schemas import Schemas

FORM = "application/x-www-form-urlencoded"
KINDS = {"lines": r"nd-?json|json-?(l(?!d)|seq)|[/.]stream\+json", "events": "event-stream", "xml": "[/+]xml$"}


def bare_type(media_type: str) -> str:
    """A media type in lower case, without its parameters."""
    return media_type.partition(";")[0].strip().lower()


@lru_cache(maxsize=256)
def is_json(media_type: str) -> bool:
    """Whether a body of this type is one JSON value."""
    subtype = bare_type(media_type).partition("/")[2]
    return subtype in ("json", "x-json") or subtype.endswith("+json") or subtype.startswith("x-amz-json")


def describes_json(media: Media, schemas: Schemas) -> bool:
    """Under a wildcard, a schema for bytes or for anything says nothing of a file that happens to be JSON."""
    if is_json(media.media_type):
        return True
    flat = schemas.flatten(media.schema)
    return bool(flat) and not _is_text(flat)


def has_rules(media: Media, schemas: Schemas) -> bool:
    """Whether the schema says more of a body than that it is text or bytes."""
    flat = schemas.flatten(media.schema)
    rules = {key for key in flat if key in (BROKEN, UNCHECKED) or not is_annotation(key)}
    if flat.get("format") in RESPONSE_FORMATS:
        return True
    return bool(rules - ({"type", "format"} if _is_text(flat) else {"format"}))


def is_file(media: Media, schemas: Schemas) -> bool:
    """Whether the schema stands for the bytes of a file, which may happen to be JSON."""
    flat = schemas.flatten(media.schema)
    is_prose = is_json(named := flat.get("contentMediaType", "")) or named.startswith("text/")
    holds_bytes = "contentMediaType" in flat and "contentEncoding" not in flat and not is_prose
    return set(types_of(flat)) <= {"string", "null"} and (flat.get("format") in ("binary", "file") or holds_bytes)


@lru_cache(maxsize=256)
def body_kind(media_type: str) -> str:
    """How a body of this type is read: as "json", "lines", "events", "xml" or "other"."""
    bare = bare_type(media_type)
    return next(
        (kind for kind, pattern in KINDS.items() if re.search(pattern, bare)), "json" if is_json(bare) else "other"
    )


def is_sequence(media_type: str) -> bool:
    """Whether a body of this type is a series of values. One that holds a single value only looks like JSON."""
    return body_kind(media_type) in ("lines", "events")


def _is_text(flat: dict[str, Any]) -> bool:
    return set(types_of(flat)) - {"null"} == {"string"}


def best_media(media: Sequence[Media], content_type: str | None) -> Media | None:
    """The most specific description of a content type. Letter case and `charset` do not matter."""
    if len(media) == 1 and media[0].media_type == content_type:  # as in most responses
        return media[0]
    ranked = [(rank, item) for item in media if (rank := _rank(item.media_type, content_type or "")) is not None]
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


@lru_cache(maxsize=256)
def _rank(documented: str, actual: str) -> int | None:
    ours, theirs = bare_type(documented), bare_type(actual)
    if ours == theirs:
        wanted, given = _parameters(documented), _parameters(actual)
        return 0 if wanted == given else 1 if wanted <= given else 2
    kind, _, subtype = ours.partition("/")
    if subtype.startswith("*") and theirs.startswith(f"{kind}/") and theirs.endswith(subtype[1:]):
        return 3 if subtype[1:] else 4
    return 5 if ours in ("*/*", "*") else None


def _parameters(media_type: str) -> set[str]:
    written = (part.replace('"', "").replace(" ", "") for part in media_type.lower().split(";")[1:])
    return {part for part in written if part and not part.startswith("charset=")}
