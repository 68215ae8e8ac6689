"""How many planted faults each step of the way to a suite catches: python -m tests.benchmarks.catching"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from tests.support import hotel, lending, school
from tests.support.calibrated import Project, red

KINDS = "happy,auth,boundary,lifecycle,query,isolation"  # the apps validate no input, so `negative` would be red
APPS = {"library": (lending, lending.Library), "hotel": (hotel, hotel.Hotel), "school": (school, school.School)}


def measure(module, app):
    """For each step: the faults that were missed, and the cases that are red on the healthy server."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.ExitStack() as stack:
        project = Project(Path(folder), stack)
        Path("lingtest.toml").write_text(lending.SETTINGS)
        steps = {
            "generate": lambda: project.generate(module.operations(), "--kind", KINDS),
            "calibrate": lambda: project.calibrate(app()),
            "snapshot": lambda: project.snapshot(app()),
        }
        for name, step in steps.items():
            step()
            healthy = red(project, app())
            missed = [fault for fault in module.FAULTS if not red(project, app(fault)) - healthy]
            yield name, missed, healthy


def main():
    rows = []
    for name, (module, app) in APPS.items():
        for step, missed, healthy in measure(module, app):
            caught = len(module.FAULTS) - len(missed)
            rows.append({"app": name, "step": step, "caught": caught, "faults": len(module.FAULTS)})
            print(json.dumps(rows[-1] | {"red when healthy": sorted(healthy), "missed": missed}), flush=True)
    return any(row["caught"] < row["faults"] for row in rows if row["step"] == "snapshot")


if __name__ == "__main__":
    sys.exit(main())
