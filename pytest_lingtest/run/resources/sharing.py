"""Which resource instances a case may share with other cases of its worker, without the order mattering.

A resource that writes beneath another can alter it: a comment changes its post's count. So resources that are joined
by their needs form a family, and cases share a family only if they would make exactly the same one, in the same order.
A case that writes shares nothing, but it may use up a family that others have left as it was made.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.cases.format import Entry, Resource, TestCase
from pytest_lingtest.cases.lineage import lineage, steps_of
from pytest_lingtest.cases.placeholders import find
from pytest_lingtest.cases.steps import Step, listed_statuses
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.evidence import Sent
from pytest_lingtest.run.request import is_write
from pytest_lingtest.run.resources.scope import Instances
from pytest_lingtest.run.resources.things import undo_all

if TYPE_CHECKING:
    from pytest_lingtest.run.resources.kept import ResetWatch

Identity = tuple[tuple[str, int], ...]

_FAMILY = ("", 0)  # tells a family's instances from those of a worker-scoped resource with the same members
_FOR_REFUSALS = ("", 1)  # kept apart from those that are read, since a server may log what it refuses


def writes(entry: Entry) -> bool:
    """Whether any of an entry's own steps or cleanups writes."""
    return any(it.writes or is_write(it.method, it.path, it.headers, it.query) for _, it in steps_of(entry))


def leaves_as_found(case: TestCase) -> bool:
    return not writes(case) or is_to_be_refused(case)


def is_to_be_refused(case: TestCase) -> bool:
    """Whether its writes should change nothing. One that may be taken must stand alone, and not delete or rename."""
    if case.kind not in ("negative", "auth", "isolation", "lifecycle"):
        return False
    if case.then:
        return case.expects_refusal and all(step.expects_refusal for step in case.then if step.writes)
    may_be_refused = any(str(status).startswith("4") for status in listed_statuses(case.expected_status))
    keeps_its_things = case.method != "DELETE" and (case.cleanup is None or case.proof is not None)
    return case.expects_refusal or (may_be_refused and keeps_its_things)


@dataclass(frozen=True)
class _Facts:
    resource: Resource  # held, so that its id is not reused
    ancestors: tuple[str, ...]
    writes: bool


