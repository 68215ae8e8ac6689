"""Keeps what a pytest fixture chose out of a snapshot's constants, since the next session's fixture may choose anew."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_lingtest.model import traits, words
from pytest_lingtest.run.checks.snapshot import is_same, type_of
from pytest_lingtest.snapshot.fields import Rule
from pytest_lingtest.text.snapshot_paths import steps_in


def without_fixture_constants(
    rules: Mapping[str, Rule], fields: Sequence[Mapping[str, Any]], *, is_about_a_fixture: bool
) -> dict[str, Rule]:
    """`fields` are those of the fixtures' things. A constant stays only at the top of a thing that a request made."""

    def may_be_a_fixtures(path: str, rule: Rule) -> bool:
        steps = [step for step in steps_in(path)[1:] if not (isinstance(step, str) and traits.is_envelope(step))]
        if is_about_a_fixture or len(steps) != 1 or "count" in rule:
            return True
        ending = words(str(steps[0]))[-1:]
        return any(
            words(name)[-1:] == ending and is_same(it, rule["equals"]) for one in fields for name, it in one.items()
        )

    return {
        path: _as_a_type(rule) if rule.keys() & {"equals", "count"} and may_be_a_fixtures(path, rule) else rule
        for path, rule in rules.items()
    }


def _as_a_type(rule: Rule) -> Rule:
    """A null says nothing of the type."""
    kind = "array" if "count" in rule else type_of(rule["equals"])
    rest = {key: value for key, value in rule.items() if key not in ("equals", "count")}
    return rest if kind == "null" else rest | {"type": kind}
