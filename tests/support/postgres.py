"""A private PostgreSQL cluster, reached through a unix socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def cluster() -> Iterator[dict[str, str]]:
    """The variables that lead libpq and asyncpg to it. Skips the test where PostgreSQL is missing."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None or os.name != "posix":
        pytest.skip("needs PostgreSQL's initdb and unix sockets; .ci/run installs Debian's postgresql")
    programs = Path(initdb).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    # Not under tmp_path, which only its owner may enter, and whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            done = subprocess.run(command, user=user, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

        run("initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--locale=C")
        options = f"-k {folder} -p 5432 -c listen_addresses='' -c fsync=off -c shared_buffers=16MB"
        run("pg_ctl", "start", "--wait", f"--log={folder}/log", "-o", options)
        try:
            yield {"PGHOST": folder, "PGPORT": "5432", "PGUSER": "tests", "PGDATABASE": "postgres"}
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
