"""How one operation changed: its parameters, its body and its responses."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.diff.encodings import (
    Part,
    compare_encodings,
    compare_reserved,
    encoded_parts,
    has_parts,
    is_scalar,
    style_of,
)
from pytest_lingtest.spec.diff.graph import Pair, SchemaGraph
from pytest_lingtest.spec.diff.rules import Difference, Finding
from pytest_lingtest.spec.diff.shape import Shape
from pytest_lingtest.spec.diff.structure import requirement
from pytest_lingtest.spec.diff.sunset import SUNSET, removal_by_sunset
from pytest_lingtest.spec.media import bare_type, best_media, is_json
from pytest_lingtest.spec.model import Direction, Media, Operation, Parameter, RequestBody, Response
from pytest_lingtest.spec.templates import variables

_LISTS_OF_ONE = ("form", "simple", "spaceDelimited", "pipeDelimited")  # styles that write [x] as they write x


@dataclass(frozen=True, slots=True)
class Place:
    """A part of an operation, and the direction of its values. `root` starts the paths within it."""

    name: str
    direction: Direction
    root: str = ""

    def finding(self, difference: Difference) -> Finding:
        where = self.root + difference.path if difference.path else ""
        name = f"{self.name} {where}" if self.root and where else self.name + where
        in_response = self.root and self.direction == "response"
        rule = f"{self.direction}-{difference.name}"
        return Finding(rule, f"{name}: {difference.detail}", (where or "$") if in_response else None)


@dataclass(frozen=True, slots=True)
class Pending:
    """Two schemas whose differences are known after `SchemaGraph.compare_all`."""

    place: Place
    pair: Pair
    callback: str = ""

    def findings(self) -> Iterator[Finding]:
        found = map(self.place.finding, self.pair.found or ())
        return (finding.within(self.callback) for finding in found) if self.callback else found

    def within(self, callback: str) -> "Pending":
        return replace(self, callback=callback)


Found = Iterator[Finding | Pending]


@dataclass(frozen=True)
class OperationComparison:
    """`sent` is the direction by whose rules the request is judged, and `received` that of the responses."""

    graph: SchemaGraph
    old_spec: Spec
    new_spec: Spec
    sent: Direction = "request"
    received: Direction = "response"

    def reversed(self) -> "OperationComparison":
        """For a webhook or a callback, where the API sends the request and the client answers."""
        return replace(self, sent=self.received, received=self.sent)

    def compare(self, old: Operation, new: Operation) -> Found:
        if new.deprecated and not old.deprecated:
            yield Finding("operation-deprecated", "is now deprecated")
        if old.operation_id and old.operation_id != new.operation_id:
            yield Finding("operation-id-changed", f"id changed from {old.operation_id} to {new.operation_id or 'none'}")
        before, after = (_by_identity(side.parameters + side.stray_path_parameters, side.path) for side in (old, new))
        yield from self._parameters(before, after, "", self.sent)
        yield from self._body(old.body, new.body)
        yield from self._responses(old.responses, new.responses)

    def _parameters(
        self, old: dict[Hashable, Parameter], new: dict[Hashable, Parameter], label: str, direction: Direction
    ) -> Found:
        for key, parameter in (old | new).items():
            place = Place(f"{label or parameter.location + ' parameter'} {parameter.name}", direction)
            if key in old and key in new:
                yield from self._parameter(old[key], new[key], place)
            elif key in old and (dated := self._sunset(parameter)):
                yield place.finding(dated)
            elif parameter.location != "path":  # those belong to the path, which is the same
                verb = "added" if key in new else "removed"
                prefix, word = ("required-", "required") if parameter.required else ("", "optional")
                yield place.finding(Difference(f"{prefix}parameter-{verb}", f"was {verb} ({word})"))

    def _sunset(self, removed: Parameter) -> Difference | None:
        written = removed.written.get(SUNSET) or self.graph.before.of([removed.schema]).first(SUNSET)
        return removal_by_sunset(written, self.graph.today, deprecated=removed.deprecated)

    def _parameter(self, old: Parameter, new: Parameter, place: Place) -> Found:
        if old.required != new.required and new.location != "path":
            yield place.finding(requirement(new.required))
        if new.deprecated and not old.deprecated:
            yield place.finding(Difference("became-deprecated", "is now deprecated"))
        if new.location == "query":
            yield from map(place.finding, compare_reserved(old.allow_reserved, new.allow_reserved))
        before, after = self.graph.before.of([old.schema]), self.graph.after.of([new.schema])
        if is_scalar(before) and after.types == {"array"} and new.style in _LISTS_OF_ONE and not new.media_type:
            yield place.finding(Difference("parameter-became-list", "is now a list"))
            if (least := max(after.every("minItems"), default=0)) > 1:
                yield place.finding(Difference("bound-tightened", f"now needs at least {least} values"))
            after = replace(self.graph.after.of(after.every("items")), nullable=before.nullable)
        elif (was := _style(old, before)) != (now := _style(new, after)) and before.types == after.types:
            yield place.finding(Difference("parameter-style-changed", f"style changed from {was} to {now}"))
        yield Pending(place, self.graph.add(before, after, place.direction, as_text=not new.media_type))

    def _body(self, old: RequestBody | None, new: RequestBody | None) -> Found:
        place = Place("request body", self.sent)
        if old and new and old.required != new.required:
            yield place.finding(requirement(new.required))
        if new and new.required and not old:
            yield place.finding(Difference("required-body-added", "was added (required)"))
        else:
            yield from self._content(old.media if old else (), new.media if new else (), place)

    def _responses(self, old: Mapping[str, Response], new: Mapping[str, Response]) -> Found:
        for status in {**old, **new}:
            was, now = _described(old, status), _described(new, status)
            # A client that answers may choose any status of a range, and need not use a new one.
            is_answer = self.received == "request"
            if (
                was is None
                or now is None
                or (is_answer and status.endswith("XX") and not new.keys() & {status, "default"})
            ):
                verb = "added" if was is None else "removed"
                matters = status[0] in "23" and status != "304" and not (is_answer and was is None)
                yield Finding(f"{'success-status' if matters else 'status'}-{verb}", f"response {status}: was {verb}")
                continue
            before, after = _by_identity(was.headers), _by_identity(now.headers)
            yield from self._parameters(before, after, f"response {status} header", self.received)
            place = Place(f"response {status} body", self.received)
            if (
                is_answer
                and now.media
                and not was.media
                and all(self.graph.after.of([it.schema]).required for it in now.media)
            ):
                yield place.finding(Difference("required-body-added", "was added, with required properties"))
            else:
                yield from self._content(was.media, now.media, place)

    def _content(self, old: Sequence[Media], new: Sequence[Media], place: Place) -> Found:
        if bool(old) != bool(new):
            verb = "added" if new else "removed"
            yield place.finding(Difference(f"body-{verb}", f"was {verb}"))
            return
        pairs = [(media, _counterpart(media, new, narrower=place.direction == "response")) for media in old]
        for was, now in pairs:
            if now is None:
                yield place.finding(Difference("media-type-removed", f"{was.media_type} was removed"))
                continue
            # Swagger 2.0 gives every media type the same schema; unless they differ, one report is enough.
            alike = all(a.schema == was.schema and (b is None or b.schema == now.schema) for a, b in pairs)
            name = place.name if alike else f"{place.name} ({now.media_type})"
            yield self._schemas(was, now, Place(name, place.direction, "$"))
            if has_parts(was.media_type) and has_parts(now.media_type):
                yield from self._encodings(was, now, place)
        for media in new:
            if all(media is not now for _, now in pairs):
                yield place.finding(Difference("media-type-added", f"{media.media_type} was added"))

    def _encodings(self, old: Media, new: Media, place: Place) -> Found:
        sides = (self.old_spec, self.graph.before, old), (self.new_spec, self.graph.after, new)
        bodies = [
            Part(spec, shapes, bare_type(it.media_type), shapes.of([it.schema]), it.written)
            for spec, shapes, it in sides
        ]
        for name, was, now in encoded_parts(bodies[0], bodies[1], place.name):
            yield from map(Place(name, place.direction).finding, compare_encodings(was, now))
            before, after = _by_identity(was.headers()), _by_identity(now.headers())
            yield from self._parameters(before, after, f"{name} header", place.direction)

    def _schemas(self, old: Media, new: Media, place: Place) -> Pending:
        before, after = self.graph.before.of([old.schema]), self.graph.after.of([new.schema])
        as_text = not is_json(new.media_type) and "*" not in new.media_type
        if as_text and before.types != after.types:  # a plain string stands for any document of such a type
            before, after = (Shape() if s.types == {"string"} and s.bare else s for s in (before, after))
        return Pending(place, self.graph.add(before, after, place.direction, as_text=as_text))


def _by_identity(parameters: Sequence[Parameter], path: str = "") -> dict[Hashable, Parameter]:
    """A path parameter is identified by its position, and a header by its name in any letter case."""
    positions = {name: index for index, name in enumerate(variables(path))}

    def identity(parameter: Parameter) -> Hashable:
        if parameter.location == "path":
            return positions.get(parameter.name, parameter.name)
        return parameter.location, parameter.name.lower() if parameter.location == "header" else parameter.name

    return {identity(parameter): parameter for parameter in parameters}


def _style(parameter: Parameter, shape: Shape) -> str:
    return parameter.media_type or style_of(parameter.style, parameter.explode, shape)


def _described(responses: Mapping[str, Response], status: str) -> Response | None:
    """A status's response, which a range may give, or `default` where it is all that an operation has."""
    keys = [status, f"{status[0]}XX"]
    if status.endswith("XX"):
        keys += [key for key in responses if key[0] == status[0]]
    if status[0] == "2" and list(responses) == ["default"]:
        keys.append("default")
    return next((responses[key] for key in keys if key in responses), None)


def _counterpart(media: Media, offered: Sequence[Media], *, narrower: bool) -> Media | None:
    """The new entry for an old media type. With `narrower`, an old wildcard may have become one type."""
    same = next((other for other in offered if other.media_type == media.media_type), None)
    within = (other for other in offered if best_media([media], other.media_type))
    return same or best_media(offered, media.media_type) or (next(within, None) if narrower else None)
