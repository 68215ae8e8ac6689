"""The FastAPI and Flask projects of `projects/`, with their own fixtures."""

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
def test_async_sqlalchemy_under_pytest_asyncio_in_random_order(sample):
    result = sample("fastapi_notes").pytester.runpytest_subprocess("-plingtest", "-pasyncio", "-prandomly")
    result.assert_outcomes(passed=8)


@pytest.mark.usefixtures("postgres")
def test_async_sqlalchemy_under_anyio_through_the_client_and_the_app_setting(sample):
    project = sample("fastapi_notes")
    project.write("pytest.ini", "[pytest]")
    project.write("app/cases.json", project.read("cases/api.json"))
    project.write("app/conftest.py", ON_THE_APP)
    flags = ("-plingtest", "-panyio", "--lingtest-app=notes.main:app", "-k", "not trio")
    assert project.pytester.runpytest_subprocess(*flags).parseoutcomes()["passed"] == 16


def test_flask_in_random_order(sample):
    result = sample("flask_boards").pytester.runpytest_subprocess("-plingtest", "-prandomly")
    result.assert_outcomes(passed=8)
