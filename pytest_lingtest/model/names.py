"""Splits names into words, so that `flowRunId`, `flow_runs` and `FlowRunResponse` are seen to share a noun."""

import re
from collections.abc import Container
from functools import lru_cache
from itertools import chain

from pytest_lingtest.model import vocabulary

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
# `username` and `userid` are two words each; `invalid`, `android`, `hybrid`, `liquid` and `prepaid` are one.
_COMPOUND = re.compile(r"(\w{3,}?)(name|path)|(\w{4,}?)(?<!inval)(?<!andro)(?<!hybr)(?<!liqu)(?<!pa)(id)")


@lru_cache(maxsize=65536)
def words(name: str) -> Words:
    """The singular, lower-case words of a name."""
    return tuple(chain.from_iterable(map(_plain_words, _WORD.findall(name))))


@lru_cache(maxsize=16384)
def _plain_words(piece: str) -> Words:
    word = _singular(piece.lower())
    parts = filter(None, compound.groups()) if (compound := _COMPOUND.fullmatch(word)) else [word]
    return tuple(vocabulary.ABBREVIATIONS.get(part, part) for part in parts)


@lru_cache(maxsize=4096)
def _singular(word: str) -> str:
    if word in vocabulary.IRREGULAR_PLURALS:
        return vocabulary.IRREGULAR_PLURALS[word]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "ches", "shes", "xes", "statuses", "aliases")):
        return word[:-2]
    if word.endswith("s") and len(word) > 2 and not word.endswith(("ss", "us", "sis", "alias")):
        return word[:-1]
    return word


def snake(parts: Words) -> str:
    return "_".join(parts)


def ends_in(name: str, wanted: Container[str]) -> bool:
    parts = words(name)
    return bool(parts) and parts[-1] in wanted


def is_id(name: str) -> bool:
    return ends_in(name, vocabulary.ID)


@lru_cache(maxsize=16384)
def is_plural(name: str) -> bool:
    pieces = _WORD.findall(name)
    return bool(pieces) and _singular(pieces[-1].lower()) != pieces[-1].lower()


def starts_plural(name: str) -> bool:
    """Whether the first word is plural, and so is a noun though it looks like a verb: `lists`, `restarts-count`."""
    return any(map(is_plural, _WORD.findall(name)[:1]))


def schema_noun(name: str) -> Words:
    """What a schema describes, without a suffix such as `Response`, or the verb of a `GetUserResponse`."""
    noun = words(name.rpartition(".")[2])
    while len(noun) > 1 and noun[-1] in vocabulary.SCHEMA_SUFFIXES:
        noun = noun[:-1]
    is_of_a_method = len(noun) > 1 and name.endswith("Response") and noun[0] in _METHOD_VERBS
    return noun[1:] if is_of_a_method else noun


_METHOD_VERBS = vocabulary.OBTAIN | {"create", "describe", "start", "register"}


@lru_cache(maxsize=65536)
def split_key(name: str) -> tuple[Words, Words]:
    """A key's noun and its suffix: `flow_run_id` is ("flow", "run") and ("id",). Either may be empty."""
    parts = words(name)
    if is_id(name) and "or" not in parts:
        return parts[:-1], parts[-1:]
    cut = len(parts)
    while cut and (parts[cut - 1] in vocabulary.KEY or parts[cut - 1] == "or"):
        cut -= 1
    return parts[:cut], parts[cut:]


def generalisations(noun: Words) -> list[Words]:
    """A noun and its more general forms, most exact first: a `new_owner` is an `owner`, and at last a `user`."""
    forms = [noun[start:] for start in range(len(noun))]
    return [*forms, vocabulary.USER] if noun and noun[-1] in vocabulary.PERSON else forms
