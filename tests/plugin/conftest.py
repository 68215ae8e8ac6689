import shutil
from pathlib import Path

import pytest

from tests.support.postgres import cluster
from tests.support.project import Project

collect_ignore = ["projects"]  # users' projects, which the tests copy and run


@pytest.fixture(scope="session")
def _cluster():
    with cluster() as variables:
        yield variables


@pytest.fixture
def postgres(_cluster, monkeypatch):
    for name, value in _cluster.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def sample(pytester, monkeypatch):
    """Copies one of `projects/` into the test's folder."""

    def copy(name):
        project = Project(pytester, monkeypatch)
        shutil.copytree(Path(__file__).parent / "projects" / name, project.path, dirs_exist_ok=True)
        return project

    return copy
