"""A thing that is given out as text, such as CSV, has the texts of its children in it, quoted as they must be."""

from collections.abc import Iterator

from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, step_of
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.text.record import ABSENT

_MAX_KINDS = 2
_AWKWARD = ', "b"'


def export_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    read = step_of(base) if base.case.method == "GET" and known.is_own(base.step.target) else None
    if read is None or not _offers_text(base):
        return
    tries = (_with_child(known, read, names[0]) for names in known.children(str(base.step.target))[:_MAX_KINDS])
    yield Draft("exported", "it has the texts of what is in the thing", next(filter(None, tries), []), times=2)


def _offers_text(base: BaseCase) -> bool:
    successes = (it for status, it in base.operation.responses.items() if status.startswith("2"))
    return any(media.media_type.startswith("text/") for it in successes for media in it.media)


def _with_child(known: Known, read: Json, child: str) -> list[Json]:
    """One of its texts gets a comma and quotes, if the server takes those."""
    if not (shown := _shown(known, read, child)):
        return []
    place = ("body", *next(at for at, it in known.members.sent_by(child).items() if it == shown[0]))
    step = known.graph[child]
    awkward = known.prober.define(f"{child}_with_quotes", step.put(place, step.get(place) + _AWKWARD))
    if known.members.can_be_made([awkward]) and len(quoted := _shown(known, read, awkward)) == len(shown):
        child, shown = awkward, quoted
    return [checked(_needing(read, child), [{"text": True, "contains": it} for it in shown])]


def _shown(known: Known, read: Json, child: str) -> list[str]:
    """Each marked text as the reply has it: as it was sent, or as a quoted field of CSV."""
    texts = [it for it in known.members.sent_by(child).values() if isinstance(it, str) and ".unique}" in it]
    with known.prober.probe() as probe:
        reply = probe.send(_needing(read, child), is_first=True).response
        forms = (form for it in texts for form in (it, '"{}"'.format(it.replace('"', '""')))[: 1 + ('"' in it)])
        return [it for it in forms if probe.value(it) in reply.text] if reply.json is ABSENT else []


def _needing(read: Json, child: str) -> Json:
    return read | {"needs": [*read.get("needs", ()), child]}
