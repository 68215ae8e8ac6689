"""Removes what ended runs left on a server, by their journals. Each thing is proven to be theirs afresh."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.cases.placeholders import Placeholder, find
from pytest_lingtest.cases.steps import STATE_REFUSALS, Cleanup, Step, status_matches
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run import journal
from pytest_lingtest.run.expansion import Unset, environment_variable, fresh_value
from pytest_lingtest.run.journal import Entry
from pytest_lingtest.run.request import Request, build_request
from pytest_lingtest.run.resources import ownership
from pytest_lingtest.run.resources.proofs import Reader, found_by_marker
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.secrets.redact import is_distinctive


@dataclass
class Swept:
    """`removed` has the requests that were sent, or in a dry run would be. `failed` stay in the journal."""

    removed: list[str] = field(default_factory=list)
    gone: int = 0
    not_found: list[Leftover] = field(default_factory=list)
    failed: list[Leftover] = field(default_factory=list)


class _NotFound(Exception):
    """The thing cannot be found, or not proven to be the run's."""


def sweep(target: Target, *, dry_run: bool) -> Swept:
    swept, base_url = Swept(), target.redactor.text(target.base_url)
    for entries in journal.ended_runs(journal.journal_folder(target.settings), rewrite=not dry_run):
        ours = {number: entry for number, entry in entries.items() if entry["base_url"] == base_url}
        found: dict[int, tuple[_Thing, Request]] = {}
        for number, entry in ours.items():  # parents first, since a child may be proven by its parent
            try:
                if request := (thing := _Thing(entry, target)).removal(
                    has_own_parent=not found.keys().isdisjoint(entry["parents"])
                ):
                    found[number] = thing, request
                    continue
                swept.gone += 1
            except _NotFound as why:
                if found.keys().isdisjoint(entry["parents"]):  # else it goes with its parent
                    swept.not_found.append(_leftover(entry, entry["sent"], str(why), target))
            except CaseError as error:
                swept.failed.append(_leftover(entry, entry["sent"], str(error), target))
                continue
            del entries[number]
        for number, (thing, request) in reversed(found.items()):
            if _remove(ours[number], request, thing, target, swept, dry_run=dry_run):
                del entries[number]
    return swept


def _remove(entry: Entry, request: Request, thing: "_Thing", target: Target, swept: Swept, *, dry_run: bool) -> bool:
    line, cleanup = f"{request.method} {request.target}", Cleanup.model_validate(_request(entry, "cleanup"))
    try:
        status = 200 if dry_run else target.send(request, SendOptions(cleanup.auth, cleanup=True)).status
        if status in STATE_REFUSALS and thing.release():
            status = target.send(request, SendOptions(cleanup.auth, cleanup=True)).status
    except CaseError as error:
        swept.failed.append(_leftover(entry, line, str(error), target))
        return False
    if status in (404, 410) and thing.is_listed():
        swept.not_found.append(_leftover(entry, line, f"the server answered {status}, and still lists it", target))
    elif status in (404, 410):
        swept.gone += 1
    elif dry_run or status_matches(cleanup.expected_status, status):
        swept.removed.append(target.redactor.text(line))
    else:
        swept.failed.append(_leftover(entry, line, f"the server answered {status}", target))
        return False
    return True


def _request(entry: Entry, key: str) -> dict[str, Any]:
    """One of its requests, with who sends it. An older journal has one identity for all."""
    return {**entry["requests"][key], "auth": entry.get("senders", {}).get(key, entry["identity"])}


def _leftover(entry: Entry, request: str, reason: str, target: Target) -> Leftover:
    signs = ", ".join(
        [*(f"{name} {value}" for name, value in entry["values"].items()), f"marker {entry['markers'][0]}"]
    )
    return Leftover(
        name=entry["name"], request=target.redactor.text(f"{request} ({signs})"), reason=target.redactor.text(reason)
    )


class _Thing:
    def __init__(self, entry: Entry, target: Target) -> None:
        self._entry, self._target, self._values = entry, target, dict(entry["values"])
        self._steps = {key: Step.model_validate(_request(entry, key)) for key in entry["requests"]}
        self._reader = Reader(target, self._lookup, self._send)

    def removal(self, *, has_own_parent: bool) -> Request | None:
        """The request that removes it, or None if it is gone."""
        entry = self._entry
        if "cleanup" not in self._steps:
            raise _NotFound("no way to delete it is known")
        request = self._cleanup()
        if request and self._is_proven_by_its_key(request, has_own_parent):
            return request
        if entry["by"] not in ("marker", "key", "parent"):
            raise _NotFound("it has no marker by which to tell it from other things")
        if request and "read" in self._steps:
            thing = self._reader.read(self._steps["read"], waits=False)
            if thing is None and entry.get("proven"):
                return None
            if ownership.find_marked([thing], entry["markers"]):
                return request
        if "list" not in self._steps:
            raise _NotFound("no read shows its marker, and the API has no list of such things")
        if found := found_by_marker(entry["markers"], entry["capture"], self._steps, self._reader):
            self._values |= found
            return self._cleanup()
        raise _NotFound("its list shows no key with its marker; it may never have been made")

    def is_listed(self) -> bool:
        with suppress(CaseError):
            listing = self._reader.list(self._steps["list"]) if "list" in self._steps else None
            return ownership.find_marked(listing, self._entry["markers"]) is not None
        return False

    def release(self) -> bool:
        """Send the step after which a refused cleanup may work."""
        step = self._steps.get("if_refused")
        options = SendOptions(step.auth if step else None, cleanup=True)
        return step is not None and self._target.send(build_request(step, self._lookup), options).status < 300

    def _is_proven_by_its_key(self, request: Request, has_own_parent: bool) -> bool:
        """A key that was proven then is still the same thing's, unless it is of a sort that servers use again."""
        entry = self._entry
        named = unquote(request.path) + request.content.decode(errors="replace") * (request.method == "POST")
        if ownership.is_marked(named, [*entry["markers"], *entry["parent_markers"]]):
            return True
        keys = [self._values[it.name] for it in find(entry["requests"]["cleanup"]) if it.owner == "this"]
        is_lasting = bool(keys) and isinstance(key := keys[-1], str) and not key.isdigit() and is_distinctive(key)
        return bool(entry.get("proven")) and (is_lasting or (entry["by"] == "parent" and has_own_parent))

    def _cleanup(self) -> Request | None:
        try:
            return build_request(self._steps["cleanup"], self._lookup)
        except Unset:
            return None

    def _send(self, step: Step, request: Request) -> Response:
        response = self._target.send(request, SendOptions(step.auth))
        if response.status >= 400 and response.status not in (404, 405, 410):
            raise CaseError(f"{request.method} {request.path} was answered {response.status}")
        return response

    def _lookup(self, placeholder: Placeholder) -> Any:
        owner, name = placeholder.owner, placeholder.name
        if owner is None:
            return self._entry["markers"][0] if name == "unique" else fresh_value(name)
        if owner == "env" and name in self._target.settings.secrets:
            self._target.redactor.add(secret := environment_variable(name), name)
            return secret
        value = self._values.get(name) if owner == "this" else self._entry["known"].get(str(placeholder))
        if value is None or value == "[redacted]":
            raise Unset(f"the journal has no value for {placeholder}")
        return value
