"""A case's values as Python expressions, each placeholder being the variable or the call that gives it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_lingtest.cases.placeholders import Placeholder, parse
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.errors import InputError
from pytest_lingtest.export.source import Code, Names, constant, escaped, listing, mapping, quote_for, quoted

_FRESH = {"uuid": "new_uuid()", "now": "now()"}


class NotExportable(InputError):
    """Plain Python cannot do what a case does."""


@dataclass
class Scope:
    """The names in one function.

    `fixtures` gives each resource's fixture, and `own` the expression of each value of `this`, or of the resource
    `name`. `used` gathers the fixtures that the function must take.
    """

    names: Names
    fixtures: Mapping[str, str] = field(default_factory=dict)
    secrets: Collection[str] | None = None
    name: str = "this"
    is_public: Callable[[Step], bool] = lambda step: False
    own: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    unique: str | None = None

    def use(self, fixture: str) -> str:
        self.used.add(fixture)
        return fixture

    def lookup(self, placeholder: Placeholder) -> str:
        owner, name = placeholder.owner, placeholder.name
        if owner is None:
            if name == "unique":
                self.unique = self.unique or self.names.new("word")
            return _FRESH.get(name) or str(self.unique)
        if owner == "env":
            if self.secrets is not None and name not in self.secrets:
                raise NotExportable(f"{placeholder} reads a variable that the setting `secrets` does not list")
            return f"env({quoted(name)})"
        if owner in ("this", self.name):
            return self.own.get(name, "MISSING")
        if owner != "var" and owner not in self.fixtures:
            raise NotExportable(f"{placeholder} cannot be used here")
        return f"{self.use('variables' if owner == 'var' else self.fixtures[owner])}[{quoted(name)}]"

    def value(self, value: Any) -> Code:
        """A JSON value. A placeholder that is a whole string keeps its type."""
        if isinstance(value, dict):
            return mapping((key, self.value(item)) for key, item in value.items())
        if isinstance(value, list):
            return listing(map(self.value, value))
        if not isinstance(value, str):
            return constant(value)
        pieces = parse(value)
        return self.lookup(pieces[0]) if len(pieces) == 1 and isinstance(pieces[0], Placeholder) else self.text(value)

    def text(self, text: str, wrap: Callable[[str, bool], str] | None = None) -> str:
        """An expression whose value is text. `wrap` takes a placeholder's expression, and whether that is text."""
        pieces = parse(text)
        literal = "".join(piece for piece in pieces if isinstance(piece, str))
        filled = [
            (wrap or as_text)(self.lookup(piece), piece.owner in (None, "env"))
            for piece in pieces
            if isinstance(piece, Placeholder)
        ]
        if not filled:
            return quoted(literal)
        if len(pieces) == 1:
            return filled[0]
        # Only names of values stand between quotes in these expressions, and no name holds a quote.
        inner = iter(expression.replace('"', "'") for expression in filled)
        quote = '"' if any('"' in expression for expression in filled) else quote_for(literal)
        body = "".join(
            escaped(piece, quote).replace("{", "{{").replace("}", "}}")
            if isinstance(piece, str)
            else f"{{{next(inner)}}}"
            for piece in pieces
        )
        return f"f{quote}{body}{quote}"


def as_text(expression: str, is_text: bool) -> str:
    return expression if is_text else f"text({expression})"
