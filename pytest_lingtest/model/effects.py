"""What each operation does to the server. A new kind of dangerous operation is a new rule in `EFFECT_RULES`.

A path key confines a write to the thing that it names, so only operations without one are bulk, account or server.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.index import RouteIndex
from pytest_lingtest.model.names import ends_in, is_plural, split_key, words
from pytest_lingtest.model.producers import Producer, Producers
from pytest_lingtest.model.routes import Route, literals
from pytest_lingtest.model.rules import Evidence, first_match
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.slots import slots
from pytest_lingtest.spec.model import Operation

_MAX_ACCOUNT_DEPTH = 4
"""How far into a path, such as /api/v1/my/profile, a word for the caller still counts."""


class Effect(StrEnum):
    READS = "reads"
    CREATES = "creates"
    UPSERTS = "upserts"
    UPDATES = "updates"
    DELETES = "deletes"
    ACTS = "acts"
    BULK = "bulk"
    ACCOUNT = "account"
    SERVER = "server"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Clues:
    """What the rules look at."""

    operation: Operation
    route: Route
    producer: Producer | None
    index: RouteIndex
    producers: Producers

    @property
    def method(self) -> str:
        return self.operation.method

    @cached_property
    def last_words(self) -> tuple[str, ...]:
        return tuple(word for last in literals(self.route.shape)[-1:] for word in words(last))

    @cached_property
    def path_verbs(self) -> set[str]:
        """The words at the end of the path that could be verbs. A plural, such as `restores`, is a collection."""
        segments = [segment for segment in literals(self.route.shape)[-2:] if not is_plural(segment)]
        return {word for segment in segments for word in (*words(segment), "".join(words(segment)))}

    @cached_property
    def verbs(self) -> set[str]:
        """A summary and an operation id usually start with their verb. A producer's are not believed over its path."""
        titles = () if self.producer else (self.operation.summary, self.operation.operation_id or "")
        return self.path_verbs | {word for title in titles for word in words(title)[:1]}

    @property
    def is_about_the_caller(self) -> bool:
        segments = literals(self.route.shape)[:_MAX_ACCOUNT_DEPTH]
        return not self.route.keys and any(segment.lower() in vocabulary.SELF for segment in segments)


def ends_the_session(it: Clues) -> Effect | None:
    """A path that ends in "logout" or "shutdown" does so by any method, even GET."""
    if it.route.keys and it.method not in READ_METHODS:
        return None
    last = "".join(words(it.operation.path.rstrip("/").rpartition("/")[2].partition(".")[0]))
    return Effect.ACCOUNT if last in vocabulary.LOG_OUT else Effect.SERVER if last in vocabulary.SHUT_DOWN else None


def safe_method(it: Clues) -> Effect | None:
    """HTTP defines GET, HEAD, OPTIONS, TRACE and QUERY to change nothing."""
    return Effect.READS if it.method in READ_METHODS else None


def destructive_verb(it: Clues) -> Effect | None:
    """A POST whose path or summary says delete, reset, revoke or the like does that."""
    if it.method != "POST" or not it.verbs & vocabulary.DESTRUCTIVE:
        return None
    if it.route.keys:
        return Effect.DELETES if it.verbs & vocabulary.REMOVE else Effect.UPDATES
    return Effect.SERVER if it.verbs & vocabulary.RESET else Effect.BULK


def search_verb(it: Clues) -> Effect | None:
    """A POST to "search", "filter" or "validate" only reads, unless its path also speaks of a change or of bulk."""
    last = it.route.last_segment
    may_change = it.path_verbs & (vocabulary.CHANGE | vocabulary.BULK) or vocabulary.BULK.intersection(it.last_words)
    is_search = it.method == "POST" and ends_in(last, vocabulary.SEARCH) and not is_plural(last)
    return Effect.READS if is_search and not may_change else None


