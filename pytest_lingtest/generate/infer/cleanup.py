"""How to undo a request: delete what it made, or follow what it renamed."""

from dataclasses import replace

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.danger import Guard
from pytest_lingtest.generate.infer.catalog import Producer
from pytest_lingtest.generate.infer.keys import Keys
from pytest_lingtest.generate.infer.routes import Route, last_run
from pytest_lingtest.generate.infer.sketch import Sketch, Source, owner_of
from pytest_lingtest.generate.infer.unique import has_unique_name
from pytest_lingtest.generate.infer.words import is_id, words
from pytest_lingtest.request.draft import Draft
from pytest_lingtest.request.fill import Filler
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.model import Operation


class Cleanups:
    def __init__(self, keys: Keys, guard: Guard, filler: Filler) -> None:
        self._keys = keys
        self._catalog = keys.catalog
        self._registry = keys.registry
        self._guard = guard
        self._filler = filler

    def added(self, sketch: Sketch) -> Sketch:
        """The sketch with its cleanup, if the spec offers one."""
        if sketch.cleanup or sketch.only_if_created:
            sketch = replace(sketch, cleanup=None, only_if_created=False)
        producer = self._catalog.producer(sketch.operation)
        if producer is None or (producer.named and self._goes_with_its_parent(sketch, producer)):
            return self._following_a_rename(sketch)
        for deleter in self._catalog.deleters(producer):
            if undone := self._deleted_by(sketch, producer, deleter):
                return undone
        return sketch

    def has_removable_parent(self, sketch: Sketch) -> bool:
        """Whether the request's path runs through something that is deleted afterwards."""
        for key in self._catalog.route(sketch.operation).keys:
            parent = self._registry.get(sketch.owner_at(key.place))
            if parent and (parent.cleanup or self.has_removable_parent(parent)):
                return True
        return False

    def _goes_with_its_parent(self, sketch: Sketch, producer: Producer) -> bool:
        """A tie between two things ends when one of them is deleted."""
        is_tie = sketch.owner_at(producer.route.keys[-1].place) is not None
        return is_tie and self.has_removable_parent(sketch)

    def _deleted_by(self, sketch: Sketch, producer: Producer, deleter: Operation) -> Sketch | None:
        try:
            draft = self._filler.fill(deleter, lean=True)
        except Unfillable:
            return None
        if draft.get(("body",)) and draft.media and self.has_removable_parent(sketch):
            return None
        route, own = self._catalog.route(deleter), producer.route
        parents = len(route.shape) if producer.named and own.shape == route.shape else last_run(route)[0].index
        shared = {key.index: key for key in own.keys if own.shape[: key.index] == route.shape[: key.index]}
        shared = {index: key for index, key in shared.items() if index < parents or not self._is_above(route, own)}
        open_keys = [key for key in route.keys if key.index not in shared]
        if any(key not in last_run(route) for key in open_keys) or not (open_keys or producer.named):
            return None
        binding = self._keys.bind(sketch, open_keys, guess=True)
        sources = [source for source in binding.values() if isinstance(source, Source)]
        if len(binding) < len(open_keys) or (open_keys and not isinstance(binding[open_keys[-1]], Source)):
            return None
        if any("[" in (source.capture or "") for source in sources) and not has_unique_name(sketch):
            return None  # a list may be empty, or begin with what was there before
        for key in route.keys:
            value = sketch.draft.get(shared[key.index].place) if key.index in shared else binding[key]
            if isinstance(value, Source):
                sketch, name = sketch.offering(value)
                value = f"${{this.{name}}}"
            draft = draft.put(key.place, value)
        return replace(sketch, cleanup=draft, only_if_created=self._needs_proof(sketch))

    @staticmethod
    def _is_above(deleter: Route, own: Route) -> bool:
        """POST /repos/{name}/forks is undone by DELETE /repos/{name}, with the new name and not the parent's."""
        return own.shape[: len(deleter.shape)] == deleter.shape

    def _needs_proof(self, sketch: Sketch) -> bool:
        if has_unique_name(sketch):
            return False
        return "201" in sketch.operation.responses or not self._guard.is_new(sketch)

    def _following_a_rename(self, sketch: Sketch) -> Sketch:
        """A rename or a transfer defeats the resource's cleanup, so the case deletes the thing by its new key."""
        keys, body = self._catalog.route(sketch.operation).keys, sketch.draft.get(("body",))
        if not keys or not isinstance(body, dict) or sketch.operation.method == "DELETE":
            return sketch
        name = sketch.owner_at(keys[-1].place)
        if not name or name not in self._registry:
            return sketch
        subject = self._registry[name]
        if subject.cleanup is None or not self._guard.is_new(subject):
            return sketch
        old = replace(subject.cleanup, values=self._seen_from_outside(subject, name))
        new = old
        for field, value in body.items():
            says_new = words(field)[:1] == ("new",)
            is_change = says_new or sketch.operation.method in ("PUT", "PATCH")
            if is_change and isinstance(value, str) and any(placeholders.find(value)) and owner_of(value) != name:
                new = self._with_new_key(new, subject.cleanup, words(field)[says_new:], value)
        return sketch if new == old else replace(sketch, cleanup=new)

    def _with_new_key(self, draft: Draft, original: Draft, field: tuple[str, ...], value: str) -> Draft:
        keys = last_run(self._catalog.route(draft.operation))
        for key in keys:
            read_from = [found.name for found in placeholders.find(original.get(key.place)) if found.owner == "this"]
            is_its_name = field == ("name",) and key is keys[-1] and not any(map(is_id, [key.name, *read_from]))
            is_text = self._keys.want(key).type != "integer"
            if is_text and (is_its_name or field in map(words, [key.name, *read_from])):
                return draft.put(key.place, value)
        return draft

    def _seen_from_outside(self, subject: Sketch, name: str) -> dict[str, object]:
        """A resource's cleanup as another step must write it."""
        assert subject.cleanup is not None
        values = placeholders.rename(dict(subject.cleanup.values), "this", name)
        for parameter, value in values.get("path", {}).items():
            if any(found.owner is None for found in placeholders.find(value)):
                values["path"][parameter] = self._registry.key(name, Source(parameter, let=value))
        return dict(values)
