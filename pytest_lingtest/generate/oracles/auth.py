"""An operation that the spec protects must refuse a request with no credentials, and one with wrong ones."""

from collections.abc import Iterator
from functools import partial

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.oracles.base_case import BaseCase


def auth_cases(base: BaseCase) -> Iterator[TestCase]:
    security, schemes = base.operation.security, base.spec.security_schemes
    is_certificate = any(schemes[name].type == "mutualTLS" for names in security for name in names if name in schemes)
    if not security or not all(security) or is_certificate or base.case.auth is False:
        return
    # HTTP lets a server hide, behind 404, that a forbidden thing exists.
    expected = [401, 403, 404] if base.route.keys else [401, 403]
    refused = partial(base.variant, "auth", expected_status=expected)
    yield refused("no credentials", auth=False)
    yield refused("wrong credentials", auth="invalid")
