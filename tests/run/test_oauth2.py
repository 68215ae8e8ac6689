"""OAuth2, against Authlib's authorization server."""

import threading
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin, TokenMixin, grants
from flask import Flask
from werkzeug.serving import make_server

from tests.support.engine import play, play_one, statuses, step
from tests.support.server import Reply

SECRET = "s3cret with:odd+signs/%"


@dataclass
class Client(ClientMixin):
    client_id: str
    method: str

    def get_client_id(self):
        return self.client_id

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_client_secret(self, client_secret):
        return client_secret == SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method == self.method

    def check_grant_type(self, grant_type):
        return True


@dataclass
class Issued(TokenMixin):
    token: dict
    grant: str
    live: bool = True

    def check_client(self, client):
        return True

    def get_scope(self):
        return self.token.get("scope", "")

    def get_expires_in(self):
        return 3600


@pytest.fixture
def provider(server, monkeypatch):
    """Authlib issues tokens at its own origin, and `server` accepts those that are live."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    methods = ["client_secret_basic", "client_secret_post", "none"]
    issued = []

    class Machine(grants.ClientCredentialsGrant):
        TOKEN_ENDPOINT_AUTH_METHODS = methods

    class Password(grants.ResourceOwnerPasswordCredentialsGrant):
        TOKEN_ENDPOINT_AUTH_METHODS = methods

        def authenticate_user(self, username, password):
            return username if password == "her-word" else None

    class Refresh(grants.RefreshTokenGrant):
        TOKEN_ENDPOINT_AUTH_METHODS = methods

        def authenticate_refresh_token(self, refresh_token):
            return next((one for one in issued if one.token.get("refresh_token") == refresh_token), None)

        def authenticate_user(self, refresh_token):
            return "ann"

        def revoke_old_credential(self, refresh_token):
            refresh_token.token.pop("refresh_token")

    app = Flask(__name__)
    app.config["OAUTH2_REFRESH_TOKEN_GENERATOR"] = True
    authority = AuthorizationServer(
        app,
        query_client=lambda client_id: Client(client_id, client_id),
        save_token=lambda token, request: issued.append(Issued(dict(token), request.form["grant_type"])),
    )
    for grant in (Machine, Password, Refresh):
        authority.register_grant(grant)
    app.add_url_rule("/token", "token", lambda: authority.create_token_response(), methods=["POST"])

    def guard(seen):
        live = [f"Bearer {one.token['access_token']}" for one in issued if one.live]
        return {"echo": seen.headers["authorization"]} if seen.headers["authorization"] in live else Reply(401)

    server.routes = {"POST /expire": lambda _: setattr(issued[-1], "live", False), "*": guard}
    listening = make_server("127.0.0.1", 0, app)
    threading.Thread(target=listening.serve_forever, args=(0.005,), daemon=True).start()
    identity = {"type": "oauth2", "token_url": f"http://127.0.0.1:{listening.port}/token"}
    yield SimpleNamespace(identity=identity, issued=issued)
    listening.shutdown()
    listening.server_close()


BASIC = {"client_id": "client_secret_basic", "client_secret": SECRET}
POST = {"client_id": "client_secret_post", "client_secret": SECRET, "client_auth": "post"}
ANN = {"username": "ann", "password": "her-word"}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (BASIC, ["client_credentials", "client_credentials"]),
        (POST, ["client_credentials", "client_credentials"]),
        (BASIC | ANN, ["password", "refresh_token"]),
        ({"client_id": "none"} | ANN, ["password", "refresh_token"]),
    ],
)
def test_a_token_is_fetched_once_and_renewed_when_it_expires(server, provider, keys, expected):
    cases = [step("GET /a"), step("POST /expire"), step("GET /a"), step("GET /a")]
    report = play(server.url, *cases, identities={"default": provider.identity | keys | {"scope": "read write"}})
    assert (statuses(report), [one.grant for one in provider.issued]) == (["passed"] * 4, expected)
    assert provider.issued[1].get_scope() == "read write"


def test_a_refresh_token_that_is_refused_falls_back_on_the_password(server, provider):
    cases = [step("POST /expire"), step("GET /a")]
    identities = {"default": provider.identity | BASIC | ANN}
    report = play(server.url, *cases, identities=identities, on_result=lambda _: provider.issued[0].token.clear())
    assert (statuses(report), [one.grant for one in provider.issued]) == (["passed"] * 2, ["password"] * 2)


def test_the_token_is_not_reported_where_the_api_echoes_it(server, provider):
    result = play_one(
        server.url, step("GET /a", expected_status=201), identities={"default": provider.identity | BASIC}
    )
    assert result.exchanges[0].response.body == '{"echo": "Bearer [redacted]"}'


def test_a_refusal_gives_the_providers_words(server, provider):
    identities = {"default": provider.identity | BASIC | {"client_secret": "wrong-secret"}}
    result = play_one(server.url, step("GET /a"), identities=identities)
    assert (result.status, "invalid_client" in result.error, server.seen) == ("error", True, [])
