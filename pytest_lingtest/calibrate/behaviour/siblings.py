"""What a write has to do with other things of its kind: a flag that only one may have, or a name that is taken."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_lingtest.calibrate.behaviour.effects import effects_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, from_outside, in_a_row, rebased, step_of
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import owner_of, with_proof
from pytest_lingtest.generate.oracles import BaseCase, Turn


def sibling_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    if base.verdict.may_be_varied and base.step.producer and base.step.parents and known.may_make_several(base.step):
        yield from _backwards(known, base)
    if base.verdict.may_be_varied and known.is_own(base.step.target) and not base.step.endpoint.creates:
        yield from _only_one(known, base, str(base.step.target)) if is_plain_update(base) else ()
        yield from _clash(known, base, str(base.step.target)) if is_plain_action(base) else ()


def _backwards(known: Known, base: BaseCase) -> Iterator[Draft]:
    """Where each must exceed the last: after two members, the third with one value between theirs."""
    members, steps = known.members.of(known.creation(base)), list[Json]()
    for place in members.rising:
        first, second, third = members.steps
        low, high = first.get(place), second.get(place)
        value = (low + high) // 2 if type(low) is int else low
        request = replace(
            base.step, request=third.put(place, value).request, needs=(*base.step.needs, *members.names[:2])
        )
        steps += known.prober.refusal([], step_of(rebased(base, request), contract=False))
    yield Draft("backwards", "it may not go back behind the last one", in_a_row(steps))


def _only_one(known: Known, base: BaseCase, target: str) -> Iterator[Draft]:
    """As a team has one captain. Beneath a parent of our own, so that no other thing loses its flag."""
    flags = [edit for edit in known.members.edits(base, Turn.FIRST) if edit[1] is True]
    if not flags or not any(map(known.is_own, known.graph[target].parents)):
        return
    holder = known.members.first(known.graph[target])
    if (views := known.item_reads(holder)[:1]) and (write := step_of(base, flags, contract=False)):
        with known.prober.probe() as probe:
            steps, _ = effects_of(known, probe, base, write | {"needs": [*base.step.parents, holder]}, views)
        yield Draft("only_one", "its flag is taken from the one that had it", steps if len(steps) > 1 else [])


def _clash(known: Known, base: BaseCase, target: str) -> Iterator[Draft]:
    """A move to a parent that has a child just like the one that is moved."""
    graph, thing = known.graph, known.graph[target]
    homes = {graph[it].operation.key: it for it in thing.parents if known.is_own(it)}
    named = (owner_of(value) for place, value in base.request.leaves() if place[0] == "body")
    for there in (it for it in named if it and known.is_own(it) and it not in thing.parents):
        if here := homes.get(graph[there].operation.key):
            moved = known.members.first(thing)
            twin = graph.swapped(graph[moved], here, there)
            same = [(at, from_outside(it, moved)) for at, it in twin.request.leaves() if at[0] == "body"]
            twin = with_proof(replace(twin, request=base_of(twin, graph).edited(same), let={}), graph)
            if (
                isinstance(twin.proof, dict)
                and twin.proof["by"] == "absence"
                and not placeholders.find(twin.proof.get("list"))
            ):
                continue  # it has no marker of its own, and in a long list it would not be found
            move = graph.swapped(base.step, target, moved).needing(known.prober.define(f"{moved}_in_{there}", twin))
            refused = known.prober.refusal([], step_of(rebased(base, move), contract=False))
            reads = known.item_reads(moved)[:1] * bool(refused)
            yield Draft("clash", "it is refused where there is one like it", [*refused, *reads])
