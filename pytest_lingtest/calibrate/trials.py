"""Sends one request on live resources, and says how it went."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.calibrate.aim import refusal
from pytest_lingtest.calibrate.bench import Bench, Blocked
from pytest_lingtest.calibrate.complaints import Complaint, Remark
from pytest_lingtest.calibrate.entries import is_changeable
from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.cases.steps import status_matches
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate.infer.assemble import as_resource, keeping
from pytest_lingtest.generate.infer.binder import Binder
from pytest_lingtest.generate.infer.fields import OWN, Want
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.request.fill import success_status
from pytest_lingtest.run.checks.contract import check_step
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import Target
from pytest_lingtest.text.record import ABSENT

_MOST_BENCHES = 200


@dataclass(frozen=True)
class Trial:
    """`status` is None if nothing was sent, or nothing came back.

    A request `works` if the server took it. It is `flawed` if it cannot be repeated, or does not give a wanted key.
    """

    sketch: Sketch
    status: int | None = None
    works: bool = False
    flawed: bool = False
    breaks_contract: bool = False
    complaint: Complaint = field(default_factory=Complaint)
    words: str = ""
    blocked_by: str | None = None
    refusal: str | None = None

    @property
    def crashed(self) -> bool:
        return self.status is not None and self.status >= 500


class Trials:
    """Requests that fail change nothing, so they share a bench with all others of the same lineage."""

    def __init__(self, target: Target, binder: Binder, stored: Mapping[str, Resource]) -> None:
        self.leftovers: list[Leftover] = []
        self.fixed = {name for name, resource in stored.items() if not is_changeable(resource)}
        self._target = target
        self._binder = binder
        self._stored = stored
        self._registry = binder.registry
        self._benches: dict[tuple[str, ...], Bench] = {}
        self._broken: set[str] = set()
        self._rendered: dict[str, tuple[Sketch, Resource]] = {}
        self._looked: dict[str, Any] = {}

    @property
    def owed(self) -> int:
        """The most requests that cleaning up may take."""
        return sum(bench.size for bench in self._benches.values())

    def resource(self, name: str) -> Resource:
        if name not in self._registry or name in self.fixed:
            return self._stored[name]
        sketch = self._registry[name]
        if name not in self._rendered or self._rendered[name][0] is not sketch:
            self._rendered[name] = sketch, as_resource(sketch)
        return self._rendered[name][1]

    def run(self, sketch: Sketch, wanted: Mapping[str, str] | None = None) -> Trial:
        """`wanted` are the captures that others read from the response."""
        sketch = self._binder.guard.secured(sketch)
        if reason := refusal(sketch, self._binder):
            return Trial(sketch, refusal=reason)
        lineage = tuple(self._registry.lineage(sketch))
        if broken := next((name for name in lineage if self._identity(name) in self._broken), None):
            return Trial(sketch, blocked_by=broken)
        bench = self._bench(lineage)
        try:
            trial = self._on(bench, self._binder.cleanups.added(sketch), wanted or {})
        except Blocked as blocked:
            if blocked.response is not None:
                self._broken.add(self._identity(blocked.name))
                self._close(lineage)
            return Trial(sketch, blocked_by=blocked.name)
        except CaseError as error:
            self._close(lineage)
            return Trial(sketch, words=self._target.redactor.text(str(error)))
        if sketch.writes and (trial.works or trial.crashed) and self._close(lineage):
            return replace(trial, flawed=trial.works)
        return trial

    def look(self, name: str) -> bool:
        """Learn a listing's real response. One at the top is taken as it was before this run made anything."""
        sketch = self._registry[name]
        if not sketch.parents:
            return sketch.operation.key in self._binder.keys.seen
        if sketch.identity not in self._looked:
            self._binder.keys.seen.pop(sketch.operation.key, None)
            self.run(sketch)
            self._looked[sketch.identity] = self._binder.keys.seen.get(sketch.operation.key)
        self._binder.keys.seen[sketch.operation.key] = self._looked[sketch.identity]
        return bool(self._looked[sketch.identity])

    def mark_broken(self, name: str) -> None:
        self._broken.add(self._identity(name))

    def mark_mended(self, name: str) -> None:
        self._broken.discard(self._identity(name))

    def forget(self, name: str) -> None:
        """Drop the live instances of a resource whose request has changed."""
        for lineage in [lineage for lineage in self._benches if name in lineage]:
            self._close(lineage)

    def close(self) -> None:
        for lineage in reversed(list(self._benches)):
            self._close(lineage)

    def _identity(self, name: str) -> str:
        """Changes when the resource, or anything that it stands on, does."""
        if name not in self._registry:
            return name
        return "\n".join([self._registry[name].identity, *map(self._identity, self._registry[name].parents)])

    def _bench(self, lineage: tuple[str, ...]) -> Bench:
        bench = self._benches.pop(lineage, None) or Bench(self._target, self._binder.spec, self.resource)
        self._benches[lineage] = bench
        if len(self._benches) > _MOST_BENCHES:
            self._close(next(iter(self._benches)))
        return bench

    def _close(self, lineage: tuple[str, ...]) -> bool:
        """Whether the server refused to delete something, which may be the last request's doing."""
        bench = self._benches.get(lineage)
        left = bench.close() if bench else []
        self._benches.pop(lineage, None)
        self.leftovers += left
        return any(leftover.reason.startswith("answered 4") for leftover in left)

    def _on(self, bench: Bench, sketch: Sketch, wanted: Mapping[str, str]) -> Trial:
        handle, response = bench.attempt(as_resource(sketch))
        if not _is_success(sketch, response):
            return self._refused(bench, sketch, response)
        self._note(sketch, response)
        sketch, missing = self._with_real_keys(sketch, response, wanted)
        bench.revise(handle, as_resource(sketch))
        faults = check_step(as_resource(sketch), sketch.operation, response, self._binder.spec)
        trial = Trial(sketch, response.status, works=True, breaks_contract=bool(faults))
        again = None
        if self._binder.catalog.producer(sketch.operation) and not self._binder.guard.is_beneath_new(sketch):
            again, second = bench.attempt(as_resource(sketch))
            trial = self._repeated(bench, trial, response, second)
        if sketch.cleanup:
            trial = replace(trial, sketch=self._with_working_cleanup(bench, handle, sketch))
        if again:
            bench.revise(again, as_resource(trial.sketch))
        if missing and not trial.flawed:
            remarks = tuple(Remark("required", (name,)) for name in missing)
            return replace(trial, flawed=True, complaint=Complaint(remarks), words=f"no {', '.join(missing)}")
        return trial

    def _refused(self, bench: Bench, sketch: Sketch, response: Response) -> Trial:
        complaint = Complaint.of(response)
        words = bench.scrubbed(self._target.redactor.text(str(complaint)))
        return Trial(sketch, response.status, complaint=complaint, words=words)

    def _note(self, sketch: Sketch, response: Response) -> None:
        keys, operation = self._binder.keys, sketch.operation.key
        if sketch.writes or sketch.parents or operation not in keys.seen:
            keys.seen[operation] = None if response.json is ABSENT else response.json
        if "location" in response.headers:
            keys.located.add(operation)

    def _with_real_keys(
        self, sketch: Sketch, response: Response, wanted: Mapping[str, str]
    ) -> tuple[Sketch, list[str]]:
        """Captures that find nothing are pointed at what the response has. Gives the names for which it has nothing."""
        sketch, missing = replace(sketch, capture={}), []
        for name, path in wanted.items():
            if captured(path, response) not in (ABSENT, None, ""):
                sketch = replace(sketch, capture={**sketch.capture, name: path})
                continue
            found = [source for score, source in self._binder.keys.sources(sketch, Want(name)) if score > 50]
            if not found or (name not in ("id", "name") and not found[0].name.endswith(name)):
                missing.append(name)
            elif found[0].capture:
                sketch = replace(sketch, capture={**sketch.capture, name: found[0].capture})
            else:
                sketch = replace(sketch, let={**sketch.let, name: found[0].let})
        return self._binder.cleanups.added(sketch), missing

    def _repeated(self, bench: Bench, trial: Trial, first: Response, second: Response) -> Trial:
        """Workers and reruns make the same thing side by side, so a second one must be possible, and be another."""
        if not _is_success(trial.sketch, second):
            return replace(self._refused(bench, trial.sketch, second), status=trial.status, works=True, flawed=True)
        keys = list(keeping(trial.sketch).capture.values())
        if keys and all(captured(path, first) == captured(path, second) for path in keys):
            return replace(trial, flawed=True, complaint=Complaint((Remark("already exists"),)), words="the same thing")
        return trial

    def _with_working_cleanup(self, bench: Bench, handle: str, sketch: Sketch) -> Sketch:
        """A cleanup with the wrong key is answered 404, which in a run would pass for success."""
        for option in self._cleanups(sketch):
            response = bench.undo(handle, as_resource(option))
            if response is None or 200 <= response.status < 300:
                return option
            if response.status not in (400, 404, 422):
                break
        if self._binder.cleanups.has_removable_parent(sketch):
            return replace(sketch, cleanup=None)
        bench.revise(handle, as_resource(sketch))
        return sketch

    def _cleanups(self, sketch: Sketch) -> list[Sketch]:
        """The inferred cleanup, then the same with each other key that surely names this very thing."""
        assert sketch.cleanup is not None
        keys, options = self._binder.keys, [sketch]
        key = self._binder.catalog.route(sketch.cleanup.operation).keys[-1]
        for source in [source for score, source in keys.sources(sketch, keys.want(key)) if score >= OWN][:4]:
            is_unique = source.let is not None and any(it.owner is None for it in placeholders.find(source.let))
            if is_unique or self._binder.guard.is_beneath_new(sketch):
                other, name = sketch.offering(source)
                cleanup = sketch.cleanup.put(key.place, f"${{this.{name}}}")
                options += [replace(other, cleanup=cleanup)] if cleanup != sketch.cleanup else []
        return options


def _is_success(sketch: Sketch, response: Response) -> bool:
    return 200 <= response.status < 300 or status_matches(success_status(sketch.operation), response.status)
