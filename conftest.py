import os

# httpx2 loads this on first use and keeps its exception classes, and pytester unloads whatever a test loaded.
import httpcore2  # noqa: F401
import pytest

pytest_plugins = ["pytester"]

# A developer's own settings and keys, or a CI service's colours and job summary, must not reach the tests.
_AMBIENT = ("LINGTEST_", "GITHUB_", "OPENAI_", "DEEPSEEK_", "DASHSCOPE_", "FORCE_COLOR", "PY_COLORS")


def pytest_configure(config):
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for name in list(os.environ):
        if name.startswith(_AMBIENT) and not name.startswith("LINGTEST_TEST_"):
            patch.delenv(name)
    patch.setenv("PYTEST_ADDOPTS", _blocked_plugins(config))


@pytest.fixture
def pytester(pytester, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTEST_ADDOPTS", _blocked_plugins(pytestconfig))  # pytester has cleared it
    return pytester


def _blocked_plugins(config):
    """A pytest that a test starts does not read our `addopts`, and would load every installed plugin."""
    return " ".join(f"-p {each}" for each in config.getini("addopts") if each.startswith("no:"))
