"""How a token command is started on Windows. The search for files and the start itself are stand-ins here."""

import subprocess

import pytest

from pytest_lingtest.run.auth import commands
from tests.support.engine import play_one, step

FILES = {
    "gcloud": r"C:\Cloud SDK\gcloud",
    "gcloud.cmd": r"C:\Cloud SDK\gcloud.cmd",
    "vault.exe": r"C:\bin\vault.exe",
    "vault.cmd": r"C:\bin\vault.cmd",
    "C:/tools/token.bat": "C:/tools/token.bat",
    "//files/team/token.CMD": "//files/team/token.CMD",
}


@pytest.fixture
def started(monkeypatch):
    lines = []

    def run(line, *, shell, **_):
        lines.append((line, shell))
        return subprocess.CompletedProcess(line, 0, b"\xef\xbb\xbfthe-token\r\n", b"")

    monkeypatch.setattr(commands, "_ON_WINDOWS", True)
    monkeypatch.setattr(commands.shutil, "which", FILES.get)
    monkeypatch.setattr(commands.subprocess, "run", run)
    return lines


def log_in(server, command):
    return play_one(server.url, step("GET /a"), identities={"default": {"type": "command", "command": command}})


@pytest.mark.parametrize(
    ("command", "line", "shell"),
    [
        (["gcloud", "auth"], r'"C:\Cloud SDK\gcloud.cmd" auth', True),
        (["C:/tools/token", "a&b", "", "x%20y%20", "d\\"], r'"C:\tools\token.bat" "a&b" "" "x%20y%20" "d\\"', True),
        (["//files/team/token.CMD"], r'"\\files\team\token.CMD"', True),
        (["vault", 'a"b'], ("vault", 'a"b'), False),
    ],
)
def test_only_a_batch_file_goes_through_cmd(server, started, command, line, shell):
    log_in(server, command)
    assert (started, server.seen[0].headers["authorization"]) == ([(line, shell)], "Bearer the-token")


@pytest.mark.parametrize("argument", ['a"b', "%PATH%", "a\nb"])
def test_an_argument_that_cmd_would_change_is_refused(server, started, argument):
    assert "gcloud is a batch file, so no argument can hold" in log_in(server, ["gcloud", argument]).error
    assert started == []
