"""Search for faults on a live server, and write each as a case."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.cases.editor import OpenFile, SuiteEditor
from pytest_lingtest.cases.fixtures import fixture_names, needs_pytest
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.suite import Suite, load_suite
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.explore import Explorer, Fault, Mutator, describe
from pytest_lingtest.generate.binding import graph_of
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.model import ApiModel
from pytest_lingtest.run.runner import case_writes
from pytest_lingtest.run.selection import select
from pytest_lingtest.run.target import Target
from pytest_lingtest.text.files import refuse_overwrite, relative_path
from pytest_lingtest.text.wording import counted, first_lines
from pytest_lingtest.workflows.run import SpecCache, inputs_of, open_target

_MAX_SKIPS = 10


@dataclass(frozen=True)
class Finding:
    """One fault. It is not new if the output file had its case already."""

    case_id: str
    summary: str
    is_new: bool


@dataclass(frozen=True)
class ExploreOutcome:
    """All text is redacted. `stopped` says why exploring ended early, if it did."""

    path: Path
    findings: Sequence[Finding]
    operations: int
    requests: int
    notes: Sequence[str]
    leftovers: Sequence[Leftover]
    stopped: str | None


def explore(
    suites: Sequence[Suite], output: Path, settings: Settings, *, max_time: float = 60, seed: int = 0
) -> ExploreOutcome:
    """Vary the suites' happy cases for up to `max_time` seconds, and add a case for each fault to `output`."""
    if not 0 < max_time < math.inf:
        raise InputError(f"--max-time is {max_time:g}", remedy="Give a number of seconds above 0.")
    path = output / "explored.json" if output.is_dir() or output.suffix.lower() != ".json" else output
    sources = [suite for suite in suites if any(case.kind == "happy" for case in suite.cases)]
    refuse_overwrite(path, inputs_of(sources, settings))
    spec_path, editor = _single_spec(sources), SuiteEditor(settings)
    file = editor.open(path)
    resources = _prepare_output(file, spec_path, settings)
    # One request that hangs must not use up all the time.
    with open_target(replace(settings, timeout=min(settings.timeout, max(max_time / 10, 2)))) as target:
        skipped: list[str] = []
        explorer = Explorer(list(_mutators(sources, spec_path, target, skipped)), target, max_time, seed)
        explorer.run()
        stopped = "interrupted" if explorer.interrupted else target.down
    redact = target.redactor.text
    if not explorer.reached and not explorer.faults and not explorer.interrupted:
        why = stopped or next(iter([*explorer.notes, *skipped]), "no request was answered 2xx")
        raise InputError(redact(f"nothing was explored: {why}"), remedy="Make `lingtest run` pass first.")
    findings = _add_faults(file, resources, explorer.faults)
    saved = editor.save()
    findings = [replace(finding, summary=redact(finding.summary)) for finding in findings]
    notes = [redact(note) for note in (*explorer.notes, *first_lines(skipped, _MAX_SKIPS), *saved.notes)]
    return ExploreOutcome(path, findings, len(explorer.tried), target.sent, notes, explorer.scopes.leftovers, stopped)


def _single_spec(sources: Sequence[Suite]) -> Path:
    paths = {suite.spec_path.resolve() for suite in sources if suite.spec_path}
    if not paths:
        raise InputError("exploring needs happy cases that name their spec", remedy="Run `lingtest generate` first.")
    if len(paths) > 1:
        raise InputError("these cases belong to several specs", remedy="Explore the files of one spec at a time.")
    return paths.pop()


def _prepare_output(file: OpenFile, spec_path: Path, settings: Settings) -> dict[str, Resource]:
    """Start the output file, or check the one that exists. Returns the resources that it can already use."""
    if file.original is None:
        file.set_keys(spec=relative_path(spec_path, file.path.parent))
        return {}
    suite = load_suite(file.path, settings)
    if suite.spec_path is None or suite.spec_path.resolve() != spec_path:
        raise InputError("this file holds cases of another spec", where=file.path, remedy="Choose another output path.")
    return dict(suite.resources)


def _mutators(suites: Sequence[Suite], spec_path: Path, target: Target, skipped: list[str]) -> Iterator[Mutator]:
    """What to vary for each operation, from its first happy case that runs. `skipped` gets a line for some others."""
    _ = target.address
    specs, seen = SpecCache(target.settings, target.hooks.relay), set()
    model = ApiModel(specs.load(spec_path), target.settings)
    by_resources = {id(suite.resources): suite.resources for suite in suites if suite.spec_path}
    graphs = {key: graph_of(resources, model) for key, resources in by_resources.items()}
    happy = (pair for pair in select(suites, target.settings, specs.of) if pair[1].kind == "happy")
    chosen = [(suite, suite.lock.signed(f"case {case.id}", case)) for suite, case in happy]
    for suite, case in sorted(chosen, key=lambda pair: (bool(pair[1].skip), pair[1].origin is None)):
        if fixtures := fixture_names(case, suite.resources):
            skipped.append(f"{case.id} is skipped: {needs_pytest(fixtures)}")
            continue
        by_model = case.origin is not None and case.origin.by == "model"
        base = BaseCase.of(case, graphs[id(suite.resources)]) if suite.spec_path and not by_model else None
        mutator = Mutator.of(base) if base and base.operation.key not in seen else None
        if mutator and case_writes(case, suite.resources):
            if target.settings.read_only:
                continue
            target.refuse_writes(f'exploring "{case.id}"')
        if mutator:
            seen.add(mutator.base.operation.key)
            yield mutator


def _add_faults(file: OpenFile, resources: dict[str, Resource], faults: Sequence[Fault]) -> list[Finding]:
    """Add a case for each fault that has none yet, with the resources that it needs. No case is replaced."""
    existing = set(resources)
    findings: dict[str, Finding] = {}
    for fault in faults:
        case, base = fault.case(), fault.mutator.base
        summary = f"{base.operation.key} with {describe(fault.mutation)}: {fault.symptom}"
        if fault.elsewhere:
            summary += f" (seen in {counted(len(fault.elsewhere), 'other operation')} too)"
        findings.setdefault(case.id, Finding(case.id, summary, case.id not in file.cases))
        if case.id not in file.cases:
            names: dict[str, str] = {}
            for name in lineage(case, base.graph.stored):
                names[name] = _copy_resource(name, base.graph.stored[name], names, resources)
            marked = case.model_copy(update={"marks": base.case.marks}) if base.case.marks else case
            file.put_cases([marked.renamed(names).signed("explore")])
    file.put_resources({name: resource for name, resource in resources.items() if name not in existing})
    return list(findings.values())


def _copy_resource(name: str, resource: Resource, names: dict[str, str], resources: dict[str, Resource]) -> str:
    """Copy a resource, so that the output needs no other file. If its name is taken, it gets a number."""
    for number in count(1):
        free = name if number == 1 else f"{name}_{number}"
        copy = resource.renamed(names | {name: free}).signed("explore")
        if resources.setdefault(free, copy).fingerprint() == copy.fingerprint():
            break
    return free
