"""How one operation changed: its parameters, its body and its responses."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_lingtest.spec.diff.graph import Pair, SchemaGraph
from pytest_lingtest.spec.diff.rules import Difference
from pytest_lingtest.spec.diff.shape import ANY_TYPE, Shape
from pytest_lingtest.spec.diff.structure import requirement
from pytest_lingtest.spec.media import best_media, is_json
from pytest_lingtest.spec.model import Direction, Media, Operation, Parameter, RequestBody, Response
from pytest_lingtest.spec.templates import variables

_LISTS_OF_ONE = ("form", "simple", "spaceDelimited", "pipeDelimited")  # styles that write [x] as they write x


@dataclass(frozen=True, slots=True)
class Finding:
    """A change without its level. `body_path` is set for one inside a response's body."""

    rule: str
    message: str
    body_path: str | None = None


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

    def findings(self) -> Iterator[Finding]:
        return map(self.place.finding, self.pair.found or ())


Found = Iterator[Finding | Pending]


@dataclass(frozen=True)
class OperationComparison:
    """A client receives a webhook's request and sends its response, so there `sent` and `received` change places."""

    graph: SchemaGraph
    sent: Direction = "request"
    received: Direction = "response"

    def compare(self, old: Operation, new: Operation) -> Found:
        if new.deprecated and not old.deprecated:
            yield Finding("operation-deprecated", "is now deprecated")
        if old.operation_id and old.operation_id != new.operation_id:
            yield Finding("operation-id-changed", f"id changed from {old.operation_id} to {new.operation_id or 'none'}")
        before, after = (_by_identity(side.parameters + side.stray_path_parameters, side.path) for side in (old, new))
        yield from self._parameters(before, after, "{location} parameter {name}", self.sent)
        yield from self._body(old.body, new.body)
        yield from self._responses(old.responses, new.responses)

    def _parameters(
        self, old: dict[Hashable, Parameter], new: dict[Hashable, Parameter], label: str, direction: Direction
    ) -> Found:
        for key, parameter in (old | new).items():
            place = Place(label.format(location=parameter.location, name=parameter.name), direction)
            if key in old and key in new:
                yield from self._parameter(old[key], new[key], place)
            elif parameter.location != "path":  # those belong to the path, which is the same
                verb = "added" if key in new else "removed"
                prefix, word = ("required-", "required") if parameter.required else ("", "optional")
                yield place.finding(Difference(f"{prefix}parameter-{verb}", f"was {verb} ({word})"))

    def _parameter(self, old: Parameter, new: Parameter, place: Place) -> Found:
        if old.required != new.required and new.location != "path":
            yield place.finding(requirement(new.required))
        if new.deprecated and not old.deprecated:
            yield place.finding(Difference("became-deprecated", "is now deprecated"))
        before, after = self.graph.before.of([old.schema]), self.graph.after.of([new.schema])
        if _is_scalar(before) and after.types == {"array"} and new.style in _LISTS_OF_ONE and not new.media_type:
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
            if was is None or now is None:
                verb = "added" if was is None else "removed"
                kind = "success-status" if status[0] in "23" and status != "304" else "status"
                yield Finding(f"{kind}-{verb}", f"response {status}: was {verb}")
                continue
            before, after = _by_identity(was.headers), _by_identity(now.headers)
            yield from self._parameters(before, after, f"response {status} header {{name}}", self.received)
            yield from self._content(was.media, now.media, Place(f"response {status} body", self.received))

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
        for media in new:
            if all(media is not now for _, now in pairs):
                yield place.finding(Difference("media-type-added", f"{media.media_type} was added"))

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


def _is_scalar(shape: Shape) -> bool:
    return not shape.unions and not shape.types & {"array", "object"}


def _style(parameter: Parameter, shape: Shape) -> str:
    """How a value is written, as far as that matters for its type."""
    if parameter.media_type:
        return parameter.media_type
    if _is_scalar(shape) or shape.types == ANY_TYPE:
        return parameter.style if parameter.style in ("label", "matrix") else "plain"
    explodes = parameter.explode and (parameter.style != "simple" or "object" in shape.types)
    return f"{parameter.style}, exploded" if explodes and parameter.style != "deepObject" else parameter.style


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
