"""Where a reply shows the values that were sent, and the assertions that say so."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.generate.oracles import is_repeatable
from pytest_lingtest.model import queries, traits, words
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.checks.equivalence import is_equivalent
from pytest_lingtest.run.checks.operators import has_item
from pytest_lingtest.secrets.redact import looks_sensitive

_MAX_DEPTH = 6
_MAX_ITEMS = 3


@dataclass
class Echo:
    """`shown` has the templates that came back, by their place in the reply. `lost` came back as something else."""

    shown: dict[Place, Any] = field(default_factory=dict)
    extended: dict[Place, Any] = field(default_factory=dict)
    """Lists to which the server has added something."""
    lost: list[Place] = field(default_factory=list)

    def assertions(self, root: str = "$") -> list[Json]:
        nested: Json = {}
        apart = [{"jsonpath": root + json_path(place)[1:], "contains": it} for place, it in self.extended.items()]
        for place, template in self.shown.items():
            if any(isinstance(step, int) for step in place):
                apart.append({"jsonpath": root + json_path(place)[1:], "equivalent": template})
                continue
            holder = nested
            for step in place[:-1]:
                holder = holder.setdefault(str(step), {})
            holder[str(place[-1])] = template
        return [{"jsonpath": root, "equivalent": nested}] * bool(nested) + apart


def fields_of(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """The plain fields of a JSON value. A list of plain values is one field."""
    if isinstance(value, dict) and value and len(place) < _MAX_DEPTH:
        for name, item in value.items():
            yield from fields_of(item, (*place, name))
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value[:_MAX_ITEMS]):
            yield from fields_of(item, (*place, index))
    elif place and not isinstance(value, dict):
        yield place, value


def sent_fields(body: Any) -> dict[Place, Any]:
    """Those that a reply may repeat."""
    found = ((place, it) for place, it in fields_of(body) if isinstance(place[-1], str) and is_repeatable(it))
    return {place: it for place, it in found if not looks_sensitive(str(place[-1]))}


def echo_of(sent: Mapping[Place, Any], reply: Any, probe: Probe) -> Echo:
    echo, fields = Echo(), dict(fields_of(reply))
    for place, template in sent.items():
        value, places = probe.value(template), places_of(place, fields)
        if same := [it for it in places if is_equivalent(fields[it], value)]:
            echo.shown[same[0]] = template
        elif value and isinstance(value, list) and (more := [it for it in places if _has_all(fields[it], value)]):
            echo.extended[more[0]] = template
        elif isinstance(value, str) and (more := [it for it in places if _has_all(fields[it], [value])]):
            echo.extended[more[0]] = template  # a `tag` is among the `tags`
        elif places and len(places[0]) <= len(place) + 1 and value and not _may_be_rewritten(place, fields[places[0]]):
            echo.lost.append(place)
    return echo


def places_of(sent: Place, fields: Mapping[Place, Any]) -> list[Place]:
    """The places in a reply that are named as one in the request is, in or out of an envelope; the outermost first."""
    names = [step for step in sent if isinstance(step, str)]
    forms = [words(" ".join(some)) for some in (names, names[traits.is_envelope(names[0]) and len(names) > 1 :])]

    def is_named_so(place: Place) -> bool:
        own = [step for step in place if isinstance(step, str)]
        wrapped = (
            own[1:] if len(own) > 1 and (traits.is_envelope(own[0]) or len({it[0] for it in fields}) == 1) else own
        )
        return any(queries.is_same_field(form, some) for form in forms for some in (own, wrapped))

    return sorted(filter(is_named_so, fields), key=lambda place: (place[-1] != sent[-1], len(place)))


def _has_all(shown: Any, sent: list[Any]) -> bool:
    return isinstance(shown, list) and all(has_item(shown, item) for item in sent)


def _may_be_rewritten(place: Place, shown: Any) -> bool:
    """A URL or a colour may come back in a form of the server's, but not as nothing."""
    return bool(shown) and isinstance(shown, str) and traits.is_normalised(str(place[-1]))
