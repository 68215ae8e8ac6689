"""The FastAPI project of `projects/` under anyio's plugin. Its guide covers pytest-asyncio."""

import shutil
import sys

import pytest

ON_THE_APP = """
import pytest

@pytest.fixture(autouse=True)
async def database(session):
    pass

@pytest.fixture
async def lingtest_auth(token):
    return token
"""


@pytest.mark.usefixtures("postgres")
def test_async_sqlalchemy_under_anyio_through_the_client_and_the_app_setting(sample):
    project = sample("fastapi_notes")
    project.write("pytest.ini", "[pytest]")
    project.pytester.run(
        sys.executable, "-m", "pytest_lingtest", "init", "--app", "notes.main:app", "-o", "client/cases"
    )
    shutil.copytree(project.path / "client", project.path / "app")
    project.write("app/cases/conftest.py", ON_THE_APP)
    result = project.pytester.runpytest_subprocess("-plingtest", "-panyio", "-mkind_happy", "-k", "not trio")
    result.assert_outcomes(passed=22, skipped=2)
