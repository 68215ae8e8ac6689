"""Sends trials, on resources that many of them share, since making a resource costs more than trying something."""

from typing import Self

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.explore.trials import Trial, Trials
from pytest_lingtest.run.resources.scope import Outcome, ResourceError, Scope
from pytest_lingtest.run.target import Target

# Odd values wear resources out, and what the trials made piles up until its scope ends.
_WRITES_A_SCOPE = 60


class Bench:
    """Reads have one scope for the whole hunt. Writes have another, which is renewed when they may have spoilt it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.leftovers: list[Leftover] = []
        self._scopes: dict[tuple[int, bool], Scope] = {}
        self._writes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        """Remove all that the trials have made."""
        while self._scopes:
            self._close(next(iter(self._scopes)))

    def send(self, trials: Trials, trial: Trial) -> Outcome:
        """Raises CaseError if the trial cannot be sent or gets no answer."""
        subject, case = trials.subject, trials.case(trial)
        key = (id(subject.resources), subject.reach.only_reads)
        was_used = key in self._scopes
        if not was_used:
            self._scopes[key] = Scope(self.target, subject.resources, subject.spec)
        try:
            outcome = self._scopes[key].perform(case)
        except ResourceError:
            if subject.reach.only_reads or not was_used:
                raise
            self._close(key)
            return self.send(trials, trial)
        if subject.reach.only_reads:
            self._scopes[key].log.clear()  # this scope lasts, and would keep every response
        else:
            self._writes += 1
            moves_it = case.method == "DELETE" or (case.cleanup is not None and not subject.reach.creates)
            hit_it = outcome.response.status // 100 != 4 and not any(place[0] == "path" for place, _ in trial)
            if (moves_it and hit_it) or self._writes % _WRITES_A_SCOPE == 0:
                self._close(key)
        return outcome

    def send_alone(self, trials: Trials, trial: Trial) -> Outcome:
        """As the written case will run: on resources of its own."""
        scope = Scope(self.target, trials.subject.resources, trials.subject.spec)
        try:
            with scope:
                return scope.perform(trials.case(trial))
        finally:
            self.leftovers += scope.leftovers

    def _close(self, key: tuple[int, bool]) -> None:
        scope = self._scopes.pop(key)
        try:
            scope.__exit__()
        finally:
            self.leftovers += scope.leftovers