class Pool:
    """The shared instances of one worker."""

    def __init__(self) -> None:
        self.leftovers: list[Leftover] = []
        self.watch: ResetWatch | None = None  # once something is kept across a fixture
        self._contexts: list[Any] = []
        self._groups: dict[tuple[int, Identity], Instances] = {}
        self._facts: dict[tuple[int, int], tuple[Any, _Facts]] = {}

    def places(
        self, case: TestCase, names: Sequence[str], resources: Mapping[str, Resource], context: Any
    ) -> dict[str, tuple[Instances, Any]]:
        """Where each resource that the case may share is kept, and under which key. `names` is its lineage."""
        facts = {name: self._facts_of(name, resources) for name in names}
        number, identity = self._number_of(context), partial(_identity, resources)
        worker_scoped = _worker_scoped(facts)
        groups = {name: identity([*facts[name].ancestors, name]) for name in names if name in worker_scoped}
        tag = _FOR_REFUSALS if writes(case) else _FAMILY
        if leaves_as_found(case) and not _makes_later(case, facts, resources):
            families = _families([name for name in names if name not in worker_scoped], facts)
            shareable = [
                one for one in families if all(_is_shareable(facts[name], facts, worker_scoped) for name in one)
            ]
            for family in shareable:
                writers = [index for index, name in enumerate(family) if facts[name].writes]
                # A family that only reads might find a resource of this case alone, which is removed after the case.
                if writers or shareable == families:
                    # What is looked up after the last write changes nothing, so it does not tell families apart.
                    groups |= dict.fromkeys(family, (tag, *identity(family[: max(writers, default=0) + 1])))
        return {
            name: (self._groups.setdefault((number, group), Instances()), identity([*facts[name].ancestors, name]))
            for name, group in groups.items()
        }

    def hand_over(self, case: TestCase, resources: Mapping[str, Resource], context: Any) -> Instances:
        """Give up the families with which a case would begin its resources. It is no loss to make them again."""
        facts = {name: self._facts_of(name, resources) for name in lineage(case, resources)}
        if self.watch or not all(_is_made_anew(fact, facts) for fact in facts.values()):
            return Instances()
        first, number = _first_lineage(case, resources), self._number_of(context)

        def key_of(family: Sequence[str]) -> tuple[int, Identity] | None:
            keys = ((number, (tag, *_identity(resources, family))) for tag in (_FOR_REFUSALS, _FAMILY))
            return next((it for it in keys if it in self._groups and len(self._groups[it].by_key) == len(family)), None)

        for end in range(len(first), 0, -1):
            keys = [key_of(family) for family in _families(first[:end], facts)]
            if all(keys):
                groups = [self._groups.pop(key) for key in keys if key]
                made = {key[-1][0]: outcome for group in groups for key, outcome in group.by_key.items()}
                due = sorted(
                    (it for group in groups for it in group.pending), key=lambda it: first.index(it.frame.name)
                )
                return Instances({name: made[name] for name in first[:end]}, due)
        return Instances()

    def evict(self, names: set[str]) -> bool:
        """Clean up the shared instances of these resources, so that others can take their fixed names or keys."""
        keys = [key for key, made in self._groups.items() if any(names & dict(held).keys() for held in made.by_key)]
        self._remove(keys)
        return bool(keys)

    def evict_written(self, places: Mapping[str, tuple[Instances, Any]]) -> None:
        """Clean up what a case was given, after its write was not refused."""
        used = [made for made, _ in places.values()]
        keys = [
            key
            for key, made in self._groups.items()
            if key[1][:1] == (_FOR_REFUSALS,) and any(made is it for it in used)
        ]
        self._remove(keys)

    def evict_deleted(self, names: Sequence[str], deleted: set[str]) -> None:
        """Forget what a case has just removed: a PUT to a fixed path makes the very thing that others share."""
        pending = (due for made in self._groups.values() for due in made.pending if due.frame.name in names)
        gone = [due for due in pending if due.describe(due) in deleted]
        for thing in gone:
            thing.surely_made = False  # so its cleanup may find nothing
        if gone:
            self.evict({thing.frame.name for thing in gone})

    def keep_across(self, fixtures: Sequence[str], *, everything: bool) -> None:
        """Before pytest fixtures that may reset the database: clean up all but the worker-scoped instances."""
        if self.watch and self.watch.has_seen_a_reset:
            self.close()
            return
        self._remove(
            key
            for key, made in self._groups.items()
            if not made.by_key or (key[1][0] in (_FAMILY, _FOR_REFUSALS) and not everything)
        )
        if not self._groups:
            self._contexts = []
            return
        from pytest_lingtest.run.resources.kept import ResetWatch  # few runs need it

        self.watch = self.watch or ResetWatch()
        for made in self._groups.values():
            self.watch.keep(made, fixtures)

    def require_alive(self, places: Mapping[str, tuple[Instances, Any]]) -> None:
        """Before a case. Raises CaseError if a fixture has reset the database under what it is given."""
        if self.watch and (error := self.watch.before_case(_groups_in(places))):
            self.close()
            raise error

    def reset_behind(
        self, places: Mapping[str, tuple[Instances, Any]], log: Sequence[Sent], *, is_red: bool
    ) -> CaseError | None:
        """After a case: its error, if such a reset may be why it is red."""
        if self.watch and (error := self.watch.after_case(_groups_in(places), log, is_red=is_red)):
            self.close()
            return error
        return None

    def close(self) -> None:
        self._contexts = []
        self._remove(self._groups)

    def _number_of(self, context: Any) -> int:
        if context not in self._contexts:
            self._contexts.append(context)
        return self._contexts.index(context)

    def _remove(self, keys: Iterable[tuple[int, Identity]]) -> None:
        groups = [self._groups.pop(key) for key in list(keys)]
        due = self.watch.removable(groups, self.leftovers) if self.watch else [t for it in groups for t in it.pending]
        undo_all(due, self.leftovers)

    def _facts_of(self, name: str, resources: Mapping[str, Resource]) -> _Facts:
        resource = resources[name]
        key = (id(resources), id(resource))
        if key not in self._facts:
            self._facts[key] = resources, _Facts(resource, tuple(lineage(resource, resources)), writes(resource))
        return self._facts[key][1]


