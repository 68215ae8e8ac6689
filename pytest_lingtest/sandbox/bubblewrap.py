"""Isolation by bubblewrap: Linux namespaces, with no daemon."""

import contextlib
import os
import platform
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import SandboxError
from pytest_lingtest.sandbox.session import Channel

PACKAGES = ("pytest", "httpx", "requests", "allure-pytest")

_PREFIX = Path("/opt/python")
_PYTHON = str(_PREFIX / "bin/python")
_SYSTEM_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")
_INSTALL = "Install it, as with `apt install bubblewrap` or `dnf install bubblewrap`."


class Bubblewrap:
    name = "bubblewrap"
    counted_by_cgroup = False

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise SandboxError("it runs on Linux alone")
        from pytest_lingtest.sandbox.seccomp import seccomp_filter

        program, rules = shutil.which("bwrap"), seccomp_filter(platform.machine())
        if program is None:
            raise SandboxError("`bwrap` is not on the PATH", remedy=_INSTALL)
        if rules is None:
            raise SandboxError(f"we have no system call filter for {platform.machine()}")
        self._program, self._rules = program, rules
        with self.start(["-S", "-c", "print('ready')"], Settings()) as channel:
            output = b"".join(channel.output).decode(errors="replace").strip()
        if not output.endswith("ready"):
            remedy = "It needs version 0.8 or later, and permission to make namespaces."
            raise SandboxError(f"it cannot start here ({output})", remedy=remedy)

    @contextlib.contextmanager
    def start(self, arguments: Sequence[str], caps: Settings) -> Iterator[Channel]:
        rules, writer = os.pipe()
        os.write(writer, self._rules)
        os.close(writer)
        command = [self._program, *_isolation(), "--seccomp", str(rules), *_file_system(caps), _PYTHON, *arguments]
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={},
                pass_fds=[rules],
                bufsize=0,
                start_new_session=True,
            )
        finally:
            os.close(rules)
        with process:
            assert process.stdin
            assert process.stdout
            stdin, stdout = process.stdin, process.stdout

            def send(data: bytes) -> None:
                while data:
                    data = data[stdin.write(data) :]

            try:
                yield Channel(iter(lambda: stdout.read(65536), b""), send, process.kill)
            finally:
                process.kill()
                stdin.close()
                while stdout.read(65536):  # the pipe closes when process 1 is gone, which ends all the others
                    pass


def _isolation() -> list[str]:
    namespaces = ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"]
    # Under root, the supervisor keeps just enough to start the tests as another user, who has no capability.
    user = ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"] if os.getuid() == 0 else ["--unshare-user"]
    return [
        *namespaces,
        *("--cap-drop", "ALL", *user),
        *("--as-pid-1", "--die-with-parent", "--new-session", "--hostname", "sandbox"),
        *("--setenv", "LD_LIBRARY_PATH", f"{_PREFIX}/lib:{_PREFIX}/lib64"),
        *("--setenv", "PYTHONHOME", str(_PREFIX)),
        *("--setenv", "PYTHONPATH", "/opt/packages"),
    ]


def _file_system(caps: Settings) -> list[str]:
    """Libraries, the interpreter and a few packages, mounted at paths that hide the host's own."""
    prefix = Path(sys.base_prefix)
    mounts = {Path(path): Path(path) for path in _SYSTEM_LIBRARIES}
    mounts |= {_PREFIX / name: prefix / name for name in ("lib", "lib64")}
    mounts[Path(_PYTHON)] = Path(sys.executable).resolve()
    mounts |= {Path("/opt/packages", path.name): path for path in _package_paths()}
    mounts = {inner: outer for inner, outer in mounts.items() if outer.exists()}

    options = []
    # Folders that bubblewrap makes by itself are closed to other users.
    for folder in sorted({parent for inner in mounts for parent in inner.parents[:-1]}):
        options += ["--perms", "0755", "--dir", str(folder)]
    for inner, outer in mounts.items():
        options += ["--ro-bind", str(outer), str(inner)]
    for installed in map(Path, site.getsitepackages([str(prefix)])):
        for inner, outer in mounts.items():
            if installed.is_relative_to(outer) and installed.is_dir():  # the project itself may be installed there
                hidden = str(inner / installed.relative_to(outer))
                options += ["--tmpfs", hidden, "--remount-ro", hidden]
    return [
        *options,
        *("--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"),
        *("--perms", "1777", "--size", str(caps.sandbox_disk_mb * 1024 * 1024), "--tmpfs", "/tmp"),
        *("--remount-ro", "/", "--chdir", "/tmp"),
    ]


@cache
def _package_paths() -> tuple[Path, ...]:
    """The top-level files and folders of those `PACKAGES` that are installed, and of what they require."""
    from packaging.requirements import Requirement  # pytest depends on it

    paths: set[Path] = set()
    wanted, seen = list(PACKAGES), set(PACKAGES)
    while wanted:
        try:
            distribution = metadata.distribution(wanted.pop())
        except metadata.PackageNotFoundError:
            continue
        tops = {file.parts[0] for file in distribution.files or ()} - {"..", "__pycache__"}
        paths |= {Path(str(distribution.locate_file(top))) for top in tops}
        for requirement in map(Requirement, distribution.requires or ()):
            applies = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
            if applies and requirement.name not in seen:
                seen.add(requirement.name)
                wanted.append(requirement.name)
    return tuple(sorted(paths))
