"""Set a project up: find its spec, and write its cases and a lingtest.toml that can run them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from pytest_lingtest.config.file import FILE_NAME, shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.http.address import parse_address
from pytest_lingtest.http.transport import is_loopback
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import SecurityScheme
from pytest_lingtest.text.files import read_text, write_text
from pytest_lingtest.text.jsontext import format_json, parse_json
from pytest_lingtest.workflows.discovery import find_spec, has_openapi_version
from pytest_lingtest.workflows.generate import GenerateOutcome, generate
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.report import DEFAULT_REPORT
from pytest_lingtest.workflows.run import open_target

_SERVED_SPEC = Path("openapi.json")
_DEFAULT_SERVER = "http://127.0.0.1:8000"
_IGNORED = (".lingtest/", DEFAULT_REPORT.name, "lingtest-rerun.json", "lingtest-sandbox.json")


@dataclass(frozen=True)
class InitOutcome:
    """`config` is None if settings were already there. `variables` are the secrets that the new ones need."""

    source: str
    generated: GenerateOutcome
    warnings: Sequence[str]
    config: Path | None = None
    target: str | None = None
    variables: tuple[str, ...] = ()
    gitignore: Path | None = None


def init(source: str | None, output: Path, settings: Settings) -> InitOutcome:
    """Write what is missing in this folder. Settings that exist are left alone, and cases are only updated."""
    address = parse_address(settings.base_url) if settings.base_url else None
    found = None if source else find_spec(Path())
    is_stale = found == _SERVED_SPEC and _differs_from_app(settings)
    source = source or shown(found or _save_from_app(settings))
    generated = generate(source, output, settings)
    warnings = [*generated.warnings, *generated.notices]
    if is_stale:  # the file is kept, since a person may have written it
        remedy = "To take the app's, delete the file and run this again."
        warnings.append(f"{source} is not the spec that {settings.app} serves. {remedy}")
    if settings.config:
        return InitOutcome(source, generated, warnings)
    if address and address.userinfo:
        warnings.append(f"the base URL's user and password are left out of {FILE_NAME}. Give them as a basic identity.")
    spec = open_spec(source, settings)
    identities = "\n".join(_identities(spec))
    base_url = address.text if address else _local_url(spec, source)
    setting, target = ("app", settings.app) if settings.app else ("base_url", base_url)
    write_text(Path(FILE_NAME), "\n".join([*_environments(setting, target, spec, source), identities]))
    variables = tuple(re.findall(r"\$\{env\.(\w+)\}", identities))
    return InitOutcome(source, generated, warnings, Path(FILE_NAME), target, variables, _ignore_outputs())


def _served_spec(settings: Settings) -> Any:
    """The spec that the app serves, as FastAPI's do, or None."""
    if not settings.app:
        return None
    with open_target(settings) as target:
        served = target.client().get(_SERVED_SPEC.name)
    is_spec = served.is_success and has_openapi_version(served.text)
    return parse_json(served.text, settings.app, settings) if is_spec else None


def _differs_from_app(settings: Settings) -> bool:
    try:
        served = _served_spec(settings)
        return served is not None and served != parse_json(read_text(_SERVED_SPEC, settings), _SERVED_SPEC, settings)
    except LingtestError:  # the file is enough to go on with, and a run will say what is wrong with the app
        return False


def _save_from_app(settings: Settings) -> Path:
    if not _SERVED_SPEC.exists() and (served := _served_spec(settings)):
        write_text(_SERVED_SPEC, format_json(served, open_levels=3))
        return _SERVED_SPEC
    remedy = f"Name its file or URL, as in `lingtest init {_DEFAULT_SERVER}/openapi.json`, or an --app that serves it."
    raise InputError("no OpenAPI or Swagger spec was found", where=Path.cwd(), remedy=remedy)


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


def _environments(setting: str, target: str, spec: Spec, source: str) -> Iterator[str]:
    yield "# A flag (--timeout, --lingtest-timeout) or a variable (LINGTEST_TIMEOUT) overrides a setting of this file."
    local = setting == "app" or is_loopback(urlsplit(target).hostname or "")
    if local:
        yield from ('env = "local"', "", "[environments.local]", f"{setting} = {_quoted(target)}", "")
    else:
        yield from ('env = "remote"', "")
    remote = (url for url in _servers(spec, source) if not is_loopback(urlsplit(url).hostname or ""))
    if url := next(remote, None) if local else target:
        yield from ("[environments.remote]", f"base_url = {_quoted(url)}")
        yield from ("read_only = true  # replace with allow_writes = true if tests may change data there", "")


def _identities(spec: Spec) -> Iterator[str]:
    """Credentials for the security requirement that most operations accept."""
    requirements = [requirement for operation in spec.operations for requirement in operation.security if requirement]
    usual = max(dict.fromkeys(requirements), key=requirements.count, default=())
    schemes = [spec.security_schemes[name] for name in usual if name in spec.security_schemes]
    credentials = [keys for scheme in schemes if (keys := _credential(scheme, alone=len(schemes) == 1))]
    for keys in credentials:
        yield "[identities.default]" if len(credentials) == 1 else "[[identities.default]]"
        yield from (f"{key} = {_quoted(value)}" for key, value in keys.items())
        yield ""


def _credential(scheme: SecurityScheme, *, alone: bool) -> dict[str, str]:
    def secret(what: str) -> str:
        owner = "API" if alone else re.sub(r"[^A-Z0-9]+", "_", f"API_{scheme.name.upper()}")
        return f"${{env.{owner}_{what}}}"

    if scheme.type == "basic":
        return {"type": "basic", "username": secret("USERNAME"), "password": secret("PASSWORD")}
    if scheme.type == "apiKey":
        return {"type": "api_key", scheme.location: scheme.parameter, "key": secret("KEY")}
    return {} if scheme.type in ("mutualTLS", "other") else {"type": "bearer", "token": secret("TOKEN")}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _ignore_outputs() -> Path | None:
    path = Path(".gitignore")
    if not (path.is_file() or Path(".git").exists()):
        return None
    text = read_text(path) if path.is_file() else ""
    missing = [pattern for pattern in _IGNORED if pattern not in text.splitlines()]
    if missing:
        write_text(path, "".join(f"{line}\n" for line in (*text.splitlines(), *missing)))
    return path if missing else None
