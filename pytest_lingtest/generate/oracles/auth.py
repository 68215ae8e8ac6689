"""An operation that the spec protects must refuse a request with no credentials, and one with wrong ones."""

from collections.abc import Container, Iterator, Sequence
from typing import Any, Literal

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles.base_case import BaseCase, Edit
from pytest_lingtest.generate.oracles.unknown_keys import unknown_key
from pytest_lingtest.model import Effect, traits, words
from pytest_lingtest.text.record import ABSENT

REFUSED_CALLERS: dict[str, Literal[False, "invalid"]] = {"no_credentials": False, "wrong_credentials": "invalid"}


def auth_cases(base: BaseCase) -> Iterator[TestCase]:
    """What calibration has seen refused stays so, whatever the spec says."""
    origin = base.case.origin
    confirmed = {variant.id for variant in base.case.variants} if origin and origin.confirmed else set()
    yield from (refused_case(base, name) for name in REFUSED_CALLERS if is_secured(base) or name in confirmed)


def auth_cases_of_skipped(base: BaseCase, skipped: Container[str | None]) -> Iterator[TestCase]:
    """Where a resource cannot be made, or a list may be empty, they name things that do not exist."""
    graph = base.graph
    resources = [graph[name] for name in graph.ancestors(base.step)]
    if all(it.may_write and it.operation.key not in skipped for it in resources):
        yield from auth_cases(base)
        return
    bound = (slot for slot in base.all_slots.values() if not isinstance(slot.value, dict) and owner_of(slot.value))
    edits = [(slot.place, unknown_key(base, slot)) for slot in bound if slot.type != "array"]
    if (
        is_secured(base)
        and all(key is not ABSENT for _, key in edits)
        and not owner_of(dict(base.edited(edits).values))
    ):
        keys = dict.fromkeys(("needs", "let", "capture", "proof", "cleanup"), ABSENT)
        if not any(found.owner == "this" for found in placeholders.find(dict(base.request.values))):
            yield from (refused_case(base, name, edits, **keys) for name in REFUSED_CALLERS)


def is_secured(base: BaseCase) -> bool:
    """A login is public, though a spec may give it the security of the whole API."""
    if _is_login(base):
        return False
    security, schemes = base.operation.security, base.spec.security_schemes
    is_certificate = any(schemes[name].type == "mutualTLS" for names in security for name in names if name in schemes)
    return bool(security) and all(security) and not is_certificate and base.case.auth is not False


def _is_login(base: BaseCase) -> bool:
    """It takes a name and a password, and makes nothing."""
    if base.operation.method != "POST" or base.route.keys or base.step.endpoint.effect != Effect.READS:
        return False
    slots = base.all_slots.values()
    has_password = any("password" in words(slot.name) for slot in slots)
    return has_password and (base.step.endpoint.logs_in or any(map(traits.is_login_name, slots)))


def refused_case(base: BaseCase, name: str, edits: Sequence[Edit] = (), **keys: Any) -> TestCase:
    # HTTP lets a server hide, behind 404, that a forbidden thing exists.
    expected = [401, 403, 404] if base.route.keys else [401, 403]
    return base.variant("auth", name, edits, expected_status=expected, auth=REFUSED_CALLERS[name], **keys)
