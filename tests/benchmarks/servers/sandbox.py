"""Isolation with bubblewrap. Generated requests contain URLs and paths, and a server may act on them."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.servers import BenchmarkError

REPOSITORY = Path(__file__).resolve().parents[3]
BUBBLEWRAP = [
    "bwrap",
    "--unshare-net",
    # The kernel ends every process in a PID namespace with its first one, so no server outlives the benchmark.
    *("--unshare-pid", "--die-with-parent"),
    # Gitea needs an unprivileged user.
    *("--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
]


def check_available() -> None:
    if not shutil.which("bwrap"):
        raise BenchmarkError("bubblewrap is needed to isolate the servers; install it. Nothing was sent.")
    trial = subprocess.run([*BUBBLEWRAP, "true"], capture_output=True, text=True)
    if trial.returncode:
        raise BenchmarkError(f"The servers cannot be isolated here, so nothing was sent. {trial.stderr.strip()}")


def run(command: list[str], writable: Path) -> int:
    """Run a command that can write to one folder and reach only its own loopback. Return its exit code."""
    home = writable / "home"
    home.mkdir()
    # The caller's environment may hold proxies, keys and lingtest settings.
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": home, "TMPDIR": home}
    options = ["--bind", writable, writable, "--chdir", REPOSITORY, "--new-session"]
    return subprocess.run(
        [*BUBBLEWRAP, *options, *command],
        executable=shutil.which("bwrap"),
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
    ).returncode


def require_only_loopback() -> None:
    if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
        raise BenchmarkError(f"the network has {', '.join(others)} besides loopback, so nothing was sent")
