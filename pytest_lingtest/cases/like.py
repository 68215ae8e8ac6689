"""`like`: a resource that copies another, with overrides."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.cases.steps import BODY_KEYS

_MERGED = frozenset({"let", "query", "headers", "cookies", "body", "form", "multipart", "capture"})


def resolve_like(resources: Mapping[str, Resource]) -> dict[str, Resource]:
    """The resources with each `like` written out. Each `like` must lead, without a loop, to one of them."""
    resolved = dict(resources)
    originals = {name: [resource.like] for name, resource in resources.items() if resource.like}
    for name in TopologicalSorter(originals).static_order():
        if original := resources[name].like:
            resolved[name] = _copy(resolved[original], resources[name])
    return resolved


def _copy(original: Resource, resource: Resource) -> Resource:
    overrides = resource.to_json()
    name = overrides.pop("like")
    dropped = {"origin", *(BODY_KEYS if any(key in overrides for key in BODY_KEYS) else ())} - overrides.keys()
    # The original's cleanup names the original; the copy's must remove the copy.
    copied = placeholders.rename(original.to_json(), name, "this")
    merged = {key: value for key, value in copied.items() if key not in dropped}
    for key, value in overrides.items():
        merged[key] = _merge(merged.get(key), value) if key in _MERGED else value
    return Resource.model_validate(merged)


def _merge(base: Any, override: Any) -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: _merge(base.get(key), value) for key, value in override.items()}
    return override
