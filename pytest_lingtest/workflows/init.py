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
from pytest_lingtest.generate.regenerate import Layout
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
_OTHER_IDENTITY = (
    "# With a second user, `lingtest calibrate` adds cases in which that user must not reach what the first makes.",
    "# To name one, uncomment the next line and the identity at the end of this file.",
    '# other_identity = "other"',
)
_OTHER_BEARER = ("[identities.other]", 'type = "bearer"', 'token = "${env.OTHER_API_TOKEN}"', "")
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
    """Write what is missing in this folder. A new suite has every kind of case.

    Settings that exist are left alone, and a suite that exists is regenerated with the kinds that it has.
    """
    address = parse_address(settings.base_url) if settings.base_url else None
    found = None if source else find_spec(Path())
    is_stale = found == _SERVED_SPEC and _differs_from_app(settings)
    source = source or shown(found or _save_from_app(settings))
    generated = generate(source, output, settings, kinds=[] if Layout.of(output).main_file.exists() else ["all"])
    warnings = [*generated.warnings, *generated.notices]
    if is_stale:  # the file is kept, since a person may have written it
        remedy = "To take the app's, delete the file and run this again."
        warnings.append(f"{source} is not the spec that {settings.app} serves. {remedy}")
    if settings.config:
        return InitOutcome(source, generated, warnings)
    if address and address.userinfo:
        warnings.append(f"the base URL's user and password are left out of {FILE_NAME}. Give them as a basic identity.")
    spec = open_spec(source, settings)
    schemes = _usual_schemes(spec)
    identities = "\n".join(_identity("default", "API", schemes))
    base_url = address.text if address else _local_url(spec, source)
    setting, target = ("app", settings.app) if settings.app else ("base_url", base_url)
    other = [*_identity("other", "OTHER_API", schemes)] or _OTHER_BEARER
    lines = [*_environments(setting, target, spec, source), *filter(None, [identities])]
    lines += (line and f"# {line}" for line in other)
    write_text(Path(FILE_NAME), "\n".join(lines))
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
    yield from (f'env = "{"local" if local else "remote"}"', "", *_OTHER_IDENTITY, "")
    if local:
        yield from ("[environments.local]", f"{setting} = {_quoted(target)}", "")
    remote = (url for url in _servers(spec, source) if not is_loopback(urlsplit(url).hostname or ""))
    if url := next(remote, None) if local else target:
        yield from ("[environments.remote]", f"base_url = {_quoted(url)}")
        yield from ("read_only = true  # replace with allow_writes = true if tests may change data there", "")


def _usual_schemes(spec: Spec) -> list[SecurityScheme]:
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
