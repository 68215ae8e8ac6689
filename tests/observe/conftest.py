import pytest

from tests.support.observed import ObservedProject


@pytest.fixture
def project(pytester, monkeypatch):
    return ObservedProject(pytester, monkeypatch)
