"""Between bound steps and the entries of case files."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Entry, Resource
from pytest_lingtest.cases.steps import Proof, Step
from pytest_lingtest.generate.binding.graph import ResourceGraph
from pytest_lingtest.generate.binding.proofs import proof_kind
from pytest_lingtest.generate.binding.step import BoundStep
from pytest_lingtest.model import ApiModel
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.render import read
from pytest_lingtest.request.values import Unfillable


def step_of(entry: Entry, model: ApiModel) -> BoundStep | None:
    """The entry as a bound step, or None if it is no request of the spec's. A cleanup outside the spec is left out."""
    request = _request_of(entry, model)
    if request is None:
        return None
    reader = entry.proof.steps.get("read") if isinstance(entry.proof, Proof) else None
    return BoundStep(
        model.endpoint(request.operation),
        request,
        tuple(entry.needs),
        entry.let,
        entry.capture,
        cleanup=_request_of(entry.cleanup, model) if entry.cleanup else None,
        release=_request_of(release, model) if (release := entry.cleanup and entry.cleanup.if_refused) else None,
        reader=_request_of(reader, model) if reader else None,
        proof=entry.proof.to_json() if isinstance(entry.proof, Proof) else entry.proof,
        expects_refusal=entry.expects_refusal,
        maker=entry.auth if isinstance(entry, Resource) and isinstance(entry.auth, str) else None,
    )


def graph_of(resources: Mapping[str, Resource], model: ApiModel, unused: Container[str] = ()) -> ResourceGraph:
    """The `unused` resources keep their names, and are offered to no step."""
    graph = ResourceGraph(model, resources)
    for name, resource in resources.items():
        if not (resource.is_group or resource.fixture or name in unused) and (step := step_of(resource, model)):
            while graph.name_of(step):
                step = replace(step, instance=step.instance + 1)
            graph[name] = step
            graph.waits |= {it.operation.key: it.wait for it in (step.request, step.cleanup) if it and it.wait}
    for name in graph:
        proof = resources[name].full_proof
        if proof and proof.by in ("marker", "absence") and proof_kind(graph[name], graph) == "parent":
            graph.note_named_elsewhere(graph[name])
    return graph


def as_resource(step: BoundStep) -> Resource:
    return Resource.model_validate(step.to_json())


def outputs_read(steps: Iterable[BoundStep], graph: ResourceGraph) -> dict[str, set[str]]:
    """The resources that some steps need, parents first, each with the names of its outputs that are read."""
    read: dict[str, set[str]] = defaultdict(set)
    names: dict[str, None] = {}
    for step in steps:
        _note_reads(step, "this", read)
        if not all(parent in names for parent in step.parents):
            names |= dict.fromkeys(graph.ancestors(step))
    for name in names:
        _note_reads(graph[name], name, read)
    return {name: read[name] for name in names}


def pruned(step: BoundStep, kept: Iterable[str] = ()) -> BoundStep:
    """The step without its outputs, but for those that are `kept` or that it reads itself."""
    read: dict[str, set[str]] = defaultdict(set, this=set(kept))
    _note_reads(step, "this", read)
    return replace(
        step,
        let={name: value for name, value in step.let.items() if name in read["this"]},
        capture={name: path for name, path in step.capture.items() if name in read["this"]},
    )


def _request_of(step: Step, model: ApiModel) -> RequestData | None:
    operation = model.spec.called(step.method, step.path, step.operation)
    if operation is None or operation.request_error or operation.method != step.method:
        return None
    try:
        return read(step, operation, model.spec)
    except Unfillable:
        return None


def _note_reads(step: BoundStep, own_name: str, read: dict[str, set[str]]) -> None:
    texts = [dict(step.request.values), dict(step.let), dict(step.cleanup.values) if step.cleanup else None, step.proof]
    for found in placeholders.find(texts):
        if found.owner:
            read[own_name if found.owner == "this" else found.owner].add(found.name)
