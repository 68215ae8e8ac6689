"""Media types: what they mean, and which documented one a message falls under."""

from collections.abc import Sequence
from functools import lru_cache

from pytest_lingtest.spec.model import Media
from pytest_lingtest.spec.schemas import Schemas

FORM = "application/x-www-form-urlencoded"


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
    return bool(flat) and flat.get("type") != "string"


def best_media(media: Sequence[Media], content_type: str | None) -> Media | None:
    """The most specific description of a content type. Letter case and `charset` do not matter."""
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
