"""Fixtures for the tests that start a sandbox."""

import os
import shutil

import pytest

from pytest_lingtest.errors import SandboxError
from pytest_lingtest.sandbox.bubblewrap import Bubblewrap

REAL_DOCKER = os.environ.get("LINGTEST_TEST_DOCKER") == "1"


@pytest.fixture(autouse=True)
def no_docker(request, monkeypatch):
    """Keeps the SDK away from the machine's own engine, unless a test is for it and the user has opted in."""
    if not (REAL_DOCKER and "docker" in getattr(getattr(request.node, "callspec", None), "params", {}).values()):
        # Not a missing socket: the SDK leaks its own when it cannot connect, and the warning fails some later test.
        monkeypatch.setenv("DOCKER_HOST", "none://")


@pytest.fixture(scope="session")
def bubblewrap():
    """The path of a bwrap that works."""
    try:
        Bubblewrap()
    except SandboxError as error:
        pytest.skip(f"bubblewrap: {error}")
    return shutil.which("bwrap")
