"""What each operation does to the server. A new kind of dangerous operation is a new rule in `EFFECT_RULES`.

A path key confines a write to the thing that it names, so only operations without one are bulk, account or server.
A write that no rule knows is `unknown`, and is not sent. So the words for danger only give a better reason, or overrule
what looks like a read or a creation.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.model import replies, vocabulary
from pytest_lingtest.model.families import Verb
from pytest_lingtest.model.index import RouteIndex
from pytest_lingtest.model.links import Links
from pytest_lingtest.model.names import ends_in, is_plural, split_key, starts_plural, words
from pytest_lingtest.model.producers import Producer, Producers
from pytest_lingtest.model.references import is_reference
from pytest_lingtest.model.routes import CHOICE, KEY, Route, literals
from pytest_lingtest.model.rules import Evidence, first_match
from pytest_lingtest.model.titles import title_verbs
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.slots import Slot, slots, type_of
from pytest_lingtest.secrets.redact import looks_sensitive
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


@dataclass(eq=False, repr=False)
class Clues:
    """What the rules look at."""

    operation: Operation
    route: Route
    producer: Producer | None
    index: RouteIndex
    producers: Producers
    links: Links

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
        """A producer's title is not believed over its path."""
        return self.path_verbs if self.producer else self.path_verbs | self.title_verbs

    @cached_property
    def title_verbs(self) -> set[str]:
        return title_verbs(self.operation)

    @cached_property
    def inputs(self) -> list[Slot]:
        """The parameters outside the path, and the properties at the top of the body."""
        media = self.operation.body.media[0] if self.operation.body and self.operation.body.media else None
        return list(slots(RequestData(self.operation, media), self.index.schemas, with_path=False))

    @cached_property
    def requires_a_key(self) -> bool:
        """Outside its path: a foreign key, or a bare one such as the `names` of POST /locks/release."""
        is_beneath = bool(self.producers.adding_to(self.route.shape[:-1]))
        required = (slot for slot in self.inputs if slot.required)
        return any(is_reference(it, self.index) or (is_beneath and split_key(it.name)[1]) for it in required)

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


def verb_in_a_family(it: Clues) -> Effect | None:
    """Beside /user/add, an operation that names a user in its body does to that one what its verb says."""
    member = it.index.members.get(it.operation.key)
    return _BY_VERB.get(member.verb) if member else None


_BY_VERB = {
    **dict.fromkeys((Verb.LIST, Verb.READ), Effect.READS),
    Verb.PUT: Effect.UPSERTS,
    Verb.DELETE: Effect.DELETES,
    Verb.ACT: Effect.ACTS,
}


def command_by_get(it: Clues) -> Effect | None:
    """A GET that is alone at a path which ends in a verb such as "delete" or "restart" does what the verb says."""
    last, methods = it.route.last_segment, it.index.at(it.route.shape).keys()
    if it.method not in READ_METHODS or it.route.ends_in_key or is_plural(last) or methods - READ_METHODS:
        return None
    # In /cache-clear the last word is the verb; in /schedule-for-stop it is not.
    verbs = {*it.last_words[: 2 if len(it.last_words) == 2 else 1], *words(it.operation.summary)[:1]}
    if not verbs & vocabulary.COMMANDS:
        return None
    about = {*it.last_words, *it.title_verbs - {"get"}, *words(it.operation.description)[:1]}
    if about & vocabulary.ABOUT_A_COMMAND or starts_plural(last):
        return None
    if words(it.operation.summary)[:1] == ("get",) and len(it.last_words) > 1:
        return None
    if it.route.keys or it.requires_a_key:
        return Effect.DELETES if verbs & vocabulary.REMOVE else Effect.ACTS
    return Effect.BULK if verbs & vocabulary.REMOVE else Effect.SERVER


def get_that_shows_nothing(it: Clues) -> Effect | None:
    """A GET that is alone at its path, takes a key and answers with no data is there for its effect."""
    last = "".join(literals(it.route.shape)[-1:])
    if it.method != "GET" or it.index.at(it.route.shape).keys() != {"GET"} or is_plural(last):
        return None
    if it.route.last_segment in (KEY, CHOICE) and not replies.properties(it.operation, it.index):
        return None  # a file, or a 204 that says "yes"
    is_question = {*it.last_words, *words(it.operation.summary)[:1]} & (vocabulary.ABOUT_A_COMMAND | vocabulary.FILES)
    if is_question or not replies.shows_nothing(it.operation, it.index):
        return None
    return Effect.ACTS if it.route.keys or it.requires_a_key else None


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


