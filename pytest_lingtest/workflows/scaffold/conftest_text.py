"""The conftest.py that gives cases a project's own client, test database and login.

It overrides only our fixtures and has no autouse one, so it changes nothing for the project's other tests.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec

from pytest_lingtest.spec.model import SecurityScheme
from pytest_lingtest.workflows.scaffold.fixtures import Fixture, Fixtures

_NEW_USER = 'user = django_user_model.objects.create(**{django_user_model.USERNAME_FIELD: "tester@example.com"})'


@dataclass
class Conftest:
    """`uses` are the project's fixtures that it requests. `login` says who is logged in, if anyone is.

    `administrators` are the fixtures that it leaves aside, for users who may do more.
    """

    imports: list[str] = field(default_factory=lambda: ["import pytest"])
    functions: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)
    login: str | None = None
    administrators: list[str] = field(default_factory=list)

    def add(self, name: str, needs: Sequence[str], *body: str) -> None:
        lines = ["@pytest.fixture", f"def {name}({', '.join(needs)}):", *(f"    {line}" for line in body)]
        self.functions.append("\n".join(lines))
        self.uses += (need for need in needs if need != name and need not in self.uses)

    @property
    def text(self) -> str:
        return "\n\n\n".join(["\n".join(self.imports), *self.functions]) + "\n"


def conftest_for(framework: str | None, fixtures: Fixtures, schemes: Sequence[SecurityScheme]) -> Conftest | None:
    """None if the project has nothing to add to the `app` setting. `schemes` are what most operations ask for."""
    conftest, client = Conftest(), fixtures.client()
    if client and fixtures.logs_in(client):
        conftest.login = f"the user of your fixture {client.name}"
    if framework == "Django":
        _add_django_client(conftest, fixtures, client, schemes)
    else:
        _add_client(conftest, fixtures, client, framework)
    if not conftest.login:
        _add_auth(conftest, fixtures, schemes)
    conftest.administrators = [name for name in fixtures.administrators() if name not in conftest.uses]
    return conftest if conftest.functions else None


def _add_client(conftest: Conftest, fixtures: Fixtures, client: Fixture | None, framework: str | None) -> None:
    if client:
        conftest.add("lingtest_client", [client.name, *_database(fixtures, client)], f"return {client.name}")
    elif "app" in fixtures and framework in ("Flask", "Connexion"):
        conftest.add("lingtest_client", ["app", *_database(fixtures, None, "app")], "return app.test_client()")
    elif "app" in fixtures and framework == "FastAPI":
        conftest.imports.append("from fastapi.testclient import TestClient")
        body = "with TestClient(app) as client:", "    yield client"
        conftest.add("lingtest_client", ["app", *_database(fixtures, None, "app")], *body)
    elif (database := fixtures.database()) and fixtures.overrides_dependencies(database):
        conftest.add("lingtest_client", ["lingtest_client", database.name], "return lingtest_client")


def _database(fixtures: Fixtures, client: Fixture | None, *others: str) -> list[str]:
    """The database fixture, if cases would not get it anyway. A synchronous client cannot share an async one's loop."""
    database = fixtures.database()
    if database is None or database.name in fixtures.set_up_with([client.name] if client else others):
        return []
    return [database.name] if not database.is_async or (client and client.is_async) else []


def _add_auth(conftest: Conftest, fixtures: Fixtures, schemes: Sequence[SecurityScheme]) -> None:
    """Not set on the client, which other tests may share."""
    if fixture := fixtures.headers():
        value: str | None = fixture.name
    elif fixture := fixtures.token():
        value = _token_value(fixture.name, schemes)
    if fixture and value:
        conftest.add("lingtest_auth", [fixture.name], f"return {value}")
        conftest.login = f"the user of your fixture {fixture.name}"


def _token_value(name: str, schemes: Sequence[SecurityScheme]) -> str | None:
    """None where the spec does not say how a token is sent: a key in Authorization may need any prefix."""
    match schemes:
        case [SecurityScheme(type="bearer" | "oauth2" | "openIdConnect")]:
            return name
        case [SecurityScheme(type="apiKey", location="header", parameter=key)] if key.lower() != "authorization":
            return f"{{{json.dumps(key)}: {name}}}"
    return None


def _add_django_client(
    conftest: Conftest, fixtures: Fixtures, client: Fixture | None, schemes: Sequence[SecurityScheme]
) -> None:
    """pytest-django's `db` is the test database. DRF's client logs in under any scheme, Django's by a cookie."""
    name, is_drf = client.name if client else "client", find_spec("rest_framework") is not None
    if conftest.login or not (is_drf or all(scheme.location == "cookie" for scheme in schemes)):
        conftest.add("lingtest_client", ["db", name], f"return {name}")
        return
    user = fixtures.user()
    conftest.login = f"the user of your fixture {user.name}" if user else "a new user with no permissions"
    needs, body = (["db", user.name], []) if user else (["db", "django_user_model"], [_NEW_USER])
    if is_drf and not (client and "APIClient" in client.calls):
        conftest.imports.append("from rest_framework.test import APIClient")
        name, body = "client", [*body, "client = APIClient()"]
    else:
        needs.append(name)
    log_in = f"{name}.{'force_authenticate' if is_drf else 'force_login'}({user.name if user else 'user'})"
    conftest.add("lingtest_client", needs, *body, log_in, f"return {name}")
