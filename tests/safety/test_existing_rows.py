"""Whatever the API's style, no command changes a row that was there before.

LINGTEST_TEST_SEEDS=200 tries more APIs.
"""

import json
import os
import random
from pathlib import Path

import pytest

from pytest_lingtest.explore import explorer
from pytest_lingtest.run.resources import cleanups, proofs
from tests.safety.styles import STYLES, Api
from tests.support.cli import lingtest
from tests.support.server import serve

SEEDS = range(int(os.environ.get("LINGTEST_TEST_SEEDS", len(STYLES))))


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(explorer, "_MAX_DRAWN", 3)
    for module in (cleanups, proofs):
        monkeypatch.setattr(module, "LAG_WAITS_S", ())


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{STYLES[seed % len(STYLES)].__name__}")
def test_existing_rows_are_unchanged(seed):
    api = Api(random.Random(seed))
    for add in (STYLES[seed % len(STYLES)], api.random.choice(STYLES)):
        add(api)
    Path("spec.json").write_text(json.dumps(api.spec()))
    assert lingtest("generate", "spec.json", "-o", "cases.json", "--kind", "all").code == 0
    commands = ["run cases.json", "calibrate cases.json", "run cases.json", "explore cases.json --max-time 2", "sweep"]
    with serve(api) as server:
        Path("lingtest.toml").write_text(f'base_url = "{server.url}"\nmax_leftovers = 0')
        for command in commands:
            done = lingtest(*command.split())
            assert api.harmful == [], f"{command}\n{done.text}"
    assert server.seen
