import os
import shlex
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.sandbox import run_sandboxed
from tests.support.isolation import REAL_DOCKER, bubblewrap, no_docker  # noqa: F401
from tests.support.server import serve


@pytest.fixture
def server():
    with serve({"GET /ping": {"ok": True}}) as server:
        yield server


@pytest.fixture
def run(server, tmp_path):
    """Run the text of a test file against `server`."""

    def run(code, **settings):
        file = tmp_path / "test_it.py"
        file.write_text(dedent(code), "utf-8")
        return run_sandboxed(file, Settings(**{"base_url": server.url} | settings))

    return run


@pytest.fixture(params=["bubblewrap", "bubblewrap-not-root", "docker"])
def backend(request, monkeypatch, tmp_path):
    """The name of each back end that really isolates."""
    if request.param == "docker":
        if not REAL_DOCKER:
            pytest.skip("set LINGTEST_TEST_DOCKER=1 to use this machine's Docker engine")
        return "docker"
    program = request.getfixturevalue("bubblewrap")
    if request.param == "bubblewrap-not-root":
        if os.getuid() != 0:
            pytest.skip("the suite already runs as an ordinary user")
        launcher = tmp_path / "bin" / "bwrap"
        launcher.parent.mkdir()
        command = [sys.executable, "-S", str(Path(__file__).with_name("as_nobody.py")), program]
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        launcher.chmod(0o755)
        monkeypatch.setenv("PATH", str(launcher.parent), prepend=os.pathsep)
        monkeypatch.setattr(os, "getuid", lambda: 65534)
    return "bubblewrap"
