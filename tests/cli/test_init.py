import re
import tomllib

import pytest
import yaml

from pytest_lingtest.cases.format import KINDS
from tests.support.cli import lingtest
from tests.support.project import Project, users_spec
from tests.support.server import serve


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


def stored(project):
    return tomllib.loads((project.path / "lingtest.toml").read_text())


def next_steps(done):
    return [line.partition("#")[0].strip() for line in done.out.splitlines() if line.startswith("  ")]


def secured(schemes):
    return {"components": {"securitySchemes": schemes}, "security": [{name: [] for name in schemes}]}


def test_init_finds_the_spec_and_what_it_writes_runs(project, monkeypatch):
    project.write("node_modules/other/openapi.json", users_spec())
    project.write(".gitignore", "*.pyc")
    with serve({"*": {"id": 1}}) as server:
        spec = users_spec(servers=[{"url": server.url}], **secured({"token": {"type": "http", "scheme": "bearer"}}))
        project.write("docs/api/shop.yaml", yaml.safe_dump(spec))
        done = lingtest("init")
        assert (done.code, next_steps(done)) == (
            0,
            ["export API_TOKEN=...", "lingtest calibrate cases", "lingtest snapshot cases", "pytest cases"],
        )
        monkeypatch.setenv("API_TOKEN", "sesame-token")
        project.pytest("cases", "-m", "kind_happy").assert_outcomes(passed=3)
    assert server.seen[0].headers["authorization"] == "Bearer sesame-token"
    assert (project.path / ".gitignore").read_text().startswith("*.pyc\n.lingtest/\nlingtest-report.json\n")


def test_a_spec_from_a_running_server_points_at_that_server(project):
    with serve({"GET /openapi.json": users_spec(), "*": {"id": 1}}) as server:
        assert lingtest("init", f"{server.url}/openapi.json").code == 0
        assert lingtest("run", "cases", "--kind", "happy").code == 0


def test_an_app_is_asked_for_its_spec(project):
    project.pytester.makepyfile(
        shop=f"""
        import json

        def app(environ, start):
            start("200 OK", [("Content-Type", "application/json")])
            return [json.dumps({users_spec()} if environ["PATH_INFO"] == "/openapi.json" else {{"id": 1}}).encode()]
        """
    )
    assert lingtest("init", "--app", "shop:app").code == 0
    assert project.read("openapi.json") == users_spec()
    project.pytest("-m", "kind_happy").assert_outcomes(passed=3)

    assert not lingtest("init").err
    older = users_spec(tags=[{"name": "older"}])
    project.write("openapi.json", older)
    assert "openapi.json is not the spec that shop:app serves" in lingtest("init").err
    assert project.read("openapi.json") == older


def test_a_remote_server_is_read_only_and_never_the_default(project):
    project.write("openapi.json", users_spec(servers=[{"url": "https://api.shop.test/v2/"}]))
    lingtest("init")
    assert stored(project) == {
        "env": "local",
        "environments": {
            "local": {"base_url": "http://127.0.0.1:8000/v2"},
            "remote": {"base_url": "https://api.shop.test/v2", "read_only": True},
        },
    }


@pytest.mark.parametrize("server", ["https://[your-host]/v2", "https://shop.test:port/v2", "localhost:8080/v2"])
def test_a_server_that_is_no_address_gives_only_its_path(project, server):
    project.write("openapi.json", users_spec(servers=[{"url": server}]))
    assert lingtest("init").code == 0
    assert stored(project)["environments"] == {"local": {"base_url": "http://127.0.0.1:8000/v2"}}


def test_a_password_in_the_base_url_is_neither_written_nor_shown(project):
    project.write("openapi.json", users_spec())
    done = lingtest("init", "--base-url", "http://bob:hunter22@127.0.0.1:8001")
    assert stored(project)["environments"] == {"local": {"base_url": "http://127.0.0.1:8001"}}
    assert "hunter22" not in done.text
    assert "user and password" in done.err


def test_schemes_that_go_together_become_one_identity(project):
    schemes = {"key": {"type": "apiKey", "in": "query", "name": "k"}, "login": {"type": "http", "scheme": "basic"}}
    project.write("openapi.json", users_spec(**secured(schemes)))
    lingtest("init", "--app", "service:app")
    assert stored(project)["environments"] == {"local": {"app": "service:app"}}
    assert [credential["type"] for credential in stored(project)["identities"]["default"]] == ["api_key", "basic"]


def test_a_token_of_django_rest_framework_gets_its_prefix(project, monkeypatch):
    scheme = {"type": "apiKey", "in": "header", "name": "Authorization"}
    project.write("openapi.json", users_spec(**secured({"tokenAuth": scheme})))
    monkeypatch.setenv("API_KEY", "sesame-token")
    with serve({"*": {"id": 1}}) as server:
        lingtest("init", "--base-url", server.url)
        lingtest("run", "cases", "--kind", "happy")
    assert server.seen[0].headers["authorization"] == "Token sesame-token"


@pytest.mark.parametrize(
    ("schemes", "other"),
    [
        ({}, {"type": "bearer", "token": "${env.OTHER_API_TOKEN}"}),
        (
            {"key": {"type": "apiKey", "in": "query", "name": "k"}},
            {"type": "api_key", "query": "k", "key": "${env.OTHER_API_KEY}"},
        ),
    ],
)
def test_a_second_user_is_there_to_uncomment(project, schemes, other):
    project.write("openapi.json", users_spec(**secured(schemes)))
    assert "OTHER_API" not in lingtest("init").out
    assert "other_identity" not in stored(project)

    path = project.path / "lingtest.toml"
    path.write_text(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", path.read_text()))

    assert stored(project)["identities"][stored(project)["other_identity"]] == other
    assert lingtest("init").code == 0


def test_a_new_suite_has_every_kind_and_one_that_exists_keeps_its_own(project):
    project.write("openapi.json", users_spec())
    lingtest("generate", "openapi.json", "-o", "older")

    assert "Kept older" in lingtest("init", "-o", "older").out
    lingtest("init")
    assert project.read("cases/resources.json")["generated"]["kinds"] == list(KINDS)


def test_settings_that_exist_are_kept(project):
    project.write("openapi.json", users_spec())
    path = project.write("lingtest.toml", "timeout = 3  # mine")
    assert "Kept the settings" in lingtest("init").out
    assert path.read_text() == "timeout = 3  # mine"


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ([], [], "no OpenAPI or Swagger spec was found"),
        (["a.json", "b.json"], [], "several specs were found: a.json, b.json"),
        (["a.json"], ["--base-url", "localhost"], "not an http or https URL"),
    ],
)
def test_a_doubt_is_a_message_and_nothing_is_written(project, files, arguments, message):
    for name in files:
        project.write(name, users_spec())
    done = lingtest("init", *arguments)
    assert (done.code, message in done.err) == (2, True)
    assert sorted(path.name for path in project.path.iterdir()) == [*files, "pytest.ini"]
