"""A first lingtest.toml: where the API is, and an identity for the spec's security scheme."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from pytest_lingtest.errors import InputError
from pytest_lingtest.http.address import parse_address
from pytest_lingtest.http.transport import is_loopback
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import SecurityScheme

_OTHER_IDENTITY = (
    "# With a second user, `lingtest calibrate` adds cases in which that user must not reach what the first makes.",
    "# To name one, uncomment the next line and the identity at the end of this file.",
    '# other_identity = "other"',
)
_OTHER_BEARER = ("[identities.other]", 'type = "bearer"', 'token = "${env.OTHER_API_TOKEN}"', "")
_DEFAULT_SERVER = "http://127.0.0.1:8000"
_OUTSIDE_PYTEST = (
    "# In pytest, conftest.py logs in. For `lingtest run` and the other commands, uncomment this identity."
)


@dataclass(frozen=True)
class FirstSettings:
    """`target` is the app or the base URL. `variables` hold the secrets that the settings need."""

    text: str
    target: str
    variables: tuple[str, ...]


def first_settings(
    spec: Spec, source: str, app: str | None, base_url: str | None, *, framework: str | None, has_login: bool
) -> FirstSettings:
    """With `has_login`, a fixture logs in, so the identity is a comment and no secret is needed."""
    schemes = usual_schemes(spec)
    base_url = _url_in_app(spec, base_url, framework) if app else base_url or _local_url(spec, source)
    default = [*_identity("default", "API", schemes)]
    lines = [*_environments(app, base_url, spec, source)]
    lines += [_OUTSIDE_PYTEST, *_commented(default)] if has_login and default else default
    lines += _commented([*_identity("other", "OTHER_API", schemes)] or _OTHER_BEARER)
    variables = () if has_login else re.findall(r"\$\{env\.(\w+)\}", "\n".join(default))
    return FirstSettings("\n".join(lines), app or base_url or "", tuple(variables))


def _commented(lines: Sequence[str]) -> list[str]:
    return [line and f"# {line}" for line in lines]


def _url_in_app(spec: Spec, given: str | None, framework: str | None) -> str | None:
    """A base URL, if the app's paths have a prefix. That of a remote server may be a proxy's, but for Connexion."""
    servers = _servers(spec, "")
    own = servers if framework == "Connexion" else [url for url in servers if is_loopback(urlsplit(url).hostname or "")]
    path = urlsplit(given or next(iter(own), "")).path.rstrip("/")
    return f"http://localhost{path}" if path else None


def _servers(spec: Spec, source: str) -> list[str]:
    """The spec's servers as absolute URLs. One that is only a path is on the host that serves the spec."""
    origin = urljoin(source, "/") if "://" in source else _DEFAULT_SERVER
    return [_absolute_url(server, origin) for server in spec.servers or ("/",)]


def _absolute_url(server: str, origin: str) -> str:
    try:
        url = urlsplit(urljoin(origin, server))
        parse_address(f"{url.scheme}://{url.netloc}")
    except (ValueError, InputError):  # a host such as [your-host] is for the reader to fill in, but the path is usable
        url = urlsplit(urljoin(origin, re.sub(r"^([^/]*//)?[^/]*/*", "/", server)))
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"


def _local_url(spec: Spec, source: str) -> str:
    """Never a remote server, which the spec's author may have meant as production."""
    servers = _servers(spec, source)
    base_path = urlsplit(servers[0]).path
    if "://" in source and is_loopback(urlsplit(source).hostname or ""):
        address = urlsplit(source)
        return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{base_path}"
    return next((url for url in servers if is_loopback(urlsplit(url).hostname or "")), _DEFAULT_SERVER + base_path)


def _environments(app: str | None, base_url: str | None, spec: Spec, source: str) -> Iterator[str]:
    yield "# A flag (--timeout, --lingtest-timeout) or a variable (LINGTEST_TIMEOUT) overrides a setting of this file."
    local = bool(app) or is_loopback(urlsplit(base_url or "").hostname or "")
    yield from (f'env = "{"local" if local else "remote"}"', "", *_OTHER_IDENTITY, "")
    if local:
        keys = {"app": app, "base_url": base_url}
        yield from ("[environments.local]", *(f"{key} = {_quoted(value)}" for key, value in keys.items() if value), "")
    remote = (url for url in _servers(spec, source) if not is_loopback(urlsplit(url).hostname or ""))
    if url := next(remote, None) if local else base_url:
        yield from ("[environments.remote]", f"base_url = {_quoted(url)}")
        yield from ("read_only = true  # replace with allow_writes = true if tests may change data there", "")


def usual_schemes(spec: Spec) -> list[SecurityScheme]:
    """Those of the security requirement that most operations accept."""
    requirements = [requirement for operation in spec.operations for requirement in operation.security if requirement]
    usual = max(dict.fromkeys(requirements), key=requirements.count, default=())
    return [spec.security_schemes[name] for name in usual if name in spec.security_schemes]


def _identity(name: str, prefix: str, schemes: Sequence[SecurityScheme]) -> Iterator[str]:
    """Its secrets are read from variables that start with `prefix`."""
    credentials = [keys for scheme in schemes if (keys := _credential(scheme, prefix, alone=len(schemes) == 1))]
    for keys in credentials:
        yield f"[identities.{name}]" if len(credentials) == 1 else f"[[identities.{name}]]"
        yield from (f"{key} = {_quoted(value)}" for key, value in keys.items())
        yield ""


def _credential(scheme: SecurityScheme, prefix: str, *, alone: bool) -> dict[str, str]:
    def secret(what: str) -> str:
        owner = prefix if alone else re.sub(r"[^A-Z0-9]+", "_", f"{prefix}_{scheme.name.upper()}")
        return f"${{env.{owner}_{what}}}"

    if scheme.type == "basic":
        return {"type": "basic", "username": secret("USERNAME"), "password": secret("PASSWORD")}
    if scheme.type == "apiKey":
        is_drf_token = (scheme.name, scheme.parameter) == ("tokenAuth", "Authorization")  # as drf-spectacular names it
        prefix_key = {"prefix": "Token"} if is_drf_token else {}
        return {"type": "api_key", scheme.location: scheme.parameter, **prefix_key, "key": secret("KEY")}
    return {} if scheme.type in ("mutualTLS", "other") else {"type": "bearer", "token": secret("TOKEN")}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
