"""Makes the resources that steps need, shares them where that is safe, and removes them."""

from pytest_lingtest.run.resources.fixtures import Fixtures
from pytest_lingtest.run.resources.open_scopes import OpenScopes
from pytest_lingtest.run.resources.performer import Outcome
from pytest_lingtest.run.resources.scope import ResourceError, Scope
from pytest_lingtest.run.resources.things import remaining

__all__ = ["Fixtures", "OpenScopes", "Outcome", "ResourceError", "Scope", "remaining"]
