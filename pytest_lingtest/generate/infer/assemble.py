"""From sketches to the resources of a case file."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.generate.infer.registry import Registry
from pytest_lingtest.generate.infer.sketch import Sketch


def resources_for(cases: Iterable[Sketch], registry: Registry) -> dict[str, Resource]:
    """The resources that the cases need, parents first, each with just the keys that are read."""
    names, read = keys_read(cases, registry)
    return {name: as_resource(keeping(registry[name], read[name])) for name in names}


def keys_read(sketches: Iterable[Sketch], registry: Registry) -> tuple[list[str], dict[str, set[str]]]:
    """The resources that some sketches stand on, parents first, and which keys of each are read."""
    read: dict[str, set[str]] = defaultdict(set)
    names: dict[str, None] = {}
    for sketch in sketches:
        _note_reads(sketch, "this", read)
        if not all(parent in names for parent in sketch.parents):
            names |= dict.fromkeys(registry.ancestors(sketch))
    for name in names:
        _note_reads(registry[name], name, read)
    return list(names), read


def as_resource(sketch: Sketch) -> Resource:
    return Resource.model_validate(sketch.step() | {"expected_status": 201 if sketch.must_create else "2XX"})


def keeping(sketch: Sketch, names: Iterable[str] = ()) -> Sketch:
    """The sketch without the keys that neither it nor anything else reads."""
    read: dict[str, set[str]] = defaultdict(set, this=set(names))
    _note_reads(sketch, "this", read)
    return replace(
        sketch,
        let={name: value for name, value in sketch.let.items() if name in read["this"]},
        capture={name: path for name, path in sketch.capture.items() if name in read["this"]},
    )


def _note_reads(sketch: Sketch, own_name: str, read: dict[str, set[str]]) -> None:
    texts = [dict(sketch.draft.values), dict(sketch.let), dict(sketch.cleanup.values) if sketch.cleanup else None]
    for found in placeholders.find(texts):
        if found.owner:
            read[own_name if found.owner == "this" else found.owner].add(found.name)
