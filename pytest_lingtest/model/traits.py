"""What the name of a field or a parameter suggests about it. Other packages look at no word themselves."""

import re
from collections.abc import Mapping
from typing import Any

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.names import Words, ends_in, is_id, split_key, words
from pytest_lingtest.request.data import Place
from pytest_lingtest.request.slots import Slot

_ADDRESS = re.compile(r"[^@\s:/]+@[^@\s:/]+\.[A-Za-z]{2,}")


def is_email(slot: Slot) -> bool:
    """By its format, by the value that it was given, or by its name."""
    has_address = isinstance(slot.value, str) and "@" in slot.value and _ADDRESS.fullmatch(slot.value)
    is_said_to_be = slot.schema.get("format") in ("email", "idn-email") or words(slot.name)[-1:] == ("email",)
    return bool(has_address or is_said_to_be) and slot.is_free_text


def is_login_name(slot: Slot) -> bool:
    """Whether an account is known by it, so that no two can have the same."""
    return is_email(slot) or (words(slot.name) in (vocabulary.USERNAME, ("login",)) and slot.is_free_text)


def is_name(slot: Slot, noun: Words = ()) -> bool:
    """Whether it gives a `noun` its name, and does not pick from a set as `country_code` does."""
    parts = words(slot.name)
    if not (slot.is_free_text and parts and parts[-1] in vocabulary.NAMING):
        return False
    if parts[-1] in vocabulary.PERSONAL_NAMING:
        return not slot.has_example or {*parts[:-1]} <= {*noun, *vocabulary.NAME_QUALIFIERS}
    return {*parts[:-1]} <= {*noun, vocabulary.NEW}


def is_own_name(slot: Slot, noun: Words) -> bool:
    """Whether it is a name of the `noun` itself, or an email address, and so should be unique."""
    is_own = {*split_key(slot.name)[0]} <= {*noun, vocabulary.NEW}
    return (is_own and is_name(slot, noun)) or is_email(slot)


def is_title(slot: Slot, noun: Words) -> bool:
    """A field that is named after its entity is one too, unless an example shows that it is content."""
    parts = words(slot.name)
    is_named_after_it = parts == noun and not slot.has_example
    return is_named_after_it or parts == (*noun, "name") or (len(parts) == 1 and parts[0] in vocabulary.TITLES)


def is_own_id(name: str, noun: Words) -> bool:
    """In the creation of a connection, `id` and `connection_id` are the client's choice and not foreign keys."""
    return is_id(name) and words(name)[:-1] in ((), noun)


def is_own_field(slot: Slot) -> bool:
    """Whether it describes the thing being created. Deeper than an envelope, a name is that of some other thing."""
    names = [step for step in slot.place[1:] if isinstance(step, str)]
    is_in_later_item = any(isinstance(step, int) and step for step in slot.place)
    if slot.place[0] not in ("body", "query") or is_in_later_item:
        return False
    is_own_part = len(names) == 2 and slot.is_sent and (slot.required or names[0] in vocabulary.OWN_PARTS)
    return len(names) == 1 or names[0] in vocabulary.REQUEST_ENVELOPES or is_own_part


def is_account_password(name: str, noun: Words) -> bool:
    return words(name) == (vocabulary.PASSWORD,) and bool(vocabulary.ACCOUNT.intersection(noun))


def names_a_parent(noun: Words) -> bool:
    """True of `parent_id` and `reply_to_id`, which name a thing of the same kind."""
    return bool(vocabulary.PARENT.intersection(noun))


def names_a_destination(slot: Slot) -> bool:
    """As the `target_id` of a copy or a merge does, which is another thing of the kind that the path names."""
    said = words(slot.name)
    is_key = is_id(slot.name) or (said == ("into",) and slot.type == "integer")
    return is_key and len(said) <= 2 and said[0] in vocabulary.DESTINATION


def merges(verb: str) -> bool:
    return vocabulary.MERGE in words(verb)


def names_a_period(name: str) -> bool:
    return ends_in(name, vocabulary.PERIODS)


