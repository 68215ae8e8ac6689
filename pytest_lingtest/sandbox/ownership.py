"""What the code in a sandbox has made on the server, which tells the safety judge the source of each key."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote

from pytest_lingtest.model import (
    ApiModel,
    ComposedRequest,
    Effect,
    Endpoint,
    SentKey,
    Source,
    Use,
    Verdict,
    compose,
    judge,
    traits,
)
from pytest_lingtest.request.data import RequestData, leaves
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.response import Response
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.model import Operation, Parameter

_ABSENT = (404, 410)


class Ownership:
    """A thing is known by its collection's name and its key, as APIs often make it at one path and keep it at another.

    `read` sends a GET, if the spec has one for that path.
    """

    def __init__(self, model: ApiModel, read: Callable[[str], Response | None]) -> None:
        self._model, self._read = model, read
        self._made: dict[tuple[str, str], Source] = {}
        self._there_before: set[str] | None = None

    def learn(self, request: Request, response: Response) -> None:
        """Of the request that was judged last."""
        segments, endpoint = _segments(request.path), self._endpoint(request)
        if not 200 <= response.status < 300 or endpoint.effect == Effect.READS:
            return
        if request.method == "PUT" and response.status == 201:
            self._made[["", *segments][-2], segments[-1]] = Source.OWN
        elif request.method == "POST":
            keys = [*_keys(response.json), _segments(response.headers.get("location", ""))[-1]]
            keys += _keys(_json(request)) if response.status == 201 else []
            is_new = self._is_new(endpoint, request, response)
            for key in filter(None, keys):
                if self._made.get((segments[-1], key)) != Source.OWN:
                    is_own = is_new and key not in (self._there_before or ())
                    self._made[segments[-1], key] = Source.OWN if is_own else Source.UNPROVEN

    def _is_new(self, endpoint: Endpoint, request: Request, response: Response) -> bool:
        """The code picks its own names, so there is no marker. What tells against a new thing is taken as final."""
        sent, shown = _json(request), response.json
        is_old = response.status == 200 and "201" in endpoint.operation.responses
        if response.status == 202 or is_old or isinstance(shown, list):
            return False
        if endpoint.effect == Effect.UPSERTS and self._there_before is None:
            return response.status == 201
        names = [name for name in sent if traits.is_own_key(name)] if isinstance(sent, dict) else []
        return not isinstance(shown, dict) or all(shown.get(name, sent[name]) == sent[name] for name in names)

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
        self._there_before = self._listed(path) if endpoint.creates and not endpoint.route.ends_in_key else None

        def source_of(slot: Slot) -> Source:
            if slot.place[0] == "path":
                return self._path_key(endpoint, slot, segments, positions.get(slot.name))
            return self._other_key(endpoint, slot)

        composed = compose(self._model, endpoint, list(slots(sent, self._model.schemas)), source_of)
        # The last path key is the target of the write. The earlier ones only name its parents.
        target, others = composed.path_keys[-1:], [*map(self._if_free, composed.other_keys)]
        verdict = judge(composed := composed._replace(path_keys=target, other_keys=others))
        if not verdict.is_allowed and verdict.key in target and target[0].slot.name in positions:
            item = self._read("/".join(path.rstrip("/").split("/")[: positions[target[0].slot.name] + 2]))
            if item and item.status in _ABSENT:
                return judge(composed._replace(path_keys=[target[0]._replace(source=Source.UNUSED)]))
        return verdict

    def _listed(self, path: str) -> set[str] | None:
        """Every value in the list that a creation adds to."""
        listing = self._read(path)
        if listing is None or listing.status != 200 or not isinstance(listing.json, dict | list):
            return None
        found = leaves(listing.json, ("body",))
        return {str(value) for place, value in found if isinstance(value, str) or traits.is_own_key(str(place[-1]))}

    def _if_free(self, key: SentKey) -> SentKey:
        """A name that the code picks is taken as free unless the list has it. An upsert needs the list."""
        is_known = self._there_before is not None or key.use is Use.OWN_KEY
        is_name = key.use in (Use.OWN_KEY, Use.NATURAL_KEY) and isinstance(key.slot.value, str)
        is_free = is_name and is_known and key.slot.value not in (self._there_before or ())
        return key._replace(source=Source.UNUSED) if is_free else key

    def _path_key(self, endpoint: Endpoint, slot: Slot, segments: list[str], position: int | None) -> Source:
        key = str(slot.value)
        # A name may come later than right after its collection, as in /repos/OWNER/NAME. Numbers collide too easily.
        collections = segments[: position or 0][-1 if key.isdigit() else -2 :]
        made = next(filter(None, (self._made.get((collection, key)) for collection in collections)), None)
        return made or self._model.source_of_constant(endpoint, slot)

    def _other_key(self, endpoint: Endpoint, slot: Slot) -> Source:
        want = self._model.wanted(slot)
        own = {key for (collection, key), it in self._made.items() if it == Source.OWN and want.refers_to(collection)}
        is_own = own.issuperset(map(str, slot.value if isinstance(slot.value, list) else [slot.value]))
        return Source.OWN if is_own else self._model.source_of_constant(endpoint, slot)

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
