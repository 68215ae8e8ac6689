"""Start a server with no data, wait until it answers, and stop it."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from tests.benchmarks.servers import BenchmarkError
from tests.benchmarks.servers.catalog import ORIGIN, Server
from tests.benchmarks.servers.data import create

START_SECONDS = 300


@contextlib.contextmanager
def running(server: Server, server_bin: Path, folder: Path) -> Iterator[httpx.Client]:
    """Yield a client that is logged in, and whose requests do not go through the counting proxy."""
    folder.mkdir(parents=True)
    for name, text in server.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    environment = {
        **os.environ,
        "PATH": f"{server_bin}:{os.environ['PATH']}",
        "HOME": str(folder),
        **{name: value.format(folder=folder) for name, value in server.environment.items()},
    }
    log = folder / "server.log"
    with log.open("ab") as output, httpx.Client(base_url=ORIGIN + server.base_path, timeout=60) as client:
        options = {"cwd": folder, "env": environment, "stdout": output, "stderr": output}
        for command in server.setup_commands:
            if subprocess.run(command.split(), **options).returncode:
                raise failure("the server's setup failed", log)
        token = log.read_text("utf-8").split()[-1] if server.setup_commands else ""
        process = subprocess.Popen(server.start_command.split(), start_new_session=True, **options)
        try:
            _wait_until_ready(process, client, server.ready_path, log)
            if server.sign_up:
                create(client, server.sign_up)
            if server.authorization:
                client.headers["Authorization"] = server.authorization.format(token=token)
            yield client
            if process.poll() is not None:
                raise failure("the server exited during the measurement", log)
        finally:
            # Its data is never used again, so it needs no orderly shutdown.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            _require_gone(client)


def failure(message: str, log: Path) -> BenchmarkError:
    last_lines = log.read_text("utf-8", errors="replace").splitlines()[-10:]
    return BenchmarkError("\n  ".join([f"{message}. The end of {log}:", *last_lines]))


def _answers(client: httpx.Client) -> bool:
    try:
        client.get("/")
    except httpx.TransportError:
        return False
    return True


def _wait_until_ready(process: subprocess.Popen, client: httpx.Client, ready_path: str, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not _answers(client) or (ready_path and not client.get(ready_path).is_success):
        if process.poll() is not None or time.monotonic() > deadline:
            raise failure("the server did not start", log)
        time.sleep(0.25)


def _require_gone(client: httpx.Client) -> None:
    if _answers(client):
        raise BenchmarkError("the server still answers after it was stopped, so the next one would not be fresh")