def signs_of_a_read(it: Clues) -> Effect | None:
    """A POST only reads if two signs say so: a verb such as "search" in its path or title, paging, or its reply."""
    if it.method != "POST":
        return None
    statuses = {status for status in it.operation.responses if status.startswith("2")}
    may_change = it.path_verbs & (vocabulary.CHANGE | vocabulary.BULK) or vocabulary.BULK.intersection(it.last_words)
    stores = it.producer and it.producers.is_stored(it.producer)
    if may_change or stores or statuses & {"201", "202"}:
        return None
    in_path = _has_a_read_verb(it.route.last_segment)
    verbs = set() if it.title_verbs & (vocabulary.CHANGE | vocabulary.CREATE) else it.title_verbs & vocabulary.SEARCH
    pages = any(vocabulary.PAGE_POSITION.intersection(words(slot.name)) for slot in it.inputs)
    if replies.is_a_list(it.operation, it.index) or pages:
        signs = (in_path, verbs, pages, replies.is_a_list(it.operation, it.index))
    elif (
        it.route.keys
        or it.is_about_the_caller
        or (it.requires_a_key and not vocabulary.FIND.intersection(it.last_words))
    ):
        return None  # to "validate" an order may be to approve it, in the path and in the title alike
    else:
        # To "get" a token may be to replace the old one.
        signs = (in_path, verbs if in_path else verbs - vocabulary.OBTAIN, False, statuses <= {"200", "2XX"})
    return Effect.READS if sum(map(bool, signs)) >= 2 else None


def _has_a_read_verb(segment: str) -> bool:
    """At its end, as in /orders/search; or at its start, as in /getOrders."""
    parts = words(segment)
    starts = vocabulary.FIND.intersection(parts[:1]) and vocabulary.CREATE.isdisjoint(parts)
    return bool(starts and not starts_plural(segment) and not looks_sensitive(segment)) or (
        ends_in(segment, vocabulary.SEARCH) and not is_plural(segment)
    )


def checks_credentials(it: Clues) -> Effect | None:
    """A POST of a password to "login" or "token" changes nothing that is stored."""
    if it.method != "POST" or it.route.keys:
        return None
    is_login = "".join(it.last_words) in vocabulary.LOG_IN and not is_plural(it.route.last_segment)
    has_password = any(vocabulary.PASSWORD in words(slot.name) for slot in it.inputs)
    return Effect.READS if is_login and has_password else None


def bulk_word(it: Clues) -> Effect | None:
    """A POST that says "bulk", "batch", "all" or "by query" reaches things that it does not name one by one."""
    if it.method != "POST":
        return None
    is_bulk = it.verbs & vocabulary.BULK or ("by" in it.verbs and it.verbs & vocabulary.SEARCH)
    if not is_bulk:
        return None
    if it.verbs & vocabulary.CHANGE:
        return Effect.UPDATES if it.route.keys else Effect.BULK
    is_named_bulk = (it.path_verbs & vocabulary.BULK) and not it.route.keys and not it.producer
    return Effect.BULK if is_named_bulk else None


def signs_up(it: Clues) -> Effect | None:
    """A POST of a password and a name or an address to "signup" or "register" makes a new account."""
    if it.method != "POST" or it.route.keys or not it.route.signs_up or (it.producer and may_replace(it)):
        return None
    said = {word for slot in it.inputs for word in words(slot.name)}
    return Effect.CREATES if vocabulary.PASSWORD in said and said & (vocabulary.NAME | vocabulary.EMAIL) else None


def posts_to_the_account(it: Clues) -> Effect | None:
    """Under /me or /user, a POST that makes nothing that can be reached again changes the caller."""
    if it.method != "POST" or not it.is_about_the_caller or (it.producer and it.producers.is_stored(it.producer)):
        return None
    is_sign_up = it.producer and vocabulary.ACCOUNT.issuperset(it.producer.noun)
    return None if is_sign_up else Effect.ACCOUNT


def posts_a_secret_alone(it: Clues) -> Effect | None:
    """A POST that takes a password and names nobody sets the caller's own."""
    if it.method != "POST" or it.route.keys:
        return None
    fields = [slot.name for slot in it.inputs if slot.place[0] == "body"]
    has_password = any(vocabulary.PASSWORD in words(name) for name in fields)
    is_alone = has_password and all(vocabulary.PASSWORD in words(name) or looks_sensitive(name) for name in fields)
    return Effect.ACCOUNT if is_alone else None


def posts_to_a_singleton(it: Clues) -> Effect | None:
    """Where a GET gives one object and no list, a POST of that object's fields replaces it, as at /settings."""
    read = it.index.at(it.route.shape).get("GET")
    if it.method != "POST" or it.route.keys or read is None or it.title_verbs & vocabulary.CREATE:
        return None
    shown = replies.properties(read, it.index)
    sent = {slot.name for slot in it.inputs if slot.place[0] == "body"}
    is_list = replies.is_a_list(read, it.index) and not any(type_of(shown[it]) == "array" for it in sent & shown.keys())
    is_wrapper = all(name in vocabulary.ENVELOPES for name in sent & shown.keys())
    return Effect.SERVER if not is_list and not is_wrapper else None


