"""A copy has what its original had, and from then on each has its own."""

from collections.abc import Iterator
from contextlib import suppress

from pytest_lingtest.calibrate.behaviour.changes import outline
from pytest_lingtest.calibrate.behaviour.echoes import Echo, fields_of
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.relatives import with_dependents
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, step_of, succeeded
from pytest_lingtest.cases.placeholders import find, rename
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.request.data import json_path
from pytest_lingtest.run.resources import ResourceError

_MAX_READS = 2
_MAX_KINDS = 2


def copy_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    is_a_copy = base.step.producer and base.step.producer.copies
    if is_a_copy and base.verdict.may_be_varied and known.is_own(base.step.target):
        yield Draft("dependents", "the original keeps what it has", with_dependents(known, base), times=2)
        yield Draft("apart", "what is added to the original is not added to the copy", _apart(known, base), times=2)
        yield Draft("copied", "the copy has what was in the original", _copied(known, base), times=2)


def _copied(known: Known, base: BaseCase) -> list[Json]:
    """With one child, so that its place in the copy is always the same."""
    original = str(base.step.target)
    views = [rename(it, original, "this") for it in known.views(base.step) if f"${{{original}." in it["path"]]
    reads = [
        it for it in views if all(key.name in base.case.capture for key in find(it["path"]) if key.owner == "this")
    ]
    if (write := step_of(base, contract=False)) is None or base.step.needs:
        return []
    for child, *_ in known.children(original)[:_MAX_KINDS]:
        sent = {at[-1]: it for at, it in known.members.sent_by(child).items()}
        with suppress(ResourceError), known.prober.probe() as probe:
            is_copied = succeeded(probe.send(first := write | {"needs": [child]}, is_first=True))
            for read in reads if is_copied else ():
                fields = (it for it in fields_of(probe.send(read).response.json) if int in map(type, it[0]))
                same = {at: sent[at[-1]] for at, it in fields if at[-1] in sent and it == probe.value(sent[at[-1]])}
                if ".unique}" in str(same):
                    return [first, checked(read, Echo(same).assertions())]
    return []


def _apart(known: Known, base: BaseCase) -> list[Json]:
    """A shallow copy shares its list of children with the original."""
    graph, original, making = known.graph, str(base.step.target), known.creation(base)
    beneath = (it for it in known.bases if it.route.shape[:-1] == base.route.shape[:-1] and it.step.target == original)
    children = (it for it in beneath if known.may_make_several(it.step))
    add = next(filter(None, (step_of(it, contract=False) for it in children if not it.step.needs)), None)
    if add is None or not making.capture.keys() & graph[original].capture.keys():
        return []
    copy = known.prober.define(f"copy_of_{original}", making)
    reads = [rename(it, original, copy) for it in known.views(base.step) if f"${{{original}." in it["path"]]
    with known.prober.probe() as probe:
        probe.send(add := add | {"needs": [copy]}, is_first=True)
        lists = ((read, dict(outline(probe.send(read).response.json))) for read in reads[:_MAX_READS])
        empty = [(read, [json_path(at) for at, it in shown.items() if it == []]) for read, shown in lists]
    steps = [checked(read, [{"jsonpath": it, "count": 0} for it in paths]) for read, paths in empty if paths]
    return [add, *steps] * bool(steps)
