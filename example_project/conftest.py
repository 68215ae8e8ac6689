"""Start Taskboard for the session, unless a base URL, an environment or an app was chosen."""

import os

import pytest
from taskboard.accounts import PASSWORDS
from taskboard.app import create_app
from taskboard.faults import FAULTS
from taskboard.server import serving

# lingtest.toml reads the passwords from the environment. In a real project they would be secrets of the CI system.
for user, password in PASSWORDS.items():
    os.environ.setdefault(f"TASKBOARD_{user.upper()}_PASSWORD", password)


def pytest_addoption(parser):
    parser.addoption(
        "--fault",
        action="append",
        default=[],
        choices=list(FAULTS),
        metavar="NAME",
        help="Turn on a fault in Taskboard; `python -m taskboard --help` lists them.",
    )


@pytest.fixture(scope="session")
def lingtest_base_url(lingtest_base_url, pytestconfig):
    """Overrides the plugin's fixture, which gives the configured value. Each xdist worker starts its own server."""
    faults = pytestconfig.getoption("fault")
    if lingtest_base_url or pytestconfig.getoption("lingtest_app"):
        if faults:
            pytest.exit("--fault applies only to the server that pytest starts", pytest.ExitCode.USAGE_ERROR)
        yield lingtest_base_url
    else:
        with serving(create_app(faults)) as base_url:
            yield base_url
