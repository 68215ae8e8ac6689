"""An operation that the spec protects must refuse a request with no credentials, and one with wrong ones."""

from collections.abc import Iterator
from typing import Literal

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.oracles.base_case import BaseCase

REFUSED_CALLERS: dict[str, Literal[False, "invalid"]] = {"no_credentials": False, "wrong_credentials": "invalid"}


def auth_cases(base: BaseCase) -> Iterator[TestCase]:
    """What calibration has seen refused stays so, whatever the spec says."""
    origin = base.case.origin
    confirmed = {variant.id for variant in base.case.variants} if origin and origin.confirmed else set()
    yield from (refused_case(base, name) for name in REFUSED_CALLERS if is_secured(base) or name in confirmed)


def is_secured(base: BaseCase) -> bool:
    security, schemes = base.operation.security, base.spec.security_schemes
    is_certificate = any(schemes[name].type == "mutualTLS" for names in security for name in names if name in schemes)
    return bool(security) and all(security) and not is_certificate and base.case.auth is not False


def refused_case(base: BaseCase, name: str) -> TestCase:
    # HTTP lets a server hide, behind 404, that a forbidden thing exists.
    expected = [401, 403, 404] if base.route.keys else [401, 403]
    return base.variant("auth", name, expected_status=expected, auth=REFUSED_CALLERS[name])
