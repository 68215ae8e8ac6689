"""Whether a request could harm something that the run did not make, and so is written with `skip`.

This asks for proof that the target is new. What may be varied in a case that does run is for `kinds/reach.py` to say.
"""

from dataclasses import replace

from pytest_lingtest.generate.infer.catalog import Catalog
from pytest_lingtest.generate.infer.registry import Registry
from pytest_lingtest.generate.infer.routes import Key, literals
from pytest_lingtest.generate.infer.sketch import Sketch, owner_of
from pytest_lingtest.generate.infer.slots import slots
from pytest_lingtest.generate.infer.unique import becomes_unique, has_unique_name
from pytest_lingtest.generate.infer.verbs import (
    ALTER_WORDS,
    BULK_WORDS,
    DESTROY_WORDS,
    QUERY_WORDS,
    SELF_WORDS,
    is_search,
    said_in_path,
    said_in_title,
)
from pytest_lingtest.generate.infer.words import words
from pytest_lingtest.spec.model import Operation

_OWN_ACCOUNT = "it would change the caller's own account"
_SESSION_ENDERS = frozenset({"logout", "signout", "logoff", "shutdown"})


def ends_session(operation: Operation) -> bool:
    """Whether even a GET of this path would log the caller out or stop the server."""
    return "".join(words(operation.path.rstrip("/").rpartition("/")[2].partition(".")[0])) in _SESSION_ENDERS


class Guard:
    def __init__(self, catalog: Catalog, registry: Registry) -> None:
        self._catalog = catalog
        self._registry = registry

    def danger(self, sketch: Sketch) -> str | None:
        """Why the request is destructive, or None if it is not."""
        route = self._catalog.route(sketch.operation)
        if not sketch.writes:
            return "it would end the session or stop the server" if ends_session(sketch.operation) else None
        if route.keys and self.owns(sketch, route.keys[-1]):
            return None
        if sketch.operation.method == "POST":
            return self._danger_of_post(sketch)
        verb = "delete" if sketch.operation.method == "DELETE" else "change"
        if route.keys:
            return f"it would {verb} a {{{route.keys[-1].name}}} that this run did not make"
        if self._creates(sketch) or self._names_own_thing(sketch):
            return None
        return _OWN_ACCOUNT if self._is_about_the_caller(sketch) else f"it would {verb} what this run did not make"

    def secured(self, sketch: Sketch) -> Sketch:
        """Where only a 201 can show that a write's target is new, the write gets a resource that insists on one."""
        keys = self._catalog.route(sketch.operation).keys
        name = sketch.owner_at(keys[-1].place) if keys else None
        if name is None or name not in self._registry or self.danger(sketch) is None:
            return sketch
        maker = self._registry[name]
        if not maker.writes or "201" not in maker.operation.responses:
            return sketch
        return self._registry.swapped(sketch, name, self._registry.add(replace(maker, must_create=True), f"new_{name}"))

    def owns(self, sketch: Sketch, key: Key) -> bool:
        """Whether a path key is a name that nothing can have yet, or that of something surely new."""
        value = sketch.draft.get(key.place)
        maker = self._registry.get(owner_of(value))
        return becomes_unique(value, sketch.let) or (maker is not None and self.is_new(maker))

    def is_new(self, sketch: Sketch) -> bool:
        """A POST can answer with what was already there; these are the ways to know that it did not."""
        if not sketch.writes:
            return False
        if sketch.must_create or has_unique_name(sketch) or self.is_beneath_new(sketch):
            return True
        stands_on_new = any(self.is_new(self._registry[name]) for name in sketch.parents if name in self._registry)
        return stands_on_new and "201" not in sketch.operation.responses

    def is_beneath_new(self, sketch: Sketch) -> bool:
        return any(self.owns(sketch, key) for key in self._catalog.route(sketch.operation).keys)

    def guessed(self, sketch: Sketch) -> list[Key]:
        """The path keys that hold a constant, which may be the id of anything or of nothing."""
        return [key for key in self._catalog.route(sketch.operation).keys if sketch.draft.is_constant(key.place)]

    def _danger_of_post(self, sketch: Sketch) -> str | None:
        operation = sketch.operation
        shape = self._catalog.route(operation).shape
        if is_search(operation, shape):
            return None
        producer = self._catalog.producer(operation)
        said = said_in_path(shape)
        said |= {"".join(words(token)) for token in literals(shape)[-1:]}
        if not producer:
            said |= said_in_title(operation)
        if verbs := sorted(said & DESTROY_WORDS):
            return f"it would {verbs[0]} what this run did not make"
        is_bulk = said & BULK_WORDS or ("by" in said and said & QUERY_WORDS)
        if is_bulk and said & ALTER_WORDS:
            return "it would change in bulk what this run did not make"
        is_stored = producer is not None and self._catalog.is_stored(producer)
        replaces = (len(self._catalog.at(shape)) > 1 and operation.body is not None) or "password" in said
        if self._is_about_the_caller(sketch) and replaces and not is_stored:
            return _OWN_ACCOUNT
        return None

    def _creates(self, sketch: Sketch) -> bool:
        return self._catalog.producer(sketch.operation) is not None and has_unique_name(sketch)

    def _names_own_thing(self, sketch: Sketch) -> bool:
        """As PUT /pets does, with the id of a pet that this run made in its body."""
        shape = self._catalog.route(sketch.operation).shape
        for slot in slots(sketch.draft, self._catalog.spec.schemas):
            name = owner_of(slot.value)
            is_binding = slot.required or sketch.operation.method != "DELETE"
            if name in self._registry and len(slot.place) == 2 and is_binding:
                maker = self._registry[str(name)]
                producer = self._catalog.producer(maker.operation)
                if producer and producer.collection == shape and self.is_new(maker):
                    return True
        return False

    def _is_about_the_caller(self, sketch: Sketch) -> bool:
        route = self._catalog.route(sketch.operation)
        return not route.keys and any(token.lower() in SELF_WORDS for token in literals(route.shape)[:4])
