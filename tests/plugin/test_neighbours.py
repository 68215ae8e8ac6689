"""Beside other popular plugins. The project's own tests run with these turned off."""

import pytest

from tests.support.project import USER_RESOURCE, Project, case
from tests.support.server import Reply, roundrobin, serve


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


def test_they_are_off_in_our_own_runs(pytester, pytestconfig):
    inner = pytester.parseconfig()
    for name in ("asyncio", "django", "pytest_cov", "randomly", "rerunfailures"):
        assert not pytestconfig.pluginmanager.has_plugin(name)
        assert not inner.pluginmanager.has_plugin(name)


def test_beside_randomly_cov_asyncio_and_rerunfailures(project):
    reads = [case(f"read_{number}", "/users/${user.id}") for number in range(8)]
    project.cases([*reads, case("flaky", "/flaky"), case("broken", "/broken")], resources={"user": USER_RESOURCE})
    project.pytester.makepyfile(test_own="async def test_own(): pass")
    project.conftest("import pytest\n@pytest.fixture(autouse=True, params=[1])\ndef prepare(): pass")
    plugins = [f"-p{name}" for name in ("randomly", "pytest_cov", "asyncio", "rerunfailures")]
    flags = ["-p", "no:cacheprovider", "--randomly-seed=1", "--cov=.", "--asyncio-mode=auto", "--reruns=1"]
    with serve({"* /users*": {"id": 7}, "GET /flaky": roundrobin(Reply(500), {})}) as server:
        ours = (f"--lingtest-base-url={server.url}", "--lingtest-report=report.json")
        result = project.pytester.runpytest_subprocess(*plugins, *flags, *ours)
    assert result.parseoutcomes() == {"passed": 10, "failed": 1, "rerun": 2}
    in_file_order = [*((each["id"], "passed") for each in reads), ("flaky", "passed"), ("broken", "failed")]
    assert list(project.verdicts().items()) == in_file_order
    assert server.lines.count("POST /users") == server.lines.count("DELETE /users/7")


def test_rerunfailures_tries_a_failed_login_again_for_any_case(project):
    project.cases([case("first"), case("second")])
    project.conftest("""
        import pytest

        tokens = ["sesame-token", None]

        @pytest.fixture(scope="session")
        def lingtest_auth():
            return tokens.pop().strip()
    """)
    with serve({"*": {}}) as server:
        result = project.pytester.runpytest_subprocess(
            "-prerunfailures", "--reruns=1", "-k", "second", f"--lingtest-base-url={server.url}"
        )
    assert result.parseoutcomes() == {"passed": 1, "rerun": 1, "deselected": 1}


def test_rerunfailures_reports_the_last_attempt_of_a_case_that_errored(project):
    project.cases([case("a", "/users/${user.id}")], resources={"user": USER_RESOURCE})
    routes = {"POST /users": roundrobin(Reply(400), {"id": 7}), "GET /users/7": Reply(500), "DELETE /users/7": {}}
    with serve(routes) as server:
        flags = ("-prerunfailures", "--reruns=1", "--junitxml=junit.xml", f"--lingtest-base-url={server.url}")
        result = project.pytester.runpytest_subprocess(*flags)
    assert result.parseoutcomes() == {"failed": 1, "rerun": 1}
    assert "<error" not in (project.path / "junit.xml").read_text()


DJANGO_SITE = """
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import path

application = get_wsgi_application()

from django.contrib.auth.models import Group

def groups(request):
    if request.method == "POST":
        Group.objects.create(name="editors")
    return JsonResponse({"names": sorted(Group.objects.values_list("name", flat=True))})

urlpatterns = [path("groups", groups)]
"""
DJANGO_SETTINGS = """
SECRET_KEY = "for-tests"
ALLOWED_HOSTS = ["localhost"]
ROOT_URLCONF = "shop"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "real.sqlite"}}
"""


def test_under_pytest_django_each_case_has_its_own_transaction_in_the_test_database(project):
    project.pytester.makepyfile(shop=DJANGO_SITE, shop_settings=DJANGO_SETTINGS)
    project.conftest("""
        import pytest

        @pytest.fixture(autouse=True)
        def admins(db):
            from django.contrib.auth.models import Group
            Group.objects.create(name="admins")
    """)
    creates = {"method": "POST", "assertions": [{"jsonpath": "$.names", "equals": ["admins", "editors"]}]}
    reads = {"assertions": [{"jsonpath": "$.names", "equals": ["admins"]}]}
    project.cases([case("a", "/groups", **creates), case("b", "/groups", **creates), case("c", "/groups", **reads)])
    result = project.pytester.runpytest_subprocess("-pdjango", "--ds=shop_settings", "--lingtest-app=shop:application")
    result.assert_outcomes(passed=3)
    assert not (project.path / "real.sqlite").exists()
