"""The happy cases that work, and what has been learnt of them so far."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from more_itertools import ilen, longest_common_prefix

from pytest_lingtest.calibrate.behaviour.members import MemberFactory
from pytest_lingtest.calibrate.behaviour.probes import Json, Prober
from pytest_lingtest.calibrate.behaviour.steps import rebased, step_of
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import BoundStep, has_parent_with_cleanup, is_new, pruned
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn
from pytest_lingtest.model import Effect
from pytest_lingtest.request.data import Place

_MAX_THINGS = 6
_MAX_VIEWS = 2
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
        self._prepared = {name for base in bases for name in self.graph.lineage(base.step)}
        self._linked: list[str] = []
        self._reads: dict[str, list[BoundStep]] = defaultdict(list)
        for step in (base.step for base in bases):
            if step.operation.method == "GET" and not step.may_write and self.is_own(step.target):
                self._reads[self.graph[str(step.target)].operation.key].append(step)

    def is_own(self, name: str | None) -> bool:
        step = self.graph.get(name)
        return step is not None and step.producer is not None and is_new(step, self.graph)

    def is_removed(self, step: BoundStep) -> bool:
        """Whether what it makes is deleted again, by itself or with its parent."""
        return step.cleanup is not None or has_parent_with_cleanup(step, self.graph)

    def may_make_several(self, step: BoundStep) -> bool:
        """Whether it creates something that is deleted again, or that at least belongs to a thing of our own."""
        return step.endpoint.creates and (self.is_removed(step) or any(map(self.is_own, step.parents)))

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
        reads = self._reads_of(step.target) if step.target and self.is_own(step.target) else ()
        return [_as_json(it) for it in reads if it.route.shape == step.route.shape]

    def views(self, step: BoundStep) -> list[Json]:
        """The reads that may show what a write does: of the things that it names, and beneath them."""
        near = [it for it in self._reads_of(step.target) if not it.route.ends_in_key] if step.target else []
        near.sort(key=lambda it: -ilen(longest_common_prefix((it.route.shape, step.route.shape))))
        things = [read for name in self._things_around(step) for read in self.item_reads(name)[:1]]
        beneath = [_as_json(it) for it in near if not self._sums_up(it)]
        return [*things[:_MAX_THINGS], *beneath[:_MAX_VIEWS], *self.summaries(step)]

    def summaries(self, step: BoundStep) -> list[Json]:
        """The reads of what the server works out about the things that a write names, as a balance or a ranking."""
        reads = (read for name in self._things_around(step) for read in self._reads_of(name))
        return [_as_json(read) for read in reads if self._sums_up(read)][:_MAX_SUMMARIES]

    def _things_around(self, step: BoundStep) -> list[str]:
        names = [name for name in reversed(self.graph.ancestors(step)) if self.is_own(name)]
        return sorted(names, key=lambda name: name != step.target)

    def _sums_up(self, read: BoundStep) -> bool:
        """It shows no thing that can be made or set, nor a list of such things."""
        model, schema = self.graph.model, self.graph.model.index.listed_schema(read.operation)
        is_written = len(model.index.at(read.route.shape).keys() - {"GET", "HEAD", "OPTIONS"}) > 0
        return not (read.route.ends_in_key or is_written or (schema and model.producers.returning(schema)))

    def note_optional_keys(self, base: BaseCase, keys: Sequence[Edit]) -> None:
        """Defines a resource that has them, and so is a dependent of what they name."""
        if keys and (name := self.graph.name_of(base.step)):
            self.optional_keys[base.case.id] = keys
            linked = replace(self.graph[name], request=base.edited(keys))
            self._linked.append(self.prober.define(f"linked_{name}", linked))

    def linked(self, name: str) -> str | None:
        return next((it for it in self._linked if it == f"linked_{name}"), None)

    def dependents(self, name: str) -> list[str]:
        """Resources that rest on one: the nearest few, and the farthest."""
        graph = self.graph
        made = {graph.name_of(it.step) for it in self.bases if it.step.endpoint.creates and it.verdict.may_be_varied}
        found = [it for it in graph.stored if it in made and self.is_own(it) and name in graph.ancestors(graph[it])]
        found += [it for it in self._linked if name in graph[it].parents and it.removeprefix("linked_") not in found]
        found = [it for it in found if self.is_removed(graph[it])]
        found.sort(key=lambda it: len(graph.lineage(graph[it])))
        return list(dict.fromkeys([*found[:_MAX_DEPENDENTS], *found[-1:]]))

    def stages(self, name: str) -> list[str]:
        """The actions among the resources that take a thing, or one beneath it, through its workflow; latest first."""
        graph = self.graph
        actions = [it for it in graph.stored if it in graph and graph[it].may_write and not graph[it].producer]
        found = [it for it in actions if name in graph.lineage(graph[it]) and it in self._prepared]
        return sorted(found, key=lambda it: -len(graph.lineage(graph[it])))

    def named_by(self, names: Sequence[str], *, beside: str) -> list[str]:
        """The other things of ours that resources name, as the lines of an order name products."""
        graph = self.graph
        above = {beside, *graph.lineage(graph[beside]), *names}
        parents = dict.fromkeys(parent for name in names for parent in graph[name].parents)
        return [it for it in parents if self.is_own(it) and it not in above and beside not in graph.lineage(graph[it])]

    def note_state_change(self, action: BaseCase) -> None:
        """Those that need no earlier step come first."""
        actions = self.state_changes[self.graph[str(action.step.target)].operation.key]
        insort(actions, action, key=lambda it: bool(it.step.needs))

    def action_on(self, name: str) -> Json | None:
        """A step that brings a resource into another state."""
        actions = self.state_changes.get(self.graph[name].operation.key, ()) if name in self.graph else ()
        base = next((it for it in actions if it.step.target == name), None)
        return step_of(base, self.members.edits(base, Turn.FIRST), contract=False) if base else None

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
    is_a_command = base.case.method == "POST" or (base.case.method == "PUT" and not base.case.has("body"))
    changes_a_thing = endpoint.effect in (Effect.UPDATES, Effect.DELETES) and bool(route.keys) and not route.ends_in_key
    is_action = endpoint.effect == Effect.ACTS or (is_a_command and changes_a_thing)
    return is_action and base.case.cleanup is None and base.verdict.may_be_varied


def is_plain_update(base: BaseCase) -> bool:
    """Of one thing, which keeps its key."""
    is_update = base.step.endpoint.effect == Effect.UPDATES and base.case.method != "DELETE"
    return is_update and base.route.ends_in_key and base.case.cleanup is None


def _as_json(step: BoundStep) -> dict[str, Any]:
    return pruned(step).to_json()
