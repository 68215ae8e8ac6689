"""What `lingtest run` costs, and what workers gain. Run: python -m tests.benchmarks.run_speed [loop|workers|growth]

Each pair is run in turn against one loopback server, as whole processes with their start-up, and the medians are
compared. The server does as little as it can, so that its time does not hide ours.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

USER = {"id": 1, "name": "Ann", "email": "ann@example.com", "roles": ["admin", "editor"]}
SCHEMA = {
    "type": "object",
    "required": list(USER),
    "properties": {
        "id": {"type": "integer"},
        "name": {"type": "string"},
        "email": {"type": "string", "format": "email"},
        "roles": {"type": "array", "items": {"enum": ["admin", "editor"]}},
    },
}
OPERATION = {"get": {"responses": {"200": {"description": "", "content": {"application/json": {"schema": SCHEMA}}}}}}
BARE_LOOP = """
import sys, httpx
with httpx.Client(base_url=sys.argv[1]) as client:
    for number in range(10_000):
        assert client.get(f"/fast/{number}").status_code == 200
"""


class Answerer(asyncio.Protocol):
    body = json.dumps(USER).encode()
    reply = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if data.startswith(b"GET /slow/"):
            asyncio.get_running_loop().call_later(0.05, self.transport.write, self.reply)
        else:
            self.transport.write(self.reply)


def start_server() -> str:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(Answerer, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def lingtest_run(folder: Path, url: str, speed: str, count: int, workers: int = 1) -> list[str]:
    spec = {"openapi": "3.1.0", "info": {"title": "Users", "version": "1"}, "paths": {"/{speed}/{id}": OPERATION}}
    cases = [{"id": f"c{n}", "method": "GET", "path": f"/{speed}/{n}", "expected_status": 200} for n in range(count)]
    file = folder / f"{speed}-{count}-cases.json"
    file.write_text(json.dumps({"schema_version": 1, "spec": "openapi.json", "cases": cases}, indent=1))
    (folder / "openapi.json").write_text(json.dumps(spec))
    return [
        str(Path(sys.executable).with_name("lingtest")),
        "run",
        str(file),
        f"--base-url={url}",
        f"--workers={workers}",
    ]


def measured(folder: Path, command: Sequence[str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and MB at the peak."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / ".pyc"), "PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(title: str, folder: Path, first: Sequence[str], second: Sequence[str], rounds: int) -> None:
    pairs = [(measured(folder, first), measured(folder, second)) for _ in range(rounds)]
    for index, unit in enumerate(("s on the clock", "s of CPU", "MB")):
        one, other = (median(pair[side][index] for pair in pairs) for side in (0, 1))
        print(f"{title}: {one:.2f} against {other:.2f} {unit} = {one / other:.2f}", flush=True)


def main(wanted: Sequence[str]) -> None:
    url = start_server()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measured(folder, lingtest_run(folder, url, "fast", 1))  # compiles the modules
        many = lingtest_run(folder, url, "fast", 10_000)
        if "loop" in wanted:
            compare("10,000 cases, a bare httpx loop", folder, many, [sys.executable, "-c", BARE_LOOP, url], rounds=5)
        if "workers" in wanted:
            one, sixteen = (lingtest_run(folder, url, "slow", 2_000, workers) for workers in (1, 16))
            compare("2,000 cases at 50 ms, 1 worker and 16", folder, one, sixteen, rounds=3)
        if "growth" in wanted:
            compare("10,000 cases, 1,000", folder, many, lingtest_run(folder, url, "fast", 1_000), rounds=3)


if __name__ == "__main__":
    main(sys.argv[1:] or ["loop", "workers", "growth"])
