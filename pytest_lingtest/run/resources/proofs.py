"""Carries out a step's `proof`: sends its reads, and says whether there is a doubt."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote

from pytest_lingtest.cases.lineage import templated_strings
from pytest_lingtest.cases.placeholders import Placeholder, find
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.run.expansion import expand
from pytest_lingtest.run.paging import following_pages
from pytest_lingtest.run.request import Request, build_request
from pytest_lingtest.run.resources import ownership
from pytest_lingtest.run.resources.ownership import LAG_WAITS_S, Creation, Key, is_marked
from pytest_lingtest.run.resources.things import Thing
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import Target
from pytest_lingtest.text.pointers import plain_keys, split_segment
from pytest_lingtest.text.record import ABSENT


@dataclass(frozen=True)
class Reader:
    """Sends the reads about one thing."""

    target: Target
    lookup: Callable[[Placeholder], Any]
    send: Callable[[Step, Request], Response]

    def read(self, step: Step, *, waits: bool = True) -> Any:
        request = build_request(step, self.lookup)
        response = self.send(step, request)
        for seconds in LAG_WAITS_S if waits else ():
            if response.status == 404:
                self.target.wire.pause(seconds, cleanup=True)
                response = self.send(step, request)
        return _content(response)

    def list(self, step: Step) -> tuple[Any, ...] | None:
        send = partial(self.send, step)
        pages = following_pages(send(build_request(step, self.lookup)), send, self.target)
        return tuple(map(_content, pages)) if 200 <= pages[0].status < 300 else None


def _content(response: Response) -> Any:
    if not 200 <= response.status < 300:
        return None
    return {"text": response.text} if response.json is ABSENT or response.json is None else response.json


def read_before(step: Step, reader: Reader) -> Any:
    """What a proof by absence needs to have seen before the creation is sent."""
    if (proof := step.full_proof) is None or proof.by != "absence":
        return None
    looks = proof.steps
    return reader.list(looks["list"]) if "list" in looks else reader.read(looks["read"], waits=False)


def key_name(step: Step, own_name: str = "this") -> str | None:
    """The last of its own values in the request that removes or reads the thing, or else its first value."""
    proof = step.full_proof
    for request in filter(None, (step.cleanup, proof.steps.get("read") if proof else None)):
        for part in (request.path, request):
            found = (it for _, text in templated_strings(part) for it in find(text))
            if own := [it.name for it in found if it.owner in ("this", own_name)]:
                return own[-1]
    return next(iter([*step.capture, *step.let]), None)


def doubt_about(thing: Thing, reader: Reader, has_proven_parent: Callable[[Step], bool]) -> str | None:
    """Why the thing may not be the run's own. Raises Unset if no response gave its key."""
    step, frame, proof = thing.step, thing.frame, thing.step.full_proof
    if step.proof is False or (proof is None and not frame.is_generated):
        return None
    name = key_name(step, frame.own_name)
    value = reader.lookup(Placeholder("this", name)) if name else None
    write = step.cleanup or step
    path = unquote(build_request(write, reader.lookup).path)
    if is_marked(value, frame.markers) or is_marked(path, frame.markers):
        return None
    if (proof is None or proof.by == "parent") and has_proven_parent(write):
        return None
    if proof is None and name not in step.capture:
        return None
    read = partial(reader.read, proof.steps["read"]) if proof and proof.read else None
    listing = partial(reader.list, proof.steps["list"]) if proof and proof.listing else None
    made = _creation(thing, Key(field_of(step.capture.get(name or "")), value))
    made = replace(made, shows=expand(proof.shows, reader.lookup)) if proof and proof.shows else made
    return ownership.doubt(proof.by if proof else None, made, read, listing)


def was_there(thing: Thing) -> bool:
    """Whether the list had its key before the creation was sent."""
    name = key_name(thing.step, thing.frame.own_name) or ""
    key = Key(field_of(thing.step.capture.get(name)), thing.frame.values.get(name))
    return thing.before is not None and ownership.was_there(thing.before, key)


def _creation(thing: Thing, key: Key) -> Creation:
    request, response = thing.request, thing.response
    sent: Any = dict(parse_qsl(request.content.decode("latin-1"))) if b"=" in request.content[:200] else {}
    with suppress(ValueError, RecursionError):
        sent = json.loads(request.content)
    sent = {"query": dict(parse_qsl(request.target.partition("?")[2])), "body": sent}
    reply = None if response is None or response.json is ABSENT else response.json
    status = response.status if response else 0
    return Creation(thing.frame.markers, sent, status, reply, key, thing.before, thing.answers_201)


def field_of(capture: str | None) -> str | None:
    keys = plain_keys(split_segment(capture)[0]) if capture and not capture.startswith("header:") else None
    return keys[-1] if keys and isinstance(keys[-1], str) else None


def found_by_marker(
    markers: Sequence[str], captures: Mapping[str, str], looks: Mapping[str, Step], reader: Reader, reply: Any = None
) -> dict[str, Any] | None:
    """A creation's captures from its list, where its reply gave no key, or another thing's."""
    item = ownership.find_marked(reply, markers) if isinstance(reply, list) else None
    if item is None and "list" in looks:
        item = ownership.find_marked(reader.list(looks["list"]), markers)
    values = _captures_in(item or {}, captures)
    if not values and len(captures) == 1 and "read" in looks:  # the read shows whether this is its key
        values = _captures_in(item or {}, dict.fromkeys(captures, "$.id"))
    if not values or values.keys() != captures.keys():
        return None
    if "read" not in looks:
        return values

    def lookup(placeholder: Placeholder) -> Any:
        is_found = placeholder.owner == "this" and placeholder.name in values
        return values[placeholder.name] if is_found else reader.lookup(placeholder)

    # The list may call a field `id` that is not the key in paths.
    thing = replace(reader, lookup=lookup).read(looks["read"], waits=False)
    return values if ownership.find_marked([thing], markers) else None


def _captures_in(item: Mapping[str, Any], captures: Mapping[str, str]) -> dict[str, Any]:
    """A creation's captures, read from an item of a list, which has no envelope and no headers."""
    values = {}
    for name, capture in captures.items():
        source, segment = split_segment(capture)
        keys = [key for key in plain_keys(source) or () if isinstance(key, str)] if source[:1] == "$" else []
        for tail in [keys[start:] for start in range(len(keys))] or [[name], ["id"]]:
            value: Any = item
            for key in tail:
                value = value.get(key) if isinstance(value, Mapping) else None
            if isinstance(value, str | int):
                values[name] = str(value).rpartition("/")[2] if segment == -1 else value
                break
    return values
