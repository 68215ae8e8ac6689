import os
from pathlib import Path

import pytest

from tests.support.proposals import PRD


@pytest.fixture(autouse=True)
def workspace(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """An empty project with a PRD, and none of the developer's own keys or settings."""
    for name in list(os.environ):
        if name.startswith(("LINGTEST_", "OPENAI_", "DEEPSEEK_", "DASHSCOPE_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    Path("prd.md").write_text(PRD, "utf-8")
