"""The fields of a response, declared or seen, and which of them can serve as a key."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from functools import lru_cache
from typing import Any, Self

from pytest_lingtest.generate.infer.words import ID_WORDS, NUMBER_WORDS, Words, split_key, words
from pytest_lingtest.request.draft import Place
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Operation, Schema
from pytest_lingtest.spec.schemas import Schemas

ENVELOPES = frozenset({"data", "result", "item", "value", "attribute", "content", "record", "payload", "metadata"})
SURE = 80
"""A field that scores this much is named like the key. Below it, the match is a guess."""

OWN = 41
"""Below this score, a field belongs to some other thing that the response embeds."""

_IDS = ("id", "uuid", "uid", "guid", "pk", "sid", "gid", "identifier")
_NUMBERS = ("number", "index", "iid")
_HANDLES = ("slug", "login", "username", "handle", "key")
_NAMES = ("name", "title", "code", "tag", "path")


@dataclass(frozen=True, slots=True)
class Field:
    """A scalar in a body. `type` is None where nothing says."""

    place: Place
    type: str | None


@dataclass(frozen=True, slots=True)
class Want:
    """A parameter or property that needs a key."""

    name: str
    type: str | None = None
    format: str | None = None
    schema: Schema = dataclass_field(default=True, compare=False)

    @classmethod
    def of(cls, name: str, schema: Schema, schemas: Schemas) -> Self:
        flat = schemas.flatten(schema)
        return cls(name, type_of(flat), flat.get("format"), schema)


def type_of(flat: dict[str, Any]) -> str | None:
    declared = flat.get("type")
    if isinstance(declared, list):
        declared = next((name for name in declared if name != "null"), None)
    if declared is None and "properties" in flat:
        return "object"
    return declared if isinstance(declared, str) else None


def success_schema(operation: Operation) -> Schema | None:
    """The schema of the operation's first successful JSON response."""
    for status in sorted(operation.responses, key=lambda status: (status != "201", status)):
        if status.startswith("2") or status == "default":
            for media in operation.responses[status].media:
                if is_json(media.media_type) or media.media_type == "*/*":
                    return media.schema
            if status == "201":
                break
    return None


def declared_fields(schema: Schema, schemas: Schemas, nouns: frozenset[Words], place: Place = ()) -> Iterator[Field]:
    """The scalars of a schema. Only envelopes, and objects named by one of `nouns`, are opened."""
    flat = schemas.flatten(schema)
    variants = flat.get("oneOf") or flat.get("anyOf")
    if variants and "properties" not in flat:
        flat = schemas.flatten(variants[0])
    kind = type_of(flat)
    if kind not in ("object", "array"):
        yield Field(place, kind)
    elif len(place) > 3:
        return
    elif kind == "array":
        yield from declared_fields(flat.get("items", True), schemas, nouns, (*place, 0))
    else:
        properties = flat.get("properties", {})
        for name, inner in properties.items():
            inner_kind = type_of(schemas.flatten(inner))
            if inner_kind not in ("object", "array"):
                yield Field((*place, name), inner_kind)
            elif _is_envelope(name) or words(name) in nouns or len(properties) == 1:
                yield from declared_fields(inner, schemas, nouns, (*place, name))


def seen_fields(value: Any, place: Place = ()) -> Iterator[Field]:
    """The scalars of a real body that could be keys. Of a list, only the first item is read."""
    if isinstance(value, dict) and len(place) < 4:
        for name, inner in value.items():
            yield from seen_fields(inner, (*place, name))
    elif isinstance(value, list) and value:
        yield from seen_fields(value[0], (*place, 0))
    elif isinstance(value, str) and 0 < len(value) < 256 and "://" not in value:
        yield Field(place, "string")
    elif isinstance(value, int) and not isinstance(value, bool) and value:
        yield Field(place, "integer")


def ranked(fields: Iterable[Field], want: Want, nouns: set[Words]) -> list[tuple[int, Field]]:
    """The fields of a thing known by `nouns` that could be the wanted key, each with a score, best first."""
    scored = [(_score(field, want, nouns), field) for field in fields if _fits(field, want)]
    return sorted((pair for pair in scored if pair[0] > 0), key=lambda pair: (-pair[0], len(pair[1].place)))


@lru_cache(maxsize=4096)
def json_path(place: Place) -> str:
    return "$" + "".join(
        f".{step}" if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(step)) else f"[{json.dumps(step)}]" for step in place
    )


def _is_envelope(name: str) -> bool:
    parts = words(name)
    return len(parts) == 1 and parts[0] in ENVELOPES


def _fits(field: Field, want: Want) -> bool:
    if field.type == "boolean":
        return False
    if want.type in ("integer", "number"):
        return field.type != "string"
    return want.format != "uuid" or field.type in ("string", None)


def _score(field: Field, want: Want, nouns: set[Words]) -> int:
    names = [step for step in field.place if isinstance(step, str)]
    if not names or isinstance(field.place[-1], int):
        return 50 if all(_is_envelope(name) or words(name) in nouns for name in names) else 0
    wanted, leaf = words(want.name), words(names[-1])
    holders = [words(name) for name in names[:-1] if not _is_envelope(name)]
    trail = tuple(word for holder in holders if holder not in nouns for word in holder)
    if (*trail, *leaf) == wanted:
        return 100
    if trail == wanted:
        return _by_preference(leaf, field, want, (), 95)
    if trail:
        return 40 - len(trail) if leaf == wanted else 0
    noun = {word for each in nouns for word in each}
    own = tuple(word for word in wanted if word not in noun)
    leaf = tuple(word for word in leaf if word not in noun) or leaf
    if leaf == own and wanted != ("user", "name"):
        return 96
    names_another_thing = bool(split_key("_".join(own))[0])
    return _by_preference(leaf, field, want, own, 60 if names_another_thing else 95)


def _by_preference(leaf: Words, field: Field, want: Want, own: Words, top: int) -> int:
    """How well a field's name suits a key of this sort: `{index}` wants a number before an id, `{org}` a slug."""
    last = own[-1] if own else None
    first: Words
    then: Words
    if words(want.name)[-2:] == ("user", "name"):
        first, then = ("login", "handle", "name"), _IDS
    elif last in NUMBER_WORDS:
        first, then = _NUMBERS + _IDS, ()
    elif ID_WORDS & {*own} or want.type in ("integer", "number") or want.format == "uuid":
        first, then = _IDS, _NUMBERS + _HANDLES + _NAMES
    elif last == "name":
        first, then = ("name", *_HANDLES, "title", "tag"), _IDS
    elif field.type == "string" and not own:
        first, then = ("id", *_HANDLES, *_NAMES, *_IDS), ()
    else:
        first, then = _HANDLES + _NAMES, _IDS
    glued = "".join(leaf)
    if glued in first:
        return top - 1 - first.index(glued)
    return max(top - 30 - then.index(glued), OWN) if glued in then else 0