def _identity(resources: Mapping[str, Resource], names: Sequence[str]) -> Identity:
    return tuple((name, id(resources[name])) for name in names)


def _first_lineage(case: TestCase, resources: Mapping[str, Resource]) -> list[str]:
    """What is made before the first step."""
    return lineage(case.model_copy(update={"then": []}) if case.then else case, resources)


def _groups_in(places: Mapping[str, tuple[Instances, Any]]) -> list[Instances]:
    return list({id(made): made for made, _ in places.values()}.values())


def _worker_scoped(facts: Mapping[str, _Facts]) -> set[str]:
    """Those with `"scope": "worker"`, and what they need, unless some of that is for one case only."""
    chains = [(*fact.ancestors, name) for name, fact in facts.items() if fact.resource.scope == "worker"]
    return {name for chain in chains if not any(facts[one].resource.is_per_case for one in chain) for name in chain}


def _makes_later(case: TestCase, facts: Mapping[str, _Facts], resources: Mapping[str, Resource]) -> bool:
    """Whether the first step runs before some resource is made, and so must not see it."""
    if not case.then:
        return False
    first = _first_lineage(case, resources)
    return any(fact.writes and name not in first for name, fact in facts.items())


def _families(names: Sequence[str], facts: Mapping[str, _Facts]) -> list[list[str]]:
    groups: list[set[str]] = []
    for name in names:
        kin = {name, *(ancestor for ancestor in facts[name].ancestors if ancestor in names)}
        joined = [group for group in groups if group & kin]
        groups = [*(group for group in groups if not group & kin), kin.union(*joined)]
    return [[name for name in names if name in group] for group in groups]


def _is_shareable(fact: _Facts, facts: Mapping[str, _Facts], worker_scoped: set[str]) -> bool:
    """Not if it writes to, or beneath, something that cases outside its family read too."""
    resource = fact.resource
    if resource.exclusive and not any(_uses_up(it.resource, resource, facts) for it in facts.values()):
        return False
    if resource.is_per_case or not any(member.writes for member in resource.members):
        return not resource.is_per_case
    steps = resource.members if resource.each else [resource]
    return all(_makes_its_own(step, fact, facts, worker_scoped) for step in steps)


def _is_made_anew(fact: _Facts, facts: Mapping[str, _Facts]) -> bool:
    """Whether a case that is played again gets another. What a lookup finds depends on when it is sent."""
    resource = fact.resource
    is_one_write = resource.writes and not resource.is_group and resource.scope != "worker"
    return is_one_write and _is_shareable(fact, facts, set())


def _uses_up(creation: Resource, exclusive: Resource, facts: Mapping[str, _Facts]) -> bool:
    """As an order empties the cart, after which its items are in no other case's way."""
    is_needed = any(facts[name].resource is exclusive for name in creation.needs if name in facts)
    return is_needed and creation.writes and not creation.exclusive


def _makes_its_own(step: Step, fact: _Facts, facts: Mapping[str, _Facts], worker_scoped: set[str]) -> bool:
    parents = {found.owner for found in find(step.path) if found.owner in fact.ancestors}
    if parents:
        behind = {name for parent in parents for name in (parent, *facts[parent].ancestors)}
        # A listed parent, as the one server of /servers/${any_server.id}/zones, is as good as a part of the base URL.
        is_under_a_listed_one = fact.resource.is_generated and not any(facts[name].writes for name in behind)
        if not (is_under_a_listed_one and step.full_proof and step.full_proof.by == "marker"):
            return any(facts[name].writes for name in behind - worker_scoped)
    return step.method == "POST" or (step.method == "PUT" and bool(step.let or step.capture))
