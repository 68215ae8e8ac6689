"""The schemas that may stand for a parent that has a discriminator and does not list them in a union."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pytest_lingtest.spec.definitions import Definitions
from pytest_lingtest.spec.dialect import Dialect, title_of
from pytest_lingtest.spec.keywords import DEFS, SAME_VALUE, UNIONS, is_annotation, is_null, references_in
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.references import SpecError
from pytest_lingtest.spec.scopes import BUNDLE_KEY, Target


class Subtypes:
    """It searches the spec as written, so that schemas which have no part in a family are never converted."""

    def __init__(self, definitions: Definitions, dialect: Dialect) -> None:
        self._definitions = definitions
        self._dialect = dialect
        self._references = dialect.references
        self._children: dict[str, dict[str, Target]] = {}
        self._noted: set[str] = set()
        self._searched: set[str] = set()

    def of(self, schema: Schema) -> list[dict[str, Any]]:
        """A reference to each schema that extends this one at any remove, or that only its mapping names."""
        flat = self._definitions.flatten(schema)
        if "discriminator" not in flat or not flat.keys().isdisjoint(UNIONS):
            return []
        parents = [self._unaliased(self._dialect.targets[name]) for name in self._nearest(schema)]
        discriminator = flat["discriminator"]
        named = filter(None, [*discriminator["mapping"].values(), discriminator.get("defaultMapping")])
        mapped = {self._target(reference).place: reference for reference in named}
        self._search(parents, [*map(self._target, mapped.values())])
        found = {place: it for place, it in mapped.items() if "discriminator" not in self._flat(it)}
        for parent in (family := [it.place for it in parents]):
            for place, child in self._children.get(parent, {}).items():
                if place not in found:
                    with suppress(SpecError):  # It is a reference that leads nowhere.
                        found[place] = mapped.get(place) or DEFS + self._dialect.name(child)
                        family.append(place)
        return [{"$ref": reference} for place, reference in found.items() if all(place != it.place for it in parents)]

    def is_plain(self, subtype: Schema) -> bool:
        """Whether it only extends others. One with a union or a condition could lead back to what chose it."""
        pending = references_in(subtype)
        for name in pending:
            definition = self._definitions.definition(name)
            extended = references_in(definition, ("allOf",))
            if len(extended) != len(references_in(definition, SAME_VALUE)):
                return False
            pending += [other for other in extended if other not in pending]
        return True

    def _flat(self, reference: str) -> dict[str, Any]:
        return self._definitions.flatten({"$ref": reference})

    def _target(self, reference: str) -> Target:
        return self._unaliased(self._dialect.targets[reference.removeprefix(DEFS)])

    def _nearest(self, schema: Schema) -> Iterator[str]:
        """The definitions with a discriminator that a schema names, also through those that only wrap another."""
        if not isinstance(schema, dict):
            return
        if "$ref" in schema and "discriminator" in self._flat(schema["$ref"]):
            yield (name := schema["$ref"].removeprefix(DEFS))
            if _only_wraps(definition := self._definitions.definition(name)):
                yield from self._nearest(definition)
        for member in (member for keyword in ("allOf", *UNIONS) for member in schema.get(keyword, ())):
            yield from self._nearest(member)

    def _search(self, parents: list[Target], mapped: list[Target]) -> None:
        """Children are among the components, beside their parent in its file, or in the mapping."""
        root = Target(self._references.root, "", ())
        holders = [root.below(("components", "schemas")), root.below(("definitions",))]
        holders += [next(self._references.enclosing(it), None) for it in parents if title_of(it)]
        listed: list[Target] = []
        for holder in filter(None, holders):
            if holder.place not in self._searched and isinstance(holder.node, dict) and holder.tokens != (BUNDLE_KEY,):
                self._searched.add(holder.place)
                listed += filter(None, (holder.below((key,)) for key in holder.node))
        for named in (pending := listed + mapped):  # A component's name is its tag, whatever its file is called.
            if (target := self._unaliased(named)).place not in self._noted:
                self._noted.add(target.place)
                for parent in self._extended(target.node):
                    self._children.setdefault(parent.place, {})[target.place] = named
                    pending.append(parent)

    def _extended(self, written: Any) -> Iterator[Target]:
        members, seen = [written], set()
        for member in members:
            if isinstance(member, dict) and id(member) not in seen:
                seen.add(id(member))
                members += member["allOf"] if isinstance(member.get("allOf"), list) else ()
                if "$ref" in member:
                    with suppress(SpecError):
                        yield self._unaliased(self._references.lookup(member["$ref"], member))

    def _unaliased(self, target: Target) -> Target:
        """A component is often no more than a reference to a file."""
        with suppress(SpecError):
            self._references.follow(target.node)  # Raises if references go round in a circle.
            while isinstance(target.node, dict) and target.node.keys() == {"$ref"}:
                target = self._references.lookup(target.node["$ref"], target.node)
        return target


def _only_wraps(schema: Schema) -> bool:
    """Whether a schema is one reference with annotations, or with null as the alternative."""
    if not isinstance(schema, dict) or "discriminator" in schema:
        return False
    members = [it for keyword in ("allOf", *UNIONS) for it in schema.get(keyword, ()) if not is_null(it)]
    has_rules = not all(is_annotation(key) or key in ("$ref", "type", "allOf", *UNIONS) for key in schema)
    return not has_rules and len(members) + ("$ref" in schema) == 1 and all(map(_only_wraps, members))