def bulk_word(it: Clues) -> Effect | None:
    """A POST that says "bulk", "batch", "all" or "by query" reaches things that it does not name one by one."""
    is_bulk = it.verbs & vocabulary.BULK or ("by" in it.verbs and it.verbs & vocabulary.SEARCH)
    if it.method != "POST" or not is_bulk:
        return None
    if it.verbs & vocabulary.CHANGE:
        return Effect.UPDATES if it.route.keys else Effect.BULK
    is_named_bulk = (it.path_verbs & vocabulary.BULK) and not it.route.keys and not it.producer
    return Effect.BULK if is_named_bulk else None


def posts_to_the_account(it: Clues) -> Effect | None:
    """Under /me or /user, a POST that sets a password, or replaces what can be read there, changes the caller."""
    if it.method != "POST" or not it.is_about_the_caller or (it.producer and it.producers.is_stored(it.producer)):
        return None
    replaces = len(it.index.at(it.route.shape)) > 1 and it.operation.body is not None
    return Effect.ACCOUNT if replaces or vocabulary.PASSWORD in it.verbs else None


def produces(it: Clues) -> Effect | None:
    """A producer creates. It may overwrite or return what exists if it is a PUT, or documents both 200 and 201."""
    if it.producer is None:
        return None
    return Effect.UPSERTS if it.method == "PUT" or {"200", "201"} <= it.operation.responses.keys() else Effect.CREATES


def method_on_a_key(it: Clues) -> Effect | None:
    """DELETE deletes, and PUT and PATCH update, the thing that the path names or a part of it."""
    return _by_method(it) if it.route.keys else None


def key_outside_the_path(it: Clues) -> Effect | None:
    """PUT /pets names its pet in the body. A DELETE must require the key, since without it all would go."""
    if it.method == "POST" or not it.producers.adding_to(it.route.shape):
        return None
    media = it.operation.body.media[0] if it.operation.body and it.operation.body.media else None
    keys = (slot for slot in slots(RequestData(it.operation, media), it.index.schemas) if split_key(slot.name)[1])
    return _by_method(it) if any(slot.required or it.method != "DELETE" for slot in keys) else None


def method_without_a_key(it: Clues) -> Effect | None:
    """A DELETE, PUT or PATCH that names nothing changes the caller, a whole collection, or a setting."""
    if it.method == "POST":
        return None
    if it.is_about_the_caller:
        return Effect.ACCOUNT
    return Effect.BULK if it.method == "DELETE" or it.route.shape in it.index.collections else Effect.SERVER


def change_verb(it: Clues) -> Effect | None:
    """A POST whose path says cancel, pause, set or the like acts on something that exists."""
    return Effect.ACTS if it.path_verbs & vocabulary.CHANGE else None


def looks_like_creation(it: Clues) -> Effect | None:
    """A POST that documents 201, or goes to a plural, creates something that the spec gives no way back to."""
    return Effect.CREATES if "201" in it.operation.responses or is_plural(it.route.last_segment) else None


def posts_to_a_key(it: Clues) -> Effect | None:
    """Any other POST under a key acts on the thing that the key names."""
    return Effect.ACTS if it.route.keys else None


EFFECT_RULES: tuple[Callable[[Clues], Effect | None], ...] = (
    ends_the_session,
    safe_method,
    destructive_verb,
    search_verb,
    bulk_word,
    posts_to_the_account,
    produces,
    method_on_a_key,
    key_outside_the_path,
    method_without_a_key,
    change_verb,
    looks_like_creation,
    posts_to_a_key,
)


def infer_effect(clues: Clues) -> tuple[Effect, Evidence]:
    return first_match(EFFECT_RULES, clues) or (Effect.UNKNOWN, Evidence("no_rule", "No rule says what it does."))


def _by_method(it: Clues) -> Effect | None:
    return None if it.method == "POST" else Effect.DELETES if it.method == "DELETE" else Effect.UPDATES
