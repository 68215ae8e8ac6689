"""A case's values as Python expressions. A placeholder becomes a variable or a call."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_lingtest.cases.placeholders import Placeholder, parse
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.errors import InputError
from pytest_lingtest.export.source import Names, dict_of, escaped, list_of, literal
from pytest_lingtest.run.auth.authenticator import StepAuth

_BUILT_IN = {"uuid": "new_uuid()", "now": "now()"}


class NotExportable(InputError):
    """Plain Python cannot do what a case does."""


@dataclass
class Scope:
    """The names in one function.

    `fixtures` maps each resource to its fixture. `own` maps each value of `this`, or of the resource `name`, to its
    expression. `used` collects the fixtures that become parameters. `unique` is the variable for `${unique}`.
    `usual_sender` takes a step and the maker of its thing, and says who sends the step if it names nobody.
    `from_fixtures` are the resources that the project's own fixtures give, and `users_fixtures` those as parameters.
    """

    names: Names
    fixtures: Mapping[str, str] = field(default_factory=dict)
    secrets: Collection[str] | None = None
    name: str = "this"
    is_public: Callable[[Step], bool] = lambda step: False
    next_error: Callable[[Step], Exception | None] = lambda step: None
    usual_sender: Callable[[Step, str | None], StepAuth] = lambda step, maker: maker
    from_fixtures: Collection[str] = ()
    users_fixtures: Sequence[str] = ()
    own: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    unique: str | None = None

    def use(self, fixture: str) -> str:
        self.used.add(fixture)
        return fixture

    def preamble(self) -> list[str]:
        """The statements that the function starts with. Call it after the others are written."""
        return [f"{self.unique} = unique()"] if self.unique else []

    def lookup(self, placeholder: Placeholder) -> str:
        owner, name = placeholder.owner, placeholder.name
        if owner is None:
            if name == "unique":
                self.unique = self.unique or self.names.new("word")
            if ":" in name:
                return "random_{}({})".format(*name.split(":"))
            return _BUILT_IN.get(name) or str(self.unique)
        if owner == "env":
            if self.secrets is not None and name not in self.secrets:
                raise NotExportable(f"{placeholder} reads a variable that the setting `secrets` does not list")
            return f"env({literal(name)})"
        if owner in ("this", self.name):
            return self.own.get(name, "MISSING")
        if owner != "var" and owner not in self.fixtures:
            raise NotExportable(f"{placeholder} cannot be used here")
        return f"{self.use('variables' if owner == 'var' else self.fixtures[owner])}[{literal(name)}]"

    def value(self, value: Any) -> str:
        """A JSON value. A placeholder that is a whole string keeps its type."""
        if isinstance(value, dict):
            return dict_of((key, self.value(item)) for key, item in value.items())
        if isinstance(value, list):
            return list_of(map(self.value, value))
        if not isinstance(value, str):
            return literal(value)
        pieces = parse(value)
        return self.lookup(pieces[0]) if len(pieces) == 1 and isinstance(pieces[0], Placeholder) else self.text(value)

    def text(self, text: str, wrap: Callable[[str, bool], str] | None = None) -> str:
        """An expression whose value is text. `wrap` takes a placeholder's expression, and whether that is text."""
        pieces = parse(text)
        expressions = [
            (wrap or as_text)(self.lookup(piece), piece.owner in (None, "env"))
            for piece in pieces
            if isinstance(piece, Placeholder)
        ]
        if not expressions:
            return literal("".join(map(str, pieces)))
        if len(pieces) == 1:
            return expressions[0]
        # Python 3.11 allows no double quote in these expressions. `literal` writes names in single quotes.
        body = "".join(
            escaped(piece).replace("{", "{{").replace("}", "}}")
            if isinstance(piece, str)
            else f"{{{expressions.pop(0)}}}"
            for piece in pieces
        )
        return f'f"{body}"'


def as_text(expression: str, is_text: bool) -> str:
    return expression if is_text else f"text({expression})"
