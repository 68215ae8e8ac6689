import pytest

from pytest_lingtest.spec.load import parse_spec
from tests.support.item_api import ITEM_SPEC


@pytest.fixture(scope="session")
def spec():
    return parse_spec(ITEM_SPEC, "items.json")
