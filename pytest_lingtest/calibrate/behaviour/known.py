"""The happy cases that work, and what has been learnt of them so far."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from more_itertools import ilen, longest_common_prefix

from pytest_lingtest.calibrate.behaviour.members import MemberFactory
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe, Prober
from pytest_lingtest.calibrate.behaviour.steps import rebased, step_of
from pytest_lingtest.calibrate.role_repairs import exchanged
from pytest_lingtest.calibrate.states import state_slot
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import (
    BoundStep,
    has_parent_with_cleanup,
    is_key_of_its_target,
    is_new,
    judge_step,
    pruned,
)
from pytest_lingtest.generate.oracles import BaseCase, Edit
from pytest_lingtest.model import Effect, snake, words
from pytest_lingtest.request.data import Place

_MAX_THINGS = 6
_MAX_VIEWS = 2
_MAX_KINDS = 6
_MAX_SUMMARIES = 3
_MAX_DEPENDENTS = 3


class Known:
    """`state_changes` has the actions that were seen to change a state or a flag, by the operation of their thing."""

    def __init__(self, prober: Prober, bases: Sequence[BaseCase]) -> None:
        self.prober, self.graph, self.bases = prober, prober.graph, bases
        self.members = MemberFactory(prober)
        self.state_changes: dict[str, list[BaseCase]] = defaultdict(list)
        self.optional_keys: dict[str, Sequence[Edit]] = {}
        """The references that a creation takes and its happy case leaves out, by the id of that case."""
        self.made_once: set[str] = set()
        """The ids of the creations that are refused a second time."""
        self.limited: set[str] = set()
        """The ids of the writes for which a relative was seen to limit an amount."""
        self.computed: set[tuple[str, Place]] = set()
        """The computed fields that a case checks, each with the operation that makes its thing."""
        self.summed: dict[str, list[str]] = {}
        """Two children that add up in a resource."""
        self.listed_among: dict[tuple[str, ...], Sequence[str]] = {}
        """By the members of a list, what else its cases need. A read that needs the same shares their things."""
        self.going_back: dict[str, bool] = {}
        """Whether a stage returns its thing to an earlier state."""
        self._prepared = {name for base in bases for name in self.graph.lineage(base.step)}
        self._linked: list[str] = []
        self._untidy: set[BaseCase] = set()
        self._reads: dict[str, list[BoundStep]] = defaultdict(list)
        self.usual_leftovers: set[str | None] = set()
        """The deletions that the server refuses after some happy case, as it does that of a paid order."""
        for base, step in ((base, base.step) for base in bases):
            is_about_ours = step.operation.method == "GET" and not step.may_write and self.is_own(step.target)
            # Our post names its author too, who is not ours.
            if is_about_ours and is_key_of_its_target(step, base.all_slots[step.route.keys[-1].place], self.graph):
                self._reads[self.graph[str(step.target)].operation.key].append(step)

    def is_own(self, name: str | None) -> bool:
        step = self.graph.get(name)
        return step is not None and step.producer is not None and is_new(step, self.graph)

    def is_removed(self, step: BoundStep) -> bool:
        """Whether what it makes is deleted again, by itself or with its parent."""
        return step.cleanup is not None or has_parent_with_cleanup(step, self.graph)

    def may_make_several(self, step: BoundStep) -> bool:
        """Whether it creates something that is deleted again, or that at least belongs to a thing of our own."""
        is_a_copy = step.producer is not None and step.producer.copies
        return (
            step.endpoint.creates and not is_a_copy and (self.is_removed(step) or any(map(self.is_own, step.parents)))
        )

    def follows(self, step: BoundStep, earlier: BoundStep) -> bool:
        return any(self.graph[name].endpoint is earlier.endpoint for name in self.graph.ancestors(step))

    def involves(self, identity: str, step: BoundStep) -> bool:
        """Whether one of the things that a request rests on is that user's."""
        return any(self.graph[name].maker == identity for name in self.graph.ancestors(step))

    def leaves_more(self, probe: Probe) -> bool:
        return bool(probe.refused_cleanups - self.usual_leftovers)

    def shared_writes(self, step: BoundStep) -> list[Json]:
        """Those that a request is or rests on which add to what all cases share, as POST /cart/items does."""
        steps = (step, *map(self.graph.__getitem__, self.graph.ancestors(step)))
        writes = (it for it in steps if it.may_write and not is_new(it, self.graph) and not self.is_own(it.target))
        return [
            it.to_json() for it in writes if it.operation.method == "POST" and judge_step(it, self.graph).may_be_varied
        ][:1]

    def creation(self, base: BaseCase) -> BoundStep:
        """The resource that a creation's case stands for, which has the outputs that others read; or else its step."""
        name = self.graph.name_of(base.step)
        return self.graph[name] if name else base.step

    def happy_case_of(self, step: BoundStep) -> BaseCase | None:
        return next((it for it in self.bases if it.step.endpoint is step.endpoint), None)

    def item_reads(self, name: str) -> list[Json]:
        """The steps that read one of our resources by its key."""
        return [_as_json(it) for it in self._reads_of(name) if it.route.ends_in_key]

    def list_reads(self, name: str) -> list[Json]:
        """The steps that list one of our resources under a parent of our own, where nobody else adds to it."""
        step = self.graph[name]
        reads = self._reads_of(step.home) if step.home and self.is_own(step.home) else ()
        return [_as_json(it) for it in reads if step.producer and it.route.shape == step.producer.collection]

    def views(self, step: BoundStep) -> list[Json]:
        """The reads that may show what a write does: of the things that it names, and beneath them."""
        near = [it for it in self._reads_of(step.target) if not it.route.ends_in_key] if step.target else []
        near.sort(key=lambda it: -ilen(longest_common_prefix((it.route.shape, step.route.shape))))
        things = [read for name in self._things_around(step) for read in self.item_reads(name)[:1]]
        beneath = [_as_json(it) for it in near if not self.sums_up(it)]
        return [*things[:_MAX_THINGS], *beneath[:_MAX_VIEWS], *self.summaries(step)]

    def summaries(self, step: BoundStep) -> list[Json]:
        """The reads of what the server works out about the things that a write names, as a balance or a ranking."""
        reads = (read for name in self._things_around(step) for read in self._reads_of(name))
        return [_as_json(read) for read in reads if self.sums_up(read)][:_MAX_SUMMARIES]

    def _things_around(self, step: BoundStep) -> list[str]:
        names = [name for name in reversed(self.graph.ancestors(step)) if self.is_own(name)]
        return sorted(names, key=lambda name: name != step.target)

    def sums_up(self, read: BoundStep) -> bool:
        """It shows no thing that can be made or set, nor a list of such things."""
        model, schema = self.graph.model, self.graph.model.index.listed_schema(read.operation)
        is_written = len(model.index.at(read.route.shape).keys() - {"GET", "HEAD", "OPTIONS"}) > 0
        return not (read.route.ends_in_key or is_written or (schema and model.producers.returning(schema)))

    def note_read(self, name: str, read: BoundStep) -> None:
        self._reads[self.graph[name].operation.key].append(read)

    def note_optional_keys(self, base: BaseCase, keys: Sequence[Edit]) -> None:
        """Defines a resource that has them, and so is a dependent of what they name."""
        if keys and (name := self.graph.name_of(base.step)):
            self.optional_keys[base.case.id] = keys
            linked = replace(self.graph[name], request=base.edited(keys))
            self._linked.append(self.prober.define(f"linked_{name}", linked))

    def note_roles(self, base: BaseCase, other: str) -> None:
        """What we add to the other user's thing, they can add to ours, which then has a dependent."""
        name = self.graph.name_of(base.step)
        parents = [self.graph[str(it)] for key in base.route.keys if self.is_own(it := base.step.owner_at(key.place))]
        is_under_ours = parents and not parents[0].maker and not self.involves(other, parents[0])
        is_on_theirs = self.involves(other, base.step) and not is_under_ours
        if name and base.step.producer and is_on_theirs and self.may_make_several(base.step):
            theirs = replace(exchanged(self.graph[name], self.graph, other), maker=other)
            if self.members.can_be_made([name := self.prober.define(f"{name}_on_ours", theirs)]):
                self._linked.append(name)

    def with_optional_keys(self, base: BaseCase) -> BaseCase:
        keys = self.optional_keys.get(base.case.id)
        return rebased(base, replace(base.step, request=base.edited(keys))) if keys else base

    def linked(self, name: str) -> str | None:
        return next((it for it in self._linked if it == f"linked_{name}"), None)

    def dependents(self, name: str) -> list[str]:
        """Resources that rest on one: the nearest few, and the farthest."""
        graph = self.graph
        made = {graph.name_of(it.step) for it in self.bases if it.step.endpoint.creates and it.verdict.may_be_varied}
        made -= {it for it in graph if (producer := graph[it].producer) and producer.copies}
        found = [it for it in graph.stored if it in made and self.is_own(it) and name in graph.ancestors(graph[it])]
        found += [it for it in self._linked if name in graph[it].parents and it.removeprefix("linked_") not in found]
        found = [it for it in found if self.is_removed(graph[it]) or self.may_make_several(graph[it])]
        found.sort(key=lambda it: len(graph.lineage(graph[it])))
        return list(dict.fromkeys([*found[:_MAX_DEPENDENTS], *found[-1:]]))

    def children(self, name: str) -> list[Sequence[str]]:
        """The members of each creation that names a resource, also of one such as a payment, on which nothing rests."""
        creations = (it for it in self.bases if it.step.producer and name in it.step.parents)
        several = (it for it in creations if it.verdict.may_be_varied and self.may_make_several(it.step))
        return [self.members.of(self.creation(it)).names for it in islice(several, _MAX_KINDS)]

    def on_each_of_its_kind(self, base: BaseCase) -> Iterator[BaseCase]:
        """A request, and the same to its target's variants: an order may rest on the product that has stock."""
        yield base
        graph, target = self.graph, self.graph.get(base.step.target)
        for name in (it for it in graph.stored if it in graph and it != base.step.target and not graph[it].maker):
            if target and graph[name].endpoint is target.endpoint and (step := self.moved_to(base.step, name)):
                yield rebased(base, step)

    def stages(self, name: str) -> list[str]:
        """The actions among the resources that take a thing, or one beneath it, through its workflow; latest first."""
        graph = self.graph
        actions = [it for it in graph.stored if it in graph and graph[it].may_write and not graph[it].producer]
        found = [it for it in actions if name in graph.lineage(graph[it]) and it in self._prepared]
        for thing in (name, *self.dependents(name)):
            found += [self.stage_of(it) for it in self.changes_of(thing)]
        return sorted(dict.fromkeys(found), key=lambda it: -len(graph.lineage(graph[it])))

    def stage_of(self, change: BaseCase) -> str:
        """The resource that sends the same as a happy case which changes a state."""
        return self.graph.name_of(change.step) or self.after(change.step)

    def after(self, change: BoundStep) -> str:
        """The resource for a change of state, such as `order_after_pay`."""
        fields = (str(place[-1]) for place, it in change.request.leaves() if it is True)
        verb = next(fields, "update") if change.route.ends_in_key else change.route.last_segment
        if (slot := state_slot(change, self.graph.model)) and slot.is_sent:
            verb = f"{verb} {slot.value}"
        return self.prober.define(f"{change.target}_after_{snake(words(verb))}", change)

    def named_by(self, names: Sequence[str], *, beside: str) -> list[str]:
        """The other things of ours that resources name, as the lines of an order name products."""
        graph = self.graph
        above = {beside, *graph.lineage(graph[beside]), *names}
        parents = dict.fromkeys(parent for name in names for parent in graph[name].parents)
        return [it for it in parents if self.is_own(it) and it not in above and beside not in graph.lineage(graph[it])]

    def note_state_change(self, action: BaseCase, *, is_tidy: bool) -> None:
        """First come those after which the thing can be deleted, and then those that need no earlier step."""
        self._untidy.update([action] * (not is_tidy))
        actions = self.state_changes[self.graph[str(action.step.target)].operation.key]
        insort(actions, action, key=lambda it: (it in self._untidy, bool(it.step.needs)))

    def changes_of(self, name: str) -> list[BaseCase]:
        """The happy cases that bring this very resource into another state."""
        return [it for it in self.state_changes.get(self.graph[name].operation.key, ()) if it.step.target == name]

    def actions_on(self, name: str) -> Iterator[Json]:
        """The steps that bring any thing of a resource's kind into another state."""
        for base in self.state_changes.get(self.graph[name].operation.key, ()):
            if (moved := self.moved_to(base.step, name)) and (step := step_of(rebased(base, moved), contract=False)):
                yield step

    def moved_to(self, step: BoundStep, name: str) -> BoundStep | None:
        """A request to one thing as a request to another of its kind, under that one's parents."""
        graph = self.graph
        ours = {graph[it].operation.key: it for it in (*graph.ancestors(graph[name]), name)}
        for old in step.parents:
            new = ours.get(graph[old].operation.key) if old in graph else None
            if new is None or old in step.needs:
                return None
            step = step.renamed(old, new)
        return step if all(self._is_given(found) for found in placeholders.find(dict(step.request.values))) else None

    def _reads_of(self, name: str) -> Iterator[BoundStep]:
        for read in self._reads.get(self.graph[name].operation.key, ()) if name in self.graph else ():
            if moved := self.moved_to(BoundStep(read.endpoint, read.request), name):
                yield moved

    def _is_given(self, found: placeholders.Placeholder) -> bool:
        resource = self.graph.get(found.owner)
        return resource is None or found.name in {*resource.let, *resource.capture}


