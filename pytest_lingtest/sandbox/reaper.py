"""A process that removes a container if the command that made it is killed.

The engine's `auto_remove` acts only on a container that has started, and no handler of ours runs after SIGKILL.
This file is run as a script, and imports nothing heavy until there is work to do.
"""

import contextlib
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

_LATE_CREATION_S = 10  # the engine completes a creation whose client has gone


@contextlib.contextmanager
def reaped(name: str) -> Iterator[None]:
    """Have the container removed, unless the block ends normally."""
    process = subprocess.Popen(
        [sys.executable, "-P", __file__, name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    try:
        yield
        process.kill()
    finally:
        process.stdin.close()
        threading.Thread(target=process.wait, daemon=True).start()


def _reap(name: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions, so the console's Ctrl-C comes here too
    sys.stdin.buffer.read()
    import docker

    deadline = time.monotonic() + _LATE_CREATION_S
    with contextlib.closing(docker.from_env()) as client:
        while time.monotonic() < deadline:
            with contextlib.suppress(docker.errors.APIError):
                client.api.remove_container(name, force=True)
                return
            time.sleep(0.2)


if __name__ == "__main__":
    _reap(sys.argv[1])
