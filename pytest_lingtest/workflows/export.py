"""Case files to pytest modules."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.suite import Suite, load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.export.logins import Login
from pytest_lingtest.export.project import Exporter
from pytest_lingtest.run.auth import schemes
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.run.selection import select
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.spec.model import SecurityScheme
from pytest_lingtest.text.files import refuse_overwrite
from pytest_lingtest.text.folders import write_folder
from pytest_lingtest.workflows.hooks import load_hooks
from pytest_lingtest.workflows.run import SpecCache, inputs_of, warnings_of

_MANIFEST = ".lingtest-export"


@dataclass(frozen=True)
class Exported:
    """`tests` gives each case's node id. `variables` are the names that the tests read from the environment."""

    files: Sequence[Path]
    tests: Mapping[tuple[Suite, str], str]
    variables: Sequence[str]
    warnings: Sequence[str]


def export(cases: Sequence[Path], output: Path, settings: Settings, *, force: bool = False) -> Exported:
    """A file that an earlier export wrote is replaced or removed, unless a person has changed it."""
    if output.is_file() or output.suffix == ".py":
        raise InputError("an export is several files", where=output, remedy="Name a folder.")
    suites, specs = load_suites(cases, settings), SpecCache(settings, load_hooks(settings))
    chosen: dict[Suite, list[TestCase]] = {}
    for suite, case in select(suites, settings, specs.of):
        chosen.setdefault(suite, []).append(case)
    if not chosen:
        raise InputError("there is no case to export", where=", ".join(map(str, cases)))
    known = {name: scheme for spec in map(specs.of, chosen) if spec for name, scheme in spec.security_schemes.items()}
    # A header such as X-Tenant is masked in reports, but a case that names the tenant is no leak.
    credentials = tuple(header for header in settings.header if looks_sensitive(header.partition(":")[0].strip()))
    redactor = redactor_for(replace(settings, header=credentials))
    done = Exporter(settings, specs.of, redactor).export(chosen, _logins(settings, known))
    inputs = inputs_of(suites, settings)
    for name in done.files:
        refuse_overwrite(output / name, inputs)
    write_folder(done.files, output, _MANIFEST, settings, force=force)
    read = sorted({name for text in done.files.values() for name in re.findall(r"""\benv\(["']([\w.-]+)""", text)})
    unexported = ["the `header` setting is not exported; give it in LINGTEST_HEADER"] if settings.header else []
    unexported += _pins_without_a_login(settings)
    warnings = [redactor.known(warning) for warning in (*warnings_of(suites), *done.warnings, *unexported)]
    return Exported([output / name for name in done.files], done.tests, read, warnings)


def _pins_without_a_login(settings: Settings) -> Iterator[str]:
    """Such a name is misspelt, or its credentials come from a hook, and hooks are not exported."""
    for pin, name in settings.identity_for.items():
        if name not in (*settings.identities, "default", settings.identity):
            variable = "LINGTEST_HEADER_" + re.sub(r"\W", "_", name).upper()
            yield f'identity_for."{pin}": no identity is called "{name}"; give its credentials in {variable}'


def _logins(settings: Settings, known: Mapping[str, SecurityScheme]) -> dict[str, list[Login]]:
    logins: dict[str, list[Login]] = {}
    for identity, credentials in settings.identities.items():
        for credential, scheme in schemes.choose(credentials, None, known):
            place = schemes.carry(credential, scheme, "")
            prefix = "" if credential.type == "basic" else place.value
            logins.setdefault(identity, []).append(Login(credential, place.location, place.name, prefix))
    return logins
