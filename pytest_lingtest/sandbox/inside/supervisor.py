"""Process 1 of a sandbox: it starts pytest under the caps, and relays its HTTP requests to the host.

It speaks to the host in lines of JSON on stdin and stdout, which is the sandbox's only link to the outside.
The kernel ends every other process when this one exits, and it exits when the host goes away.
"""

import base64
import contextlib
import ctypes
import json
import os
import queue
import resource
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import IO, Any, NoReturn

MB = 1024 * 1024
MAX_FILES = 10_000
MAX_OPEN_FILES = 256
PR_SET_DUMPABLE = 4
OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")  # cgroup v2, and v1

_stdout_lock = threading.Lock()
_replies: queue.Queue[dict[str, Any]] = queue.Queue()


def send(**message: Any) -> None:
    with _stdout_lock:
        print(json.dumps(message), flush=True)


def finish(**outcome: Any) -> NoReturn:
    send(kind="end", **outcome)
    os._exit(0)


def listen() -> None:
    for line in sys.stdin.buffer:
        _replies.put(json.loads(line))
    os._exit(1)


class Relay(BaseHTTPRequestHandler):
    """Hands each request to the host, whatever its method. The reporter's events use a method of their own."""

    timeout = 10
    max_body = 0

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self.relay

    def relay(self) -> None:
        body = self.read_body()
        if body is None:
            self.send_error(413, "The request is too large for the sandbox")
        elif self.command == "LINGTEST":
            send(kind="event", **json.loads(body))
            self.answer(204, [], b"")
        else:
            encoded = base64.b64encode(body).decode()
            send(kind="request", method=self.command, path=self.path, headers=self.headers.items(), body=encoded)
            reply = _replies.get()
            if reply["status"]:  # without one, the connection just closes, as the target's did
                self.answer(reply["status"], reply["headers"], base64.b64decode(reply["body"]))

    def read_body(self) -> bytes | None:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            size = int(self.headers.get("Content-Length", 0))
            return self.rfile.read(size) if 0 <= size <= self.max_body else None
        body = b""
        while size := int(self.rfile.readline(100).split(b";")[0], 16):
            if not 0 < size <= self.max_body - len(body):
                return None
            body += self.rfile.read(size)
            self.rfile.readline(100)
        self.rfile.readline(100)
        return body

    def answer(self, status: int, headers: list[list[str]], body: bytes) -> None:
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value.encode().decode("latin-1"))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The host keeps the log."""


class Server(HTTPServer):
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A malformed request only closes its own connection."""


def start(job: dict[str, Any], port: int) -> "subprocess.Popen[bytes]":
    limits = {
        resource.RLIMIT_AS: job["memory_mb"] * MB,
        resource.RLIMIT_CPU: job["cpu"] + 1,  # a last resort: `watch` notices first, and names the cap
        resource.RLIMIT_NPROC: job["processes"],
        resource.RLIMIT_FSIZE: job["disk_mb"] * MB,
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_MSGQUEUE: 0,
    }
    if job["counted_by_cgroup"]:
        del limits[resource.RLIMIT_NPROC]  # it would count this user's processes in other containers too

    def confine() -> None:
        for kind, wanted in limits.items():
            ceiling = resource.getrlimit(kind)[1]
            value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
            resource.setrlimit(kind, (value, value))

    for name, text in job["files"].items():
        Path("/tmp", name).write_text(text, "utf-8")
        Path("/tmp", name).chmod(0o444)
    # The kernel exempts root from the cap on processes, so the tests get a user of their own.
    user = job["spare_uid"] if os.getuid() == 0 else None
    tests = subprocess.Popen(
        [sys.executable, *job["arguments"]],
        cwd="/tmp",
        env={**os.environ, **job["environment"], "LINGTEST_BASE_URL": f"http://127.0.0.1:{port}{job['base_path']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        user=user,
        group=user,
        extra_groups=None if user is None else [],
        preexec_fn=confine,
    )
    with contextlib.suppress(OSError):  # when memory runs out, the kernel must leave this process to report it
        Path(f"/proc/{tests.pid}/oom_score_adj").write_text("1000")
    return tests


def pass_output(stream: IO[bytes]) -> None:
    while chunk := os.read(stream.fileno(), 65536):
        send(kind="output", data=base64.b64encode(chunk).decode())


def killed_for_memory() -> bool:
    """Whether the kernel has killed a process of our control group. That also counts memory outside any process."""
    for path in OOM_COUNTERS:
        with contextlib.suppress(OSError):
            counters = dict(line.split() for line in Path(path).read_text().splitlines())
            return counters.get("oom_kill", "0") != "0"
    return False


def exceeded(job: dict[str, Any]) -> str | None:
    """The cap that the processes exceed in total, if any. The kernel's limits apply to each process alone."""
    ticks = pages = 0
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit():
            with contextlib.suppress(OSError, IndexError):
                fields = (entry / "stat").read_bytes().rpartition(b")")[2].split()
                ticks += sum(map(int, fields[11:15]))
                pages += int(fields[21]) if entry.name != "1" else 0
    disk = os.statvfs("/tmp")
    is_exceeded = {
        "cpu": ticks / os.sysconf("SC_CLK_TCK") > job["cpu"],
        "memory": pages * resource.getpagesize() > job["memory_mb"] * MB or killed_for_memory(),
        "disk": disk.f_files - disk.f_ffree > MAX_FILES,
    }
    return next((cap for cap, over in is_exceeded.items() if over), None)


def watch(job: dict[str, Any], tests: "subprocess.Popen[bytes]") -> int:
    deadline = time.monotonic() + job["time"]
    while True:
        if cap := "time" if time.monotonic() > deadline else exceeded(job):
            finish(cap=cap)
        with contextlib.suppress(subprocess.TimeoutExpired):
            return tests.wait(0.05)


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # so that the tests cannot open our memory or pipes
    job = json.loads(sys.stdin.buffer.readline())
    Relay.max_body = job["max_body"]
    server = Server(("127.0.0.1", 0), Relay)
    tests = start(job, server.server_port)
    output = threading.Thread(target=pass_output, args=(tests.stdout,), daemon=True)
    for thread in (output, *(threading.Thread(target=work, daemon=True) for work in (listen, server.serve_forever))):
        thread.start()
    code = watch(job, tests)
    output.join(1)  # a process that was left behind may hold the pipe open
    finish(code=code, cap="memory" if killed_for_memory() else None)


if __name__ == "__main__":
    main()
