"""What the pytest plugin costs, with no cases and with many. Run: python -m tests.benchmarks.plugin_speed

Each pair is run in turn, against one loopback server, and the medians are compared. CPU time is that of pytest's own
process, which a busy machine disturbs less than it does the time on the clock.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.project import case, users_spec
from tests.support.server import serve

CASES = 2000
BY_HAND = """
import httpx, pytest

@pytest.fixture(scope="session")
def client():
    with httpx.Client(base_url="{url}") as client:
        yield client

@pytest.mark.parametrize("number", range({count}))
def test_user(client, number):
    assert client.get(f"/users/{{number}}").status_code == 200
"""
OURS, WITHOUT = ("-p", "lingtest"), ("-p", "no:lingtest")


def timed(folder: Path, arguments: tuple[str, ...]) -> tuple[float, float]:
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPYCACHEPREFIX": str(folder / ".pyc")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(title: str, folder: Path, ours: tuple[str, ...], baseline: tuple[str, ...], rounds: int) -> None:
    pairs = [(timed(folder, ours), timed(folder, baseline)) for _ in range(rounds + 1)][1:]  # the first fills caches
    for index, clock in enumerate(("clock", "CPU")):
        mine, theirs = (median(pair[side][index] for pair in pairs) for side in (0, 1))
        print(f"{title}, {clock}: {mine:.3f} s against {theirs:.3f} s = {mine / theirs:.2f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name, serve({"GET /users/*": {"id": 1}}) as server:
        folder = Path(name)
        cases = [case(f"user_{number}", f"/users/{number}") for number in range(CASES)]
        files = {
            "pytest.ini": "[pytest]",
            "lingtest.toml": f'base_url = "{server.url}"',
            "openapi.json": json.dumps(users_spec()),
            "cases/users.json": json.dumps({"schema_version": 1, "spec": "../openapi.json", "cases": cases}, indent=1),
            "hand/test_users.py": BY_HAND.format(url=server.url, count=CASES),
            "plain/test_one.py": "def test_one(): pass",
        }
        for path, text in files.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
        compare("one test and no cases", folder, ("plain", *OURS), ("plain", *WITHOUT), rounds=31)
        compare(f"{CASES} cases", folder, ("cases", *OURS), ("hand", *WITHOUT), rounds=5)


if __name__ == "__main__":
    main()
