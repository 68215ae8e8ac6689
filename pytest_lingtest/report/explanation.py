"""The API model for a person, for a program, and as a diagram."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pytest_lingtest.generate.explanation import ExplainedInput, ExplainedOperation, Explanation
from pytest_lingtest.model import Entity, Evidence, RoleKind
from pytest_lingtest.report.text import printable


def render_json(explanation: Explanation) -> dict[str, Any]:
    """Each piece of evidence is a rule's name, and `rules` has the reason for each."""
    rules: dict[str, str] = {}

    def with_rule_names(fields: list[tuple[str, Any]]) -> Any:
        found = dict(fields)
        if "rule" not in found:
            return found
        rules[found["rule"]] = found["reason"]
        return found["rule"]

    operations = {key: asdict(it, dict_factory=with_rule_names) for key, it in explanation.operations.items()}
    return {"entities": [*map(asdict, explanation.entities)], "operations": operations, "rules": rules}


def render_text(explanation: Explanation) -> str:
    rules: dict[str, str] = {}
    blocks = [[*_entity(entity)] for entity in explanation.entities]
    blocks += [[key, *_operation(operation, rules)] for key, operation in explanation.operations.items()]
    blocks.append(["Rules", *(f"  {rule}: {reason}" for rule, reason in sorted(rules.items()))])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def render_mermaid(explanation: Explanation) -> str:
    """A box for each entity, with an arrow from its parent."""
    nodes = {entity.name: f"e{number}" for number, entity in enumerate(explanation.entities)}
    lines = ["flowchart LR"]
    for entity in explanation.entities:
        keys = " ".join(f"{{{key}}}" for key in entity.keys)
        verbs = ", ".join(verb for verb, operations in entity.operations.items() if operations)
        label = "<br>".join(map(_mermaid_text, filter(None, (entity.name, keys, verbs))))
        lines.append(f'  {nodes[entity.name]}["{label}"]')
    lines += [f"  {nodes[it.parent]} --> {nodes[it.name]}" for it in explanation.entities if it.parent in nodes]
    return "\n".join(lines)


def _mermaid_text(text: str) -> str:
    return re.sub(r"[^\w ,.{}-]", lambda found: f"#{ord(found[0])};", text)


def _entity(entity: Entity) -> Iterator[str]:
    yield f"Entity {entity.name}" + (f", in {entity.parent}" if entity.parent else "")
    fields = {"writable": entity.writable, "read-only": entity.read_only, "secret": entity.secret}
    rows = {"keys": entity.keys, **fields, **entity.operations}
    yield from (_row(label, ", ".join(items)) for label, items in rows.items() if items)


def _operation(operation: ExplainedOperation, rules: dict[str, str]) -> Iterator[str]:
    yield _row("effect", f"{operation.effect} {_cite(rules, operation.evidence, operation.producer_evidence)}")
    yield _row("", f"pin under [effects]: {operation.pin}")
    for each in operation.inputs:
        yield from _input(each, rules)
    after = {"cleanup": operation.cleanup, "skipped": operation.skip, "to send": operation.remedy}
    yield from (_row(label, text) for label, text in after.items() if text)


def _input(each: ExplainedInput, rules: dict[str, str]) -> Iterator[str]:
    if key := each.key:
        origin = "".join(f"{word}{text}" for word, text in ((", from ", key.producer), (" at ", key.capture)) if text)
        yield _row(each.role, f"{each.place}: {key.source}{origin} {_cite(rules, key.evidence)}")
        yield _row("", f'pin under [producers] or [values]: "{key.pin}"')
    elif each.role != RoleKind.VALUE:
        yield _row(each.role, f"{each.place} {_cite(rules, each.evidence)}")


def _cite(rules: dict[str, str], *evidence: Evidence | None) -> str:
    """The names of some rules, whose reasons are added to `rules`."""
    cited = {each.rule: each.reason for each in evidence if each}
    rules.update(cited)
    return f"({', '.join(cited)})"


def _row(label: str, text: str) -> str:
    return f"  {label:<11}{text}"