def tells_of_a_shortage(text: str) -> bool:
    return bool(vocabulary.SHORTAGE.intersection(words(text)))


def makes_public(word: str) -> bool:
    return ends_in(word, vocabulary.PUBLIC)


def is_a_kind(name: str) -> bool:
    """Whether it takes one of a few words, which the spec may not list."""
    return ends_in(name, vocabulary.KINDS)


def moves_on(verb: str) -> bool:
    return bool(vocabulary.ONWARD.intersection(words(verb)))


def names_its_maker(place: Place) -> bool:
    """As `owner`, `author_id` and `created_by.username` do."""
    named = words(" ".join(str(step) for step in place if not is_envelope(str(step))))
    return any(named == (*maker, *key) for maker in vocabulary.MAKERS for key in ((), ("id",), vocabulary.USERNAME))


def tells_of_the_caller(error: str) -> bool:
    """True of "You cannot enrol in your own course", and of "You teach this course"."""
    return bool(vocabulary.ONESELF.intersection(words(error)))


def says_it_failed(reply: Any) -> bool:
    """True of {"ok": false, "error": "..."}."""
    return isinstance(reply, dict) and "error" in reply and any(reply.get(it) is False for it in vocabulary.OUTCOMES)


def governs(noun: Words) -> bool:
    """Whether such a thing changes how its container behaves. Some APIs join their words: `rolebindings`."""
    return any(word in vocabulary.GOVERNING or any(it in word for it in vocabulary.RESTRICTING) for word in noun)


def is_prose(name: str) -> bool:
    return ends_in(name, vocabulary.PROSE)


def is_never_a_key(name: str) -> bool:
    return ends_in(name, vocabulary.NEVER_A_KEY)


def remark_rank(name: str) -> int | None:
    """How safe it is to change a field that is only free text; 0 is safest, and None is for any other field."""
    parts = words(name)
    return vocabulary.REMARKS.index(parts[0]) if len(parts) == 1 and parts[0] in vocabulary.REMARKS else None


def renames(name: str) -> Words | None:
    """The field that `new_name` or `newOwner` gives a new value."""
    parts = words(name)
    return parts[1:] if parts[:1] == (vocabulary.NEW,) else None


def is_name_key(name: str) -> bool:
    """A key that a rename changes, as `slug` is and `id` is not."""
    return ends_in(name, vocabulary.NAME)


def is_own_key(name: str) -> bool:
    """Whether a field of a reply may be the key of the thing itself, and not of another."""
    return name in vocabulary.OWN_KEY_FIELDS


def is_stable_key(name: str) -> bool:
    return is_id(name) or ends_in(name, vocabulary.NUMBER)


def may_select_target(place: Place) -> bool:
    """Whether a value here could decide which thing a write changes."""
    names = [step for step in place[1:] if isinstance(step, str)]
    return bool(names) and ends_in(names[-1], vocabulary.SELECTING)


def may_select_or_widen(slot: Slot) -> bool:
    return may_select_target(slot.place) or may_widen_a_target(slot.name)


def may_widen_a_target(name: str) -> bool:
    return bool(vocabulary.RANGES.intersection(words(name)))


def widens_a_write(name: str, value: Any) -> bool:
    """True of `force: true` and of `scope: "all"`."""
    text = name if value is True else value if isinstance(value, str) else ""
    return bool(vocabulary.WIDENING.intersection(words(text)))


def reaches_others(slot: Slot) -> bool:
    """Whether a flag or a choice, as it is sent, may change other things: `is_default: true`, `type: "purge"`."""
    text = slot.name if slot.value is True else slot.value if slot.is_choice and isinstance(slot.value, str) else ""
    exclusive = vocabulary.EXCLUSIVE if slot.value is True else vocabulary.EXCLUSIVE - {"default", "active"}
    return bool((vocabulary.WIDENING | exclusive).intersection(words(text)))


