"""What the journal says of a thing: enough to find, prove and remove it later, and no secret."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.auth.authenticator import StepAuth, sender
from pytest_lingtest.run.journal import Entry
from pytest_lingtest.run.resources.things import Thing
from pytest_lingtest.run.target import Target
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec


def journal_entry(thing: Thing, lookup: Callable[[Placeholder], Any], target: Target, spec: Spec | None) -> Entry:
    """Requests stay as they are written. `${env.*}` is read again by the sweep."""
    step, frame, proof = thing.step, thing.frame, thing.step.full_proof
    steps = {
        "cleanup": step.cleanup,
        "if_refused": step.cleanup and step.cleanup.if_refused,
        **(proof.steps if proof else {}),
    }
    if "list" not in steps and step.method == "POST" and spec and spec.called("GET", thing.request.path):
        steps["list"] = Step(method="GET", path=step.path)
    requests = {key: it.step_json() for key, it in steps.items() if it}
    requests = placeholders.rename(requests, frame.own_name, "this")
    known = {}
    for found in placeholders.find(requests):
        if found.owner not in (None, "env", "this"):
            with suppress(CaseError):
                known[str(found)] = lookup(found)
    # A cleanup that waits for a status is for a creation that may return what was there.
    by = proof.by if proof else None if step.cleanup and step.cleanup.after_status else "marker"
    about = {"name": frame.name, "identity": thing.step.identity, "sent": f"{step.method} {thing.request.path}"}
    return {
        "base_url": target.redactor.text(target.base_url),
        **target.redactor.json(about | {"requests": requests, "known": known}),
        "senders": {key: _sender(it, thing, target, spec) for key, it in steps.items() if it},
        "by": by,
        "markers": frame.markers,
        "capture": captures_read(thing),
        "values": own_values(thing, target.redactor),
    }


def _sender(step: Step, thing: Thing, target: Target, spec: Spec | None) -> StepAuth:
    """A sweep has no spec in which to look pins up."""
    operation = spec.called(step.method, step.path, step.operation) if spec and target.settings.identity_for else None
    return sender(target.settings, step.auth, operation, thing.maker_for(step))


def own_values(thing: Thing, redactor: Redactor) -> dict[str, Any]:
    read = _names_read(thing)
    values: dict[str, Any] = redactor.json({name: it for name, it in thing.frame.values.items() if name in read})
    return values


def captures_read(thing: Thing) -> dict[str, str]:
    read = _names_read(thing)
    return {name: source for name, source in thing.step.capture.items() if name in read}


def _names_read(thing: Thing) -> set[str]:
    """Its own values that its cleanup or its proof reads."""
    proof = thing.step.full_proof
    steps = [thing.step.cleanup, *(proof.steps.values() if proof else ())]
    found = placeholders.find([step.step_json() for step in steps if step])
    return {it.name for it in found if it.owner in ("this", thing.frame.own_name)}
