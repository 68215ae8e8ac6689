import json
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.server import serve
from tests.support.small_specs import content

PING = {"id": "ping", "title": "Ping", "method": "GET", "path": "/ping", "expected_status": 200}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(*cases, name="cases.json", flags=()):
    Path(name).write_text(json.dumps({"schema_version": 1, "cases": cases}))
    return lingtest("export", name, "-o", "out", *flags)


def test_a_case_reads_as_a_person_would_write_it():
    checks = [{"jsonpath": "$.state", "equals": "up"}, {"header": "ETag", "exists": True}]
    assert export(PING | {"query": {"deep": True}, "assertions": checks}).code == 0
    assert Path("out/test_cases.py").read_text().splitlines()[3:] == [
        "def test_ping(api):",
        '    """Ping."""',
        '    response = api.get("/ping", params={"deep": True})',
        "    assert response.status_code == 200, response.text",
        '    assert response.json()["state"] == "up"',
        '    assert "ETag" in response.headers',
    ]


def test_the_projects_own_ruff_settings_do_not_change_the_export(monkeypatch):
    export(PING)
    expected = Path("out/test_cases.py").read_text()
    Path("ruff.toml").write_text('required-version = "==0.0.1"\nline-length = 20\nunknown-key = 1\n')
    Path("ruff.py").write_text("raise SystemExit(1)\n")
    monkeypatch.setenv("RUFF_NO_CACHE", "1")
    assert export(PING).code == 0
    assert Path("out/test_cases.py").read_text() == expected


def test_a_path_that_starts_with_the_specs_base_path_is_checked_against_its_operation():
    paths = {"/ping": {"get": {"responses": {"200": {"description": ""}}}}}
    Path("spec.json").write_text(json.dumps({"openapi": "3.1.0", "servers": [{"url": "/v1"}], "paths": paths}))
    cases = [PING | {"path": "/v1/ping"}]
    Path("cases.json").write_text(json.dumps({"schema_version": 1, "spec": "spec.json", "cases": cases}))
    assert lingtest("export", "cases.json", "-o", "out").code == 0
    assert 'contract.violations(response, "GET /ping")' in Path("out/test_cases.py").read_text()


def test_a_pattern_of_the_spec_that_python_cannot_read_is_left_out_with_a_warning(run_exported):
    schema = {"patternProperties": {r"^\p{L}+$": {"pattern": r"\p{Lu}"}}, "additionalProperties": False}
    paths = {"/ping": {"get": {"responses": {"200": content(schema)}}}}
    Path("spec.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    Path("cases.json").write_text(json.dumps({"schema_version": 1, "spec": "spec.json", "cases": [PING]}))
    assert r"^\p{L}+$ needs more than Python's `re`" in lingtest("export", "cases.json", "-o", "out").err
    with serve({"GET /ping": {"état": "Up"}}) as server:
        plan, environment = [("test_cases.py::test_ping", None)], {"LINGTEST_BASE_URL": server.url}
        assert run_exported(Path("out").resolve(), plan, environment) == ["passed"]


def test_exporting_again_replaces_our_files_and_never_a_persons():
    export(PING, name="old.json")
    assert export(PING).code == 0
    assert [path.name for path in Path("out").glob("test_*")] == ["test_cases.py"]

    Path("out/test_cases.py").write_text("# mine now\n")
    done = export(PING)
    assert (done.code, "--force" in done.err, Path("out/test_cases.py").read_text()) == (2, True, "# mine now\n")
    assert export(PING, flags=["--force"]).code == 0


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"assertions": [{"check": "mine"}]}, "comes from a plugin"),
        ({"assertions": [{"text": True, "matches": r"\p{L}"}]}, "needs more than Python's `re`"),
        ({"assertions": [{"schema": {"items": {"pattern": r"\p{L}"}}}]}, "needs more than Python's `re`"),
        ({"query": {"a": "${env.HOME}"}}, "`secrets` does not list"),
        ({"origin": {"by": "model"}}, "not approved"),
    ],
)
def test_what_cannot_be_exported_is_a_warning_and_a_red_test(keys, reason):
    assert reason in export(PING | keys).err
    assert "pytest.fail(" in Path("out/test_cases.py").read_text()


def test_an_export_takes_its_credentials_and_the_write_rules_from_the_environment(run_exported):
    export(PING, PING | {"id": "write", "method": "POST"})
    plan = [("test_cases.py::test_ping", None), ("test_cases.py::test_write", None)]
    with serve(lambda _: {}) as proxy:
        environment = {"LINGTEST_BASE_URL": "http://api.invalid", "LINGTEST_HEADER": "Authorization: Bearer t"}
        environment |= {"http_proxy": proxy.url, "HTTP_PROXY": proxy.url, "no_proxy": "", "NO_PROXY": ""}
        assert run_exported(Path("out").resolve(), plan, environment) == ["passed", "failed"]
    assert [(seen.method, seen.headers["Authorization"]) for seen in proxy.seen] == [("GET", "Bearer t")]


def test_a_get_that_overrides_its_method_is_a_write(run_exported):
    overrides = [
        {"headers": {"X-HTTP-Method-Override": "DELETE"}},
        {"query": {"_method": "put"}},
        {"path": "/ping?_method=PUT"},
        {"query": {"_method": "get"}},
    ]
    export(*(PING | {"id": str(index), **keys} for index, keys in enumerate(overrides)))
    plan = [(f"test_cases.py::test_{index}", None) for index in range(len(overrides))]
    with serve({"GET /ping": {}}) as server:
        environment = {"LINGTEST_BASE_URL": server.url, "LINGTEST_READ_ONLY": "1"}
        assert run_exported(Path("out").resolve(), plan, environment) == ["skipped"] * 3 + ["passed"]
    assert server.lines == ["GET /ping?_method=get"]
