"""The rules of the diff. Their ids are stable: teams override levels by id."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pytest_lingtest.errors import InputError
from pytest_lingtest.text.wording import suggestion

Level = Literal["breaking", "warning", "safe"]
LEVELS: tuple[Level, ...] = get_args(Level)

_UNDIRECTED: dict[str, Level] = {
    "base-path-changed": "warning",
    "operation-added": "safe",
    "operation-removed": "breaking",
    "operation-removed-before-sunset": "breaking",
    "operation-removed-after-sunset": "safe",
    "sunset-moved-earlier": "warning",
    "operation-deprecated": "safe",
    "operation-id-changed": "safe",
    "operation-unreadable": "warning",
    "server-added": "safe",
    "server-removed": "warning",
    "server-changed": "breaking",
    "server-host-changed": "warning",
    "callback-added": "safe",
    "callback-removed": "breaking",
    "callback-url-changed": "breaking",
    "sent-credentials-added": "safe",
    "sent-credentials-removed": "breaking",
    "security-added": "breaking",
    "security-removed": "safe",
    "security-option-added": "safe",
    "security-option-removed": "breaking",
    "security-scope-added": "breaking",
    "security-scope-removed": "safe",
    "status-added": "safe",
    "status-removed": "safe",
    "success-status-added": "warning",
    "success-status-removed": "breaking",
}

# Each is two rules, request-NAME and response-NAME: a client must still be allowed to send all that it sent, and must
# not be given anything that it was never told of. A response's parameters are its headers.
_DIRECTED: dict[str, tuple[Level, Level]] = {
    "parameter-added": ("safe", "safe"),
    "required-parameter-added": ("breaking", "safe"),
    "parameter-removed": ("warning", "warning"),
    "required-parameter-removed": ("warning", "breaking"),
    "parameter-became-list": ("safe", "breaking"),
    "parameter-style-changed": ("breaking", "breaking"),
    "reserved-allowed": ("safe", "warning"),
    "reserved-forbidden": ("warning", "safe"),
    "removed-before-sunset": ("breaking", "breaking"),
    "removed-after-sunset": ("safe", "safe"),
    "body-added": ("safe", "safe"),
    "required-body-added": ("breaking", "safe"),
    "body-removed": ("warning", "breaking"),
    "media-type-added": ("safe", "safe"),
    "media-type-removed": ("breaking", "breaking"),
    "part-media-type-added": ("safe", "warning"),
    "part-media-type-removed": ("breaking", "safe"),
    "part-media-type-changed": ("breaking", "breaking"),
    "part-style-changed": ("breaking", "breaking"),
    "property-added": ("safe", "safe"),
    "required-property-added": ("breaking", "safe"),
    "property-removed": ("warning", "warning"),
    "required-property-removed": ("warning", "breaking"),
    "became-required": ("breaking", "safe"),
    "became-optional": ("safe", "breaking"),
    "became-forbidden": ("breaking", "safe"),
    "became-allowed": ("safe", "safe"),
    "became-nullable": ("safe", "breaking"),
    "became-not-nullable": ("breaking", "safe"),
    "became-deprecated": ("safe", "safe"),
    "type-changed": ("breaking", "breaking"),
    "type-narrowed": ("breaking", "safe"),
    "type-widened": ("safe", "breaking"),
    "format-added": ("breaking", "safe"),
    "format-removed": ("safe", "warning"),
    "format-changed": ("breaking", "breaking"),
    "format-narrowed": ("breaking", "safe"),
    "format-widened": ("safe", "breaking"),
    "enum-added": ("breaking", "safe"),
    "enum-removed": ("safe", "warning"),
    "enum-replaced": ("breaking", "breaking"),
    "enum-value-added": ("safe", "warning"),
    "enum-value-removed": ("breaking", "safe"),
    "extensible-enum-value-added": ("safe", "safe"),
    "bound-tightened": ("breaking", "safe"),
    "bound-loosened": ("safe", "warning"),
    "pattern-added": ("breaking", "safe"),
    "pattern-removed": ("safe", "warning"),
    "pattern-changed": ("warning", "warning"),
    "default-changed": ("warning", "safe"),
    "variant-added": ("safe", "warning"),
    "variant-removed": ("breaking", "safe"),
    "variants-overlap": ("breaking", "safe"),
    "discriminator-added": ("warning", "safe"),
    "discriminator-removed": ("safe", "warning"),
    "discriminator-changed": ("breaking", "breaking"),
    "constraint-added": ("breaking", "safe"),
    "constraint-removed": ("safe", "warning"),
    "constraint-changed": ("warning", "warning"),
}

RULES: Mapping[str, Level] = _UNDIRECTED | {
    f"{direction}-{name}": level
    for name, levels in _DIRECTED.items()
    for direction, level in zip(("request", "response"), levels, strict=True)
}


@dataclass(frozen=True, slots=True)
class Difference:
    """A directed rule's name without its direction, what happened, and where, as the tail of a JSONPath."""

    name: str
    detail: str
    path: str = ""


@dataclass(frozen=True, slots=True)
class Finding:
    """A change without its level. `body_path` is set for one inside a response's body."""

    rule: str
    message: str
    body_path: str | None = None

    def within(self, callback: str) -> "Finding":
        """The same change in a callback, which is no part of the response that a case gets."""
        return Finding(self.rule, callback + self.message)


@dataclass(frozen=True, slots=True)
class Change:
    """One change to one operation. `cases` names the committed cases that it touches, where those were given."""

    rule: str
    level: Level
    operation: str
    message: str
    cases: tuple[str, ...] | None = None

    def to_json(self) -> dict[str, Any]:
        fields = {"rule": self.rule, "level": self.level, "operation": self.operation, "message": self.message}
        return fields if self.cases is None else fields | {"cases": list(self.cases)}


def levels_with(overrides: Mapping[str, str]) -> dict[str, Level]:
    """The level of every rule, after a team's overrides."""
    levels = dict(RULES)
    for rule, wanted in overrides.items():
        if rule not in RULES:
            remedy = suggestion(rule, RULES) or "docs/reference/diff-rules.md lists the rules."
            raise InputError(f'there is no rule "{rule}"', where="diff_levels", remedy=remedy)
        level = next((level for level in LEVELS if level == wanted), None)
        if level is None:
            remedy = "Use breaking, warning or safe."
            raise InputError(f"{wanted!r} is not a level", where=f"diff_levels.{rule}", remedy=remedy)
        levels[rule] = level
    return levels
