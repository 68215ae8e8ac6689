"""Names as words, so that `flowRunId`, `flow_runs` and `FlowRunResponse` can be seen to speak of one thing."""

import re
from collections.abc import Container
from functools import lru_cache

Words = tuple[str, ...]

ID_WORDS = frozenset({"id", "uuid", "guid", "uid", "pk", "sid", "gid", "identifier"})
NUMBER_WORDS = frozenset({"number", "index", "no", "num", "iid"})
NAME_WORDS = frozenset({"name", "slug", "key", "login", "handle", "code", "alias", "sku"})
KEY_WORDS = ID_WORDS | NUMBER_WORDS | NAME_WORDS
CREATE_WORDS = frozenset({"create", "new", "add", "register", "upload"})
ROLE_WORDS = frozenset({"owner", "assignee", "author", "member", "collaborator", "reviewer", "follower", "recipient"})

_SHORT = {"repository": "repo", "organization": "org", "organisation": "org", "application": "app", "people": "person"}
_SCHEMA_NOISE = frozenset(
    {"response", "result", "read", "out", "output", "dto", "model", "schema", "detail", "full", "public", "view"}
)
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
_GLUED = re.compile(r"(\w{3,}?)(name|path)|(\w{4,}?)(?<!inval)(?<!andro)(?<!hybr)(?<!liqu)(?<!pa)(id)")


@lru_cache(maxsize=65536)
def words(name: str) -> Words:
    """The singular, lower-case words of a name."""
    found: list[str] = []
    for word in map(_singular, map(str.lower, _WORD.findall(name))):
        glued = _GLUED.fullmatch(word)
        found += [part for part in glued.groups() if part] if glued else [word]
    return tuple(_SHORT.get(word, word) for word in found)


def _singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4 and word not in ("movies", "cookies", "series"):
        return word[:-3] + "y"
    if word.endswith(("sses", "ches", "shes", "xes", "statuses", "aliases")) and word != "caches":
        return word[:-2]
    if word.endswith("s") and len(word) > 2 and not word.endswith(("ss", "us", "sis", "alias")):
        return word[:-1]
    return word


def ends_in(name: str, wanted: Container[str]) -> bool:
    """Whether a name's last word, which says what sort of thing it is, is one of these."""
    parts = words(name)
    return bool(parts) and parts[-1] in wanted


def is_id(name: str) -> bool:
    return ends_in(name, ID_WORDS)


def is_plural(name: str) -> bool:
    pieces = _WORD.findall(name)
    return bool(pieces) and _singular(pieces[-1].lower()) != pieces[-1].lower()


def schema_noun(name: str) -> Words:
    """What a schema describes, without the words for its role, such as `Response`."""
    noun = words(name.rpartition(".")[2])
    while len(noun) > 1 and noun[-1] in _SCHEMA_NOISE:
        noun = noun[:-1]
    return noun


@lru_cache(maxsize=65536)
def split_key(name: str) -> tuple[Words, Words]:
    """The thing that a key belongs to and the key itself: `flow_run_id` is ("flow", "run") and ("id",)."""
    parts = words(name)
    if parts and parts[-1] in ID_WORDS and "or" not in parts:
        return parts[:-1], parts[-1:]
    cut = len(parts)
    while cut and (parts[cut - 1] in KEY_WORDS or parts[cut - 1] == "or"):
        cut -= 1
    return parts[:cut], parts[cut:]


def endings(noun: Words) -> list[Words]:
    """A noun and its more general forms, most exact first. A role such as `owner` is at last a user."""
    forms = [noun[start:] for start in range(len(noun))]
    return [*forms, ("user",)] if noun and noun[-1] in ROLE_WORDS else forms


def snake(parts: Words) -> str:
    return "_".join(parts)
