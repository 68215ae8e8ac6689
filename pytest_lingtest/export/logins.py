"""The configured identities as functions that read their secrets from the environment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.config.identities import Credential
from pytest_lingtest.export.checks import capture
from pytest_lingtest.export.source import call, dict_of, indented, list_of, literal, tuple_of
from pytest_lingtest.export.values import Scope
from pytest_lingtest.run.auth.tokens import token_type_source
from pytest_lingtest.secrets.redact import Redactor

_MAY_BE_SECRET = ("token", "api_key", "password", "client_secret", "body", "form", "headers", "command")


@dataclass(frozen=True)
class Login:
    """A credential, where in a request it goes, and its prefix, such as Bearer."""

    credential: Credential
    location: str
    name: str
    prefix: str


def without_secrets(value: Any, name: str, variable: str, redactor: Redactor) -> Any:
    """A setting's value, with each literal secret replaced by a placeholder that reads the environment."""
    if isinstance(value, dict):
        return {key: without_secrets(item, key, f"{variable}_{key}", redactor) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, name, f"{variable}_{index}", redactor) for index, item in enumerate(value)]
    is_fixed_text = isinstance(value, str) and value != "" and not re.search(r"\$\{(env|var)\.", value)
    is_literal = type(value) is int or is_fixed_text
    if is_literal and (redactor.is_sensitive(name) or redactor.known(value) != value):
        return "${env." + re.sub("[^A-Z0-9]+", "_", variable.upper()) + "}"
    return value


def write_login(function: str, identity: str, logins: Sequence[Login], scope: Scope, redactor: Redactor) -> list[str]:
    statements: list[str] = []
    fields = []
    for login in logins:
        keys = {
            key: list(value) if isinstance(value, tuple) else value for key, value in vars(login.credential).items()
        }
        keys["api_key"] = keys.pop("key")
        keys |= without_secrets({key: keys[key] for key in _MAY_BE_SECRET}, "", f"LINGTEST_{identity}", redactor)
        secret = scope.names.new("secret")
        statements += _secret_statements(secret, keys, scope)
        if login.prefix and login.credential.prefix is None:  # the scheme is left to the token
            source = token_type_source(login.credential)
            token_type = [capture(source, scope)] if source else []
            statements.append(f"{secret} = {call('authorization', secret, *token_type)}")
        elif login.prefix:
            statements.append(f"{secret} = {literal(login.prefix + ' ')} + {secret}")
        fields.append(tuple_of(literal(login.location), literal(login.name), secret))
    body = [*scope.preamble(), *statements, f"return {list_of(fields)}"]
    return [f"def {function}(api, variables):", *indented(body)]


def _secret_statements(secret: str, keys: dict[str, Any], scope: Scope) -> Iterator[str]:
    """The statements that put a credential's value in the variable `secret`."""
    match keys["type"]:
        case "basic":
            value = call("basic", scope.text(keys["username"]), scope.text(keys["password"]))
        case "command":
            yield f"command = {list_of(map(scope.text, keys['command']))}"
            value = "printed_token(command)"
        case "oauth2":
            yield f"response = {_token_request(keys, scope)}"
            value = 'response.json()["access_token"]'
        case "login":
            given = {"json": keys["body"], "data": keys["form"], "headers": keys["headers"]}
            sent = {key: scope.value(item) for key, item in given.items() if item is not None}
            yield f"response = {call('api.log_in', literal(keys['method'].upper()), scope.text(keys['path']), **sent)}"
            if keys["capture"].startswith("cookie:"):
                value = f"response.cookies[{literal(keys['capture'].removeprefix('cookie:').strip())}]"
            else:
                value = call("text", capture(keys["capture"], scope))
        case _:
            value = scope.text(keys["token"] or keys["api_key"])
    yield f"{secret} = {value}"


def _token_request(keys: dict[str, Any], scope: Scope) -> str:
    named = ["username", "password", "scope"]
    headers = [("Accept", literal("application/json"))]
    if keys["client_secret"] and keys["client_auth"] == "basic":
        halves = (call("urllib.parse.quote_plus", scope.text(keys[key])) for key in ("client_id", "client_secret"))
        headers.append(("Authorization", call("basic", *halves)))
    else:
        named += ["client_id", "client_secret"]
    form = {"grant_type": "password" if keys["username"] else "client_credentials"}
    form |= {key: keys[key] for key in named if keys[key]} | (keys["form"] or {})
    return call("api.log_in", '"POST"', scope.text(keys["token_url"]), headers=dict_of(headers), data=scope.value(form))