def says_it_removes(it: Clues) -> Effect | None:
    """A POST whose description says outright that other things are replaced or removed does that to any of them."""
    if it.method != "POST" or it.route.keys or it.requires_a_key:
        return None
    others = it.index.segment_words - {word for segment in literals(it.route.shape) for word in words(segment)}
    description = re.sub(r"(?i)\b(an|starts?( out)?) empty\b", "", it.operation.description)  # as a new thing is
    for sentence in map(set, map(words, re.split(r"[.\n]", description))):
        if sentence & vocabulary.LOSS and sentence & others and not sentence & vocabulary.CONDITIONS:
            return Effect.BULK
    return None


def may_replace(it: Clues) -> Effect | None:
    """A producer may overwrite or return what exists if it is a PUT, documents both 200 and 201, or says so."""
    if it.producer is None:
        return None
    if it.method == "PUT" or {"200", "201"} <= it.operation.responses.keys():
        return Effect.UPSERTS
    text = " ".join(words(" ".join([it.operation.operation_id or "", it.operation.summary, it.operation.description])))
    return Effect.UPSERTS if any(phrase in text for phrase in vocabulary.UPSERT_PHRASES) else None


def produces(it: Clues) -> Effect | None:
    """Any other producer creates."""
    return Effect.CREATES if it.producer else None


def method_on_a_key(it: Clues) -> Effect | None:
    """DELETE deletes, and PUT and PATCH update, the thing that the path names or a part of it."""
    return _by_method(it) if it.route.keys else None


def key_outside_the_path(it: Clues) -> Effect | None:
    """PUT /pets names its pet in the body. A DELETE must require the key, since without it all would go."""
    if it.method == "POST" or not it.producers.adding_to(it.route.shape):
        return None
    keys = [slot for slot in it.inputs if split_key(slot.name)[1]]
    if any(slot.place[0] == "query" and not slot.required for slot in keys) and it.method != "DELETE":
        return None  # that filter picks the rows, and without it all would change
    return _by_method(it) if any(slot.required or it.method != "DELETE" for slot in keys) else None


def method_without_a_key(it: Clues) -> Effect | None:
    """A DELETE, PUT or PATCH that names nothing changes the caller, a whole collection, or a setting."""
    if it.method == "POST":
        return None
    if it.is_about_the_caller:
        return Effect.ACCOUNT
    return Effect.BULK if it.method == "DELETE" or it.route.shape in it.index.collections else Effect.SERVER


def change_verb(it: Clues) -> Effect | None:
    """A POST whose path says cancel, pause, set or the like acts on the thing that it names, or else on all."""
    if not it.path_verbs & vocabulary.CHANGE:
        return None
    return Effect.ACTS if it.route.keys or it.requires_a_key else Effect.BULK


def looks_like_creation(it: Clues) -> Effect | None:
    """A POST creates if it documents 201, links to its result, or goes to a plural that is listed or said to grow."""
    read = it.index.at(it.route.shape).get("GET")
    grows = it.route.keys or it.title_verbs & vocabulary.CREATE or (read and replies.is_a_list(read, it.index))
    # What POST /accounts/defaults makes, from no input and with no reply, could be neither found nor removed.
    is_blind = not (it.route.keys or it.operation.body or it.inputs) and replies.shows_nothing(it.operation, it.index)
    grows = grows and not is_blind and not it.title_verbs & vocabulary.UPDATE
    grows = grows and not it.index.answers_with_its_parent(it.operation)
    is_linked = it.operation.key in it.links.sources
    is_creation = "201" in it.operation.responses or is_linked or (is_plural(it.route.last_segment) and grows)
    return Effect.CREATES if is_creation else None


def posts_to_a_key(it: Clues) -> Effect | None:
    """Any other POST acts on the thing that its path names, or that it requires the key of."""
    return Effect.ACTS if it.route.keys or it.requires_a_key else None


EFFECT_RULES: tuple[Callable[[Clues], Effect | None], ...] = (
    ends_the_session,
    verb_in_a_family,
    command_by_get,
    get_that_shows_nothing,
    safe_method,
    destructive_verb,
    signs_of_a_read,
    checks_credentials,
    bulk_word,
    signs_up,
    posts_to_the_account,
    posts_a_secret_alone,
    posts_to_a_singleton,
    says_it_removes,
    may_replace,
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