def is_plain_action(base: BaseCase) -> bool:
    """Such as POST /orders/{id}/cancel, or PUT /issues/{id}/lock, whatever the model takes its effect for."""
    endpoint, route = base.step.endpoint, base.route
    has_no_read = "GET" not in base.graph.model.index.at(route.shape)  # as PUT /orders/{id}/status
    is_a_command = base.case.method == "POST" or (base.case.method == "PUT" and not base.case.has("body"))
    is_a_command = is_a_command or (base.case.method in ("PUT", "PATCH") and has_no_read)
    changes_a_thing = endpoint.effect in (Effect.UPDATES, Effect.DELETES) and bool(route.keys) and not route.ends_in_key
    is_action = endpoint.effect == Effect.ACTS or (is_a_command and changes_a_thing)
    return is_action and base.case.cleanup is None and base.verdict.may_be_varied


def is_plain_update(base: BaseCase) -> bool:
    """Of one thing, which keeps its key."""
    is_update = base.step.endpoint.effect == Effect.UPDATES and base.case.method != "DELETE"
    return is_update and base.route.ends_in_key and base.case.cleanup is None


def is_deletion(base: BaseCase) -> bool:
    deletes = base.case.method == "DELETE" or base.step.endpoint.effect == Effect.DELETES
    return deletes and base.verdict.may_be_varied and not is_plain_action(base)


def _as_json(step: BoundStep) -> dict[str, Any]:
    return pruned(step).to_json()
