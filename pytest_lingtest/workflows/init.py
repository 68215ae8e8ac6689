"""Set a project up: find its spec, and write its cases, and a lingtest.toml and a conftest.py that can run them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_lingtest.config.environment import read_variable
from pytest_lingtest.config.file import FILE_NAME
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.regenerate import Layout
from pytest_lingtest.http.address import parse_address
from pytest_lingtest.spec.model import SecurityScheme
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import read_text, write_text
from pytest_lingtest.workflows.generate import GenerateOutcome, generate
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.report import DEFAULT_REPORT
from pytest_lingtest.workflows.scaffold.apps import SETTINGS_VARIABLE, FoundApp, django_settings_in, find_apps
from pytest_lingtest.workflows.scaffold.conftest_text import Conftest, conftest_for
from pytest_lingtest.workflows.scaffold.fixtures import CONFTEST, Fixtures, folder_with_client
from pytest_lingtest.workflows.scaffold.settings_text import first_settings, usual_schemes
from pytest_lingtest.workflows.scaffold.spec_source import Source, spec_source

_CASES = Path("cases")
_OUR_FIXTURES = ("lingtest_client", "lingtest_auth", "lingtest_base_url")
_IGNORED = (".lingtest/", DEFAULT_REPORT.name, "lingtest-rerun.json", "lingtest-sandbox.json")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


@dataclass(frozen=True)
class PytestSetup:
    """How cases reach the project's fixtures. `conftest` is None if the project overrides ours already.

    It is not written if `path` exists. `django_settings` is a module that pytest-django must still be told of.
    """

    path: Path
    conftest: Conftest | None
    is_written: bool = False
    django_settings: str | None = None


@dataclass(frozen=True)
class InitOutcome:
    """`config` is None if settings were already there. `variables` are the secrets that the new ones need.

    `unused_app` is one that the project has, and that the user neither named nor confirmed.
    """

    source: Source
    output: Path
    is_new: bool
    generated: GenerateOutcome
    warnings: Sequence[str]
    app: str | None
    framework: str | None
    unused_app: FoundApp | None
    pytest: PytestSetup | None
    needs_login: bool
    config: Path | None = None
    target: str | None = None
    variables: tuple[str, ...] = ()
    gitignore: Path | None = None


def init(
    source: str | None,
    output: Path | None,
    settings: Settings,
    *,
    refresh: bool = False,
    confirm: Callable[[FoundApp], bool] = lambda app: False,
) -> InitOutcome:
    """Write what is missing in this folder. A new suite has every kind of case.

    Settings and a conftest.py that exist are left alone, and a suite that exists is regenerated with its own kinds.
    An app that is found is imported only if `confirm` agrees. `refresh` takes the spec from the app or server again.
    """
    address = parse_address(settings.base_url) if settings.base_url else None
    apps = find_apps()
    has_target = settings.app or settings.base_url or is_url(source)
    offered = None if has_target else next(iter(apps), None)
    if offered and offered.works_here and confirm(offered):
        settings, offered = replace(settings, app=offered.reference), None
    app = next((each for each in apps if each.reference == settings.app), None)
    framework = app.framework if app else "Django" if settings.app and Path("manage.py").is_file() else None

    output = output or _default_output(settings)
    is_new = not Layout.of(output).main_file.exists()
    found = spec_source(source, settings, offered, refresh=refresh)
    generated = generate(found.name, output, settings, kinds=["all"] if is_new else [])
    spec = open_spec(Layout.of(output).saved_spec if is_url(found.name) else found.name, settings)
    schemes = usual_schemes(spec)
    folder = generated.main_file.parent
    setup = _set_up_pytest(folder, framework, schemes, is_new=is_new) if settings.app else None
    has_login = bool(setup and setup.conftest and setup.conftest.login)

    warnings = [*generated.warnings, *generated.notices, *found.warnings, *_doubts(app, folder, settings)]
    needs_login = bool(schemes and not has_login and not settings.identities and (not setup or setup.conftest))
    done = InitOutcome(found, output, is_new, generated, warnings, settings.app, framework, offered, setup, needs_login)
    if settings.config:
        return done
    if address and address.userinfo:
        warnings.append(f"the base URL's user and password are left out of {FILE_NAME}. Give them as a basic identity.")
    base_url = address.text if address else None
    first = first_settings(spec, found.name, settings.app, base_url, framework=framework, has_login=has_login)
    write_text(Path(FILE_NAME), first.text)
    gitignore = _ignore_outputs()
    return replace(done, config=Path(FILE_NAME), target=first.target, variables=first.variables, gitignore=gitignore)


def _default_output(settings: Settings) -> Path:
    """A suite that exists stays. A new one for an app goes below the project's fixtures, where it can request them."""
    beside_fixtures = (folder_with_client() or Path()) / _CASES
    suites = (folder for folder in (_CASES, beside_fixtures, "tests" / _CASES) if Layout.of(folder).main_file.exists())
    return next(suites, beside_fixtures if settings.app else _CASES)


def _set_up_pytest(
    folder: Path, framework: str | None, schemes: Sequence[SecurityScheme], *, is_new: bool
) -> PytestSetup | None:
    """A suite that exists may run as its owner wants it to, so it is only offered a conftest.py."""
    fixtures, path = Fixtures(folder), folder / CONFTEST
    django_settings = _unknown_django_settings() if framework == "Django" else None
    if any(name in fixtures for name in _OUR_FIXTURES):
        return PytestSetup(path, None, django_settings=django_settings)
    if (conftest := conftest_for(framework, fixtures, schemes)) is None:
        return None
    if is_written := is_new and not path.exists() and not path.is_symlink():
        write_text(path, conftest.text)
    return PytestSetup(path, conftest, is_written, django_settings)


def _unknown_django_settings() -> str | None:
    texts = (read_text(path) for path in map(Path, _PYTEST_FILES) if path.is_file())
    if any(SETTINGS_VARIABLE in text or "--ds" in text for text in texts):
        return None
    return django_settings_in(Path("manage.py")) or read_variable(SETTINGS_VARIABLE)


def _doubts(app: FoundApp | None, folder: Path, settings: Settings) -> list[str]:
    doubts = []
    if app and app.django_settings:
        remedy = f"For `lingtest` commands, which may write to its database, set {SETTINGS_VARIABLE}."
        doubts.append(f"{app.file} does not use manage.py's settings, {app.django_settings}. {remedy}")
    if settings.app and (home := folder_with_client()) and not folder.resolve().is_relative_to(home.resolve()):
        doubts.append(f"cases in {folder} cannot use the fixtures of {home / CONFTEST}. Those in {home / _CASES} can.")
    return doubts


def _ignore_outputs() -> Path | None:
    path = Path(".gitignore")
    if not (path.is_file() or Path(".git").exists()):
        return None
    text = read_text(path) if path.is_file() else ""
    missing = [pattern for pattern in _IGNORED if pattern not in text.splitlines()]
    if missing:
        write_text(path, "".join(f"{line}\n" for line in (*text.splitlines(), *missing)))
    return path if missing else None