def is_risky_setting(slot: Slot) -> bool:
    """Whether a flag or a choice, as it is sent, may reach other things, give power or make its thing vanish."""
    text = slot.name if slot.value is True else slot.value if slot.is_choice and isinstance(slot.value, str) else ""
    return reaches_others(slot) or bool((vocabulary.PRIVILEGE | vocabulary.DELETED).intersection(words(text)))


def marks_deletion(name: str) -> bool:
    return bool(vocabulary.DELETED.intersection(words(name)))


def is_normalised(name: str) -> bool:
    """Whether servers tend to return it in a spelling of their own, as they do a URL or a colour."""
    return ends_in(name, vocabulary.NORMALISED)


def is_precondition(name: str) -> bool:
    """Whether a write sends it to say which state it builds on, as with an ETag, and so makes it stale."""
    return ends_in(name, vocabulary.PRECONDITIONS)


def follows_the_clock(name: str) -> bool:
    """True of `updated_at`, `run_time` and `days_left`; not of `seats_left`, `rental_days` or `time_spent_minutes`."""
    said = {*words(name)}
    if said & vocabulary.CLOCK or (said & vocabulary.SPANS and not said & vocabulary.COARSE_UNITS):
        return True
    is_of_today = "day" in said and "days" not in name.lower() and "per" not in said
    is_of_today = is_of_today or (words(name)[:1] == ("day",) and len(said) > 1)  # `days_open` counts from today
    return is_of_today or bool(said & vocabulary.COUNTDOWN and said & (vocabulary.COARSE_UNITS | {"second"}))


def unit_of_time(name: str) -> str:
    return next((word for word in words(name) if word in vocabulary.COARSE_UNITS), "")


def is_creation_time(name: str) -> bool:
    """Whether it is a time that is set once."""
    return bool(vocabulary.CREATED.intersection(words(name)))


def is_change_time(name: str) -> bool:
    return bool(vocabulary.CHANGED.intersection(words(name)))


def is_an_end(name: str) -> bool:
    """Whether it is a time at which a period ends."""
    return bool(vocabulary.END & _spellings(name))


def is_a_start(name: str) -> bool:
    return bool(vocabulary.BEGINNING & _spellings(name))


def _spellings(name: str) -> set[str]:
    return {*words(name), "".join(words(name)[:2])}


def is_position(name: str) -> bool:
    return words(name) == ("position",)


def is_handed_out(name: str) -> bool:
    """Whether it is a key, a person or a place in a sequence, and so differs on another server."""
    others = vocabulary.ID | vocabulary.NUMBER | vocabulary.SEQUENCE | vocabulary.PERSON | vocabulary.ACCOUNT
    return ends_in(name, others | {"by", "creator"}) or words(name)[-2:] == vocabulary.USERNAME


def may_tell_of_the_server(name: str) -> bool:
    return bool(vocabulary.OF_THE_SERVER.intersection(words(name)))


def is_reply_metadata(name: str) -> bool:
    return len(parts := words(name)) == 1 and parts[0] in vocabulary.REPLY_METADATA


def is_envelope(name: str) -> bool:
    return len(parts := words(name)) == 1 and parts[0] in vocabulary.ENVELOPES


def is_request_envelope(name: str) -> bool:
    return name in vocabulary.REQUEST_ENVELOPES


def is_state(name: str) -> bool:
    return bool(vocabulary.STATE.intersection(words(name)))


def id_field(thing: Mapping[str, Any]) -> str | None:
    """The field of a real object that holds its own id."""
    fields = {"".join(words(name)): name for name, value in thing.items() if type(value) in (str, int) and value != ""}
    return next((fields[name] for name in vocabulary.ID_FIELDS if name in fields), None)


def leads_to_a_page(name: str) -> bool:
    """Whether a field beside a list is null or left out on some of its pages."""
    return bool(vocabulary.PAGE_LINKS.intersection(words(name)))


def is_page_size(name: str) -> bool:
    return words(name) in vocabulary.PAGE_SIZE


def last_word(name: str) -> str:
    """What sort of value it is: `email` for `contactEmail`."""
    return "".join(words(name)[-1:])
