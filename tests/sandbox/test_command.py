import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.server import Reply

PING = "def test_ping(lingtest_client):\n    assert lingtest_client.get('/ping').json() == {'ok': True}\n"
FORK_AND_WAIT = """\
import os, time
def test_wait(lingtest_client):
    if os.fork():
        lingtest_client.get("/ping")
    time.sleep(30)
    os._exit(0)
"""


@pytest.fixture
def sandbox(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def sandbox(code, *flags):
        Path("test_it.py").write_text(code)
        return lingtest("sandbox", "test_it.py", "--base-url", server.url, *flags)

    return sandbox


def test_a_passing_file_exits_0_and_is_never_imported_on_the_host(bubblewrap, sandbox, tmp_path):
    trace = tmp_path / "imported"
    done = sandbox(f"import os\nif os.path.isdir({str(tmp_path)!r}): open({str(trace)!r}, 'w')\n{PING}")
    assert (done.code, trace.exists()) == (0, False), done.text
    (result,) = json.loads(Path("lingtest-sandbox.json").read_text())["results"]
    assert [(each["method"], each["status"]) for each in result["exchanges"]] == [("GET", 200)]


def test_a_failure_exits_1_with_its_exchange_and_no_secret(bubblewrap, sandbox, server):
    server.routes["GET /ping"] = lambda seen: Reply(500, {"echo": seen.headers["X-Api-Key"]})
    code = (
        PING
        + "def test_write(lingtest_client):\n    print('\\x1b[2J')\n    assert lingtest_client.post('/ping').is_error\n"
    )
    done = sandbox(code, "-H", "X-Api-Key: canary-5d2b91", "--read-only", "--junit", "junit.xml")
    assert done.code == 1
    assert "test_it.py::test_ping" in done.out
    assert "< 500 Internal Server Error" in done.out
    assert "1 failed, 1 skipped" in done.out
    assert "\x1b" not in done.out
    assert "canary" not in done.text + Path("lingtest-sandbox.json").read_text() + Path("junit.xml").read_text()
    assert server.lines == ["GET /ping"]


@pytest.mark.parametrize(("code", "words"), [("def test_x(:\n", "SyntaxError"), ("x = 1\n", "nothing was tested")])
def test_a_file_that_tests_nothing_exits_2(bubblewrap, sandbox, code, words):
    done = sandbox(code)
    assert (done.code, words in done.err) == (2, True), done.text


def test_leaving_early_is_not_a_pass(bubblewrap, sandbox):
    assert sandbox(f"{PING}def test_leave():\n    import os\n    os._exit(0)\n").code == 1


def test_without_a_back_end_nothing_runs_and_both_ways_to_get_one_are_told(sandbox, server, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = sandbox(PING)
    assert (done.code, server.lines) == (2, [])
    assert "bubblewrap: " in done.err
    assert "Install and start Docker" in done.err


def descendants(pid):
    children = [
        int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return [*children, *(one for child in children for one in descendants(child))]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_the_sandbox_dies_with_the_command(bubblewrap, server, tmp_path, stop):
    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        pytest.skip("this kernel does not list a process's children")
    running = threading.Event()
    server.routes["GET /ping"] = lambda _: running.set()
    (tmp_path / "test_it.py").write_text(FORK_AND_WAIT)
    command = [sys.executable, "-m", "pytest_lingtest.cli", "sandbox", "test_it.py", "--base-url", server.url]
    # A suite that was started in the background would hand down an ignored SIGINT.
    with subprocess.Popen(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert running.wait(60)
        inside = descendants(process.pid)
        process.send_signal(getattr(signal, stop))
    deadline = time.monotonic() + 10
    while any(map(is_alive, inside)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert len(inside) == 4
    assert not any(map(is_alive, inside))
