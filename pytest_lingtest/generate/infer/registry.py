"""The sketches that become resources, by name."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pytest_lingtest.cases.format import RESERVED_NAMES
from pytest_lingtest.generate.infer.sketch import Sketch, Source, free_name


class Registry:
    """Sketches by resource name. The same request in the same setting is never there twice."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._sketches: dict[str, Sketch] = {}
        self._names: dict[str, str] = {}
        self._taken = {*taken, *RESERVED_NAMES}

    def __getitem__(self, name: str) -> Sketch:
        return self._sketches[name]

    def __setitem__(self, name: str, sketch: Sketch) -> None:
        if name in self._sketches and self._names.get(self[name].identity) == name:
            del self._names[self[name].identity]
        self._sketches[name] = sketch
        self._names.setdefault(sketch.identity, name)
        self._taken.add(name)

    def __contains__(self, name: object) -> bool:
        return name in self._sketches

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._sketches))

    def get(self, name: str | None) -> Sketch | None:
        return self._sketches.get(name or "")

    def name_of(self, sketch: Sketch) -> str | None:
        return self._names.get(sketch.identity)

    def add(self, sketch: Sketch, *names: str) -> str:
        """The name of this sketch, which is the first free one of `names` if it is new."""
        name = self.name_of(sketch)
        if name is None:
            self[name := free_name(names, self._taken)] = sketch
        return name

    def key(self, name: str, source: Source) -> str:
        """The placeholder for a resource's key, which the resource from now on hands on."""
        self._sketches[name], field_name = self[name].offering(source)
        return f"${{{name}.{field_name}}}"

    def lineage(self, sketch: Sketch) -> list[str]:
        """Every resource that a sketch depends on, parents first."""
        found: dict[str, None] = {}

        def visit(name: str) -> None:
            if name not in found:
                for parent in self[name].parents if name in self else ():
                    visit(parent)
                found[name] = None

        for parent in sketch.parents:
            visit(parent)
        return list(found)

    def ancestors(self, sketch: Sketch) -> list[str]:
        """The lineage without the resources that have no sketch, such as a person's requests outside the spec."""
        return [name for name in self.lineage(sketch) if name in self]

    def swapped(self, sketch: Sketch, old: str, new: str) -> Sketch:
        """A sketch that stands on `new` wherever it stood on `old`. The resources in between are copied."""
        for parent in sketch.parents:
            if parent == old:
                self._hand_over_keys(old, new)
                sketch = sketch.renamed(old, new)
            elif parent != new and parent in self and old in self.lineage(self[parent]):
                copy = self.add(self.swapped(self[parent], old, new), parent, f"{parent}_in_{new}")
                self._hand_over_keys(parent, copy)
                sketch = sketch.renamed(parent, copy)
        return sketch

    def _hand_over_keys(self, old: str, new: str) -> None:
        giver, taker = self[old], self[new]
        let = {name: value for name, value in giver.let.items() if name not in taker.capture}
        capture = {name: path for name, path in giver.capture.items() if name not in taker.let}
        self._sketches[new] = replace(taker, let={**let, **taker.let}, capture={**capture, **taker.capture})
