"""`$dynamicRef`, resolved while a schema is read.

Its target depends on the resources that were entered on the way to it. So a schema that can reach one is read once for
each way in which the anchors are bound, as a compiler instantiates a generic type.
"""

from contextlib import suppress
from typing import Any

from pytest_lingtest.spec.references import References, SpecError
from pytest_lingtest.spec.scopes import Target

Bindings = dict[str, Target]
"""By name, the outermost `$dynamicAnchor` in scope."""


class DynamicUse:
    """Says which schemas depend on their bindings. The others keep one definition, under their own name."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._dependent: set[int] = set()
        self._independent: set[int] = set()

    def reaches_dynamic_reference(self, schema: Any) -> bool:
        pending, seen = [schema], set()
        for node in pending:
            if not isinstance(node, dict | list) or id(node) in seen or id(node) in self._independent:
                continue
            seen.add(id(node))
            if id(node) in self._dependent or (isinstance(node, dict) and isinstance(node.get("$dynamicRef"), str)):
                self._dependent.add(id(schema))
                return True
            pending += node.values() if isinstance(node, dict) else node
            if isinstance(node, dict) and "$ref" in node:
                with suppress(SpecError):
                    pending.append(self._references.lookup(node["$ref"], node).node)
        self._independent |= seen
        return False
