"""JSON pointers (RFC 6901), and the JSONPaths that are as simple as a pointer."""

import re
from functools import lru_cache
from typing import Any

from pytest_lingtest.errors import InputError
from pytest_lingtest.text.wording import suggestion

_PLAIN_STEP = r"\.([A-Za-z_][A-Za-z0-9_]*)|\[(0|[1-9][0-9]{0,8})\]"


def pointer(*tokens: object) -> str:
    return "".join("/" + str(token).replace("~", "~0").replace("/", "~1") for token in tokens)


def tokens_of(text: str) -> list[str]:
    """The keys that a pointer names. The first slash may be missing, as it is in some specs."""
    written = text.removeprefix("/")
    return [token.replace("~1", "/").replace("~0", "~") for token in written.split("/")] if written else []


def without_indexes(text: str) -> str:
    """One pointer for the same place in every item of a list."""
    return re.sub(r"/\d+(?=/|$)", "/*", text)


@lru_cache(maxsize=4096)
def plain_keys(path: str) -> tuple[str | int, ...] | None:
    """The names and indexes of a JSONPath that has nothing else. Most are that simple, and skip the slower library."""
    if not re.fullmatch(rf"\$(?:{_PLAIN_STEP})*", path):
        return None
    return tuple(name or int(index) for name, index in re.findall(_PLAIN_STEP, path))


def has_key(container: object, key: str | int) -> bool:
    """Whether a JSON value has this index or this name."""
    if isinstance(key, int):
        return isinstance(container, list) and key < len(container)
    return isinstance(container, dict) and key in container


def place_of(document: Any, text: str, *, may_be_new: bool = False) -> tuple[Any, str | int]:
    """The object or array that holds what a pointer names, and its key there.

    If it `may_be_new`, only the holder must exist, and "-" is the place after an array's last item.
    """
    tokens = tokens_of(text)
    for depth, token in enumerate(tokens, 1):
        is_last, key = depth == len(tokens), _key_in(document, token)
        is_free = isinstance(document, dict) or (isinstance(document, list) and key == len(document))
        if not has_key(document, key) and not (is_last and may_be_new and is_free):
            hint = suggestion(token, document) if isinstance(document, dict) else None
            raise InputError(f"there is nothing at {pointer(*tokens[:depth])}", remedy=hint)
        if not is_last:
            document = document[key]
    return document, key


def _key_in(container: object, token: str) -> str | int:
    if not isinstance(container, list):
        return token
    return len(container) if token == "-" else int(token) if re.fullmatch(r"0|[1-9][0-9]{0,8}", token) else token


def split_segment(capture: str) -> tuple[str, int | None]:
    """A capture that ends in a number, as `$.name/-1` does, takes that segment of a URL or a resource name."""
    found = re.fullmatch(r"(.+)/(-?[0-9]{1,4})", capture)
    return (found[1], int(found[2])) if found else (capture, None)
