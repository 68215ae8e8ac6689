import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

_RECORDER = Path(__file__).with_name("recorder.py")


@pytest.fixture(scope="session")
def run_exported():
    """Run an export in a pytest that cannot import us. Gives the verdicts of `plan`, a list of (node id, URL).

    The URL, if there is one, is fetched before its test.
    """

    def run(folder, plan, environment, *flags):
        record = folder.parent / "record.json"
        record.write_text(json.dumps(plan))
        variables = os.environ | environment | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, str(_RECORDER), str(record), "-q", "--tb=line", "-W", "error", *flags, folder.name]
        done = subprocess.run(command, cwd=folder.parent, env=variables, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        return json.loads(record.read_text())

    return run


@pytest.fixture(scope="session")
def ruff():
    pytest.importorskip("ruff")

    def complaints(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "ruff", *arguments, "--isolated", "--no-cache"], capture_output=True, text=True
        )
        return done.stdout + done.stderr if done.returncode else ""

    return complaints
