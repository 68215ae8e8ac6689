"""What the code in a sandbox has made on the server, which tells the safety judge the source of each key."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, unquote

from pytest_lingtest.model import ApiModel, ComposedRequest, Effect, Endpoint, SentKey, Source, Verdict, judge, traits
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.response import Response
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.model import Operation, Parameter


class Ownership:
    """A thing is known by its collection's name and its key, as APIs often make it at one path and keep it at another.

    `is_absent` reads a path, and tells whether the server says that nothing is there.
    """

    def __init__(self, model: ApiModel, is_absent: Callable[[str], bool]) -> None:
        self._model, self._is_absent = model, is_absent
        self._made: dict[tuple[str, str], Source] = {}

    def learn(self, request: Request, response: Response) -> None:
        segments, endpoint = _segments(request.path), self._endpoint(request)
        if not 200 <= response.status < 300 or endpoint.effect == Effect.READS:
            return
        if request.method == "PUT" and response.status == 201:
            self._made[["", *segments][-2], segments[-1]] = Source.OWN
        elif request.method == "POST":
            keys = [*_keys(response.json), _segments(response.headers.get("location", ""))[-1]]
            keys += _keys(_json(request)) if response.status == 201 else []
            # Where a creation is documented to answer 201, a 200 means that the thing was there before.
            is_new = response.status != 200 or "201" not in endpoint.operation.responses
            for key in filter(None, keys):
                if self._made.get((segments[-1], key)) != Source.OWN:
                    self._made[segments[-1], key] = Source.OWN if is_new else Source.UNPROVEN

    def judge(self, request: Request) -> Verdict:
        """A refused request is judged again if its target turns out not to exist, as tests of a 404 need."""
        endpoint = self._endpoint(request)
        if not endpoint.may_write:
            return judge(ComposedRequest(endpoint))
        segments, path, _, query = _segments(request.path), *request.target.partition("?")
        positions = _positions(endpoint.operation, segments)
        values = {"path": {name: segments[at] for name, at in positions.items()}, "query": dict(parse_qsl(query))}
        media = endpoint.operation.body.media[0] if endpoint.operation.body and endpoint.operation.body.media else None
        sent = RequestData(endpoint.operation, media, values | {"body": _json(request)})
        every = list(slots(sent, self._model.schemas))
        in_path = [slot for key in endpoint.route.keys for slot in every if slot.place == key.place]
        # The last path key is the target of the write. The earlier ones only name its parents.
        target = [self._path_key(endpoint, slot, segments, positions.get(slot.name)) for slot in in_path[-1:]]
        ids = [slot for slot in every if slot.is_sent and slot not in in_path and self._model.is_id_of_an_entity(slot)]
        composed = ComposedRequest(endpoint, target, [self._other_key(endpoint, slot) for slot in ids])
        verdict = judge(composed)
        if not verdict.is_allowed and target and verdict.key is target[0] and in_path[-1].name in positions:
            item = "/".join(path.rstrip("/").split("/")[: positions[in_path[-1].name] + 2])
            if self._is_absent(item):
                return judge(replace(composed, path_keys=[replace(target[0], source=Source.UNUSED)]))
        return verdict

    def _path_key(self, endpoint: Endpoint, slot: Slot, segments: list[str], position: int | None) -> SentKey:
        key = str(slot.value)
        # A name may come later than right after its collection, as in /repos/OWNER/NAME. Numbers collide too easily.
        collections = segments[: position or 0][-1 if key.isdigit() else -2 :]
        made = next(filter(None, (self._made.get((collection, key)) for collection in collections)), None)
        return SentKey(slot, made or self._model.source_of_constant(endpoint, slot))

    def _other_key(self, endpoint: Endpoint, slot: Slot) -> SentKey:
        want = self._model.wanted(slot)
        made = {key for collection, key in self._made if want.refers_to(collection)}
        is_made = made.issuperset(map(str, slot.value if isinstance(slot.value, list) else [slot.value]))
        return SentKey(slot, Source.UNPROVEN if is_made else self._model.source_of_constant(endpoint, slot))

    def _endpoint(self, request: Request) -> Endpoint:
        """Outside the spec, a key is a segment that has a number and is no version, or names what was made."""
        if operation := self._model.spec.called(request.method, request.path):
            return self._model.endpoint(operation)
        segments, made = _segments(request.path), {key for _, key in self._made}
        keys = [at for at, it in enumerate(segments) if at and (it in made or re.search(r"(?<![v\d])\d", it))]
        template = "".join(f"/{{key{at}}}" if at in keys else f"/{it}" for at, it in enumerate(segments))
        parameters = tuple(Parameter(f"key{at}", "path", True, True, "simple", False) for at in keys)
        return self._model.endpoint(Operation(request.method, template, parameters=parameters))


def _segments(path: str) -> list[str]:
    return [unquote(segment) for segment in path.partition("?")[0].strip("/").split("/")]


def _positions(operation: Operation, segments: list[str]) -> dict[str, int]:
    """The segment that holds each path parameter. A path may have a base path before its template."""
    template = templates.split(operation.path)[0].strip("/").split("/")
    start = len(segments) - len(template)
    return {name: at for at, part in enumerate(template, start) for name in templates.VARIABLE.findall(part) if at >= 0}


def _json(request: Request) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(request.content)
    return None


def _keys(body: Any) -> list[str]:
    if not isinstance(body, dict):
        return []
    own = [str(value) for name, value in body.items() if traits.is_own_key(name) and isinstance(value, str | int)]
    return own or _keys(body.get("data"))
