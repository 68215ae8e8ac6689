"""The second half of calibration: puts what was learnt of a server's behaviour into the case files."""

from collections.abc import Callable, Mapping, Sequence

from more_itertools import map_reduce, partition

from pytest_lingtest.calibrate import LearningLimits, Learnt, Session, is_changeable, is_learnt
from pytest_lingtest.cases.editor import OpenFile
from pytest_lingtest.cases.format import SUSPECTED, Generated, Resource, TestCase
from pytest_lingtest.cases.lineage import lineage, resolve_like
from pytest_lingtest.cases.masking import FittedEntries
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.oracles import LEARNT
from pytest_lingtest.report.calibration import Behaviour
from pytest_lingtest.run.resources.sharing import leaves_as_found
from pytest_lingtest.text.record import ABSENT


def needs_room(main: OpenFile) -> bool:
    """Whether the suite has kinds that make several children of one parent."""
    record = main.content and main.content.generated
    return bool(record and {"lifecycle", "query"} & {*record.kinds})


class Learning:
    """`named` are the files whose happy cases were calibrated, and `files` those with what they include."""

    def __init__(
        self, session: Session, named: Sequence[OpenFile], files: Sequence[OpenFile], main: OpenFile, settings: Settings
    ) -> None:
        self.has_changed = False
        self.stages: Mapping[str, int] = {}
        self._session, self._named, self._files, self._main, self._settings = session, named, files, main, settings
        everywhere = main.suite.files if main.suite else files
        self._homes = {name: file for file in (*everywhere, *named) for name in file.cases}
        self._cases = {name: case for file in (*everywhere, *named) for name, case in file.cases.items()}
        self._record = (main.content and main.content.generated) or Generated()

    def run(
        self,
        working: Mapping[str, int],
        writable: Callable[[Mapping[str, Resource]], FittedEntries],
        outcome: Behaviour,
        progress: Callable[[int, int], None],
    ) -> None:
        """`working` has the happy cases that work, each with the stages of learning that it has been through."""
        if {*self._record.kinds}.isdisjoint(LEARNT.values()):
            return
        resources = resolve_like({name: it for file in self._files for name, it in file.resources.items()})
        happy = [case for file in self._named for case in file.cases.values() if case.id in working]
        ids = [f"{case.id}__{name}" for case in happy for name in LEARNT]
        earlier = [case for name in ids if (case := self._cases.get(name)) and is_learnt(case)]
        due, kept = map(list, partition(lambda case: working[case.id.rpartition("__")[0]], earlier))
        regressed = [
            result.case_id for result in self._session.regressed([it for it in due if not it.xfail], resources)
        ]
        closed = {*self._closed(ids), *regressed}
        limits = LearningLimits(self._record.kinds, closed, self._confirmed_before(), stages_learnt=working, kept=kept)
        learnt = self._session.learn(happy, resources, limits, progress)
        self._put(happy, learnt, writable(learnt.resources), outcome)
        # One that is red is run again next time, so that it is not passed over in silence.
        is_red = {name.rpartition("__")[0] for name in (*regressed, *learnt.red)}
        self.stages = {name: 0 if name in is_red else number for name, number in learnt.stages.items()}
        outcome.red += learnt.red
        outcome.regressed += regressed
        outcome.unfinished |= learnt.unfinished
        outcome.suspicions += learnt.suspicions
        outcome.stopped = outcome.stopped or learnt.stopped
        outcome.share_done = min(outcome.share_done, learnt.share_done)
        outcome.lacks_other_identity |= "isolation" in self._record.kinds and not self._settings.other_identity

    def _closed(self, ids: Sequence[str]) -> set[str]:
        """What a person has deleted, edited or marked stays as they left it."""
        present = {name for case in self._cases.values() for name in case.parts()}
        deleted = {*self._record.deleted, *self._record.cases} - present
        return deleted | {name for name in ids if (it := self._cases.get(name)) and (it.xfail or not is_changeable(it))}

    def _confirmed_before(self) -> set[str]:
        cases = (case for file in self._named if file.original for case in file.original.cases)
        return {case.id for case in cases if case.origin and case.origin.confirmed}

    def _put(self, happy: Sequence[TestCase], learnt: Learnt, fitted: FittedEntries, outcome: Behaviour) -> None:
        problems = map_reduce(learnt.suspicions, lambda it: it.case_id, lambda it: it.problem)
        fingerprints, needed = dict(self._record.cases), dict[str, None]()
        for case in happy if learnt.resources or not learnt.stopped else ():
            variants = learnt.variants.get(case.id, case.variants)
            outcome.kinds.update(it.kind for it in variants if it.id not in {old.id for old in case.variants})
            before = [] if case.id in learnt.whole else case.annotations.get(SUSPECTED, [])
            notes = [*dict.fromkeys([*before, *problems.get(case.id, ())])] if isinstance(before, list) else before
            noted = case.changed(**{SUSPECTED: notes or ABSENT})
            self._homes[case.id].put_cases([noted.with_variants(variants)])
            new = [it for each in learnt.cases.get(case.id, ()) if (it := fitted.case(each))]
            new.sort(key=leaves_as_found, reverse=True)  # the others can then use up the resources that these share
            for each in reversed(new):
                home, old = self._homes.get(each.id), self._cases.get(each.id)
                each = each.changed(**old.annotations) if old else each
                (home or self._homes[case.id]).put_cases([each], after=None if home else case.id)
                if old is None or (fingerprints.get(each.id) == old.fingerprint() and is_learnt(old)):
                    fingerprints[each.id] = each.fingerprint()  # so that its deletion is noticed
                needed |= dict.fromkeys(lineage(each, learnt.resources))
            outcome.kinds.update(each.kind for each in new if each.id not in learnt.red)
            self.has_changed = True
        for name in (name for name in fitted.resources if name in needed):
            home = next((file for file in self._files if name in file.resources), self._main)
            if name not in home.resources or (
                is_learnt(resource := fitted.resources[name])
                and resource.fingerprint() != home.resources[name].fingerprint()
            ):
                home.put_resources({name: fitted.resources[name]})
        self._main.set_keys(generated=self._record.changed(cases=fingerprints))
