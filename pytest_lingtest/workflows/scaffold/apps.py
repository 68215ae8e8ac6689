"""Finds a project's web apps by reading its source. Nothing is imported."""

import ast
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_lingtest.workflows.discovery import project_files
from pytest_lingtest.workflows.scaffold.syntax import (
    assignments,
    called_name,
    calls_in,
    parse_module,
    required_parameters,
)

SETTINGS_VARIABLE = "DJANGO_SETTINGS_MODULE"
# In order of preference, where one folder has several.
_MODULES = ("main", "wsgi", "app", "application", "server", "api", "run", "asgi", "factory", "__init__")
_FRAMEWORKS = {
    "FastAPI": "FastAPI",
    "Flask": "Flask",
    "APIFlask": "Flask",
    "FlaskApp": "Connexion",
    "AsyncApp": "Connexion",
    "get_wsgi_application": "Django",
    "get_asgi_application": "Django",
}
_NOT_THE_PRODUCT = frozenset({"test", "tests", "docs", "examples", "scripts", "migrations"})
_PROJECT_FILES = ("manage.py", "pyproject.toml", "setup.py", "requirements.txt", "pytest.ini")
_MAX_DEPTH = 4


@dataclass(frozen=True)
class FoundApp:
    """`reference` is a value for the `app` setting, which works in `folder`.

    `django_settings` is the module that manage.py uses, if the app's own file would choose another.
    """

    framework: str
    reference: str
    file: Path
    folder: Path
    django_settings: str | None = None

    @property
    def works_here(self) -> bool:
        return self.folder == Path() and not self.django_settings

    @property
    def command(self) -> str:
        move = f"cd {shlex.quote(self.folder.as_posix())} && " if self.folder != Path() else ""
        variable = f"{SETTINGS_VARIABLE}={self.django_settings} " if self.django_settings else ""
        return f"{move}{variable}lingtest init --app {shlex.quote(self.reference)}"


def find_apps() -> list[FoundApp]:
    """Those under the working folder, the likeliest first."""
    files = [
        path
        for path in project_files(Path(), _MAX_DEPTH)
        if path.suffix == ".py" and path.stem in _MODULES and _NOT_THE_PRODUCT.isdisjoint(path.parts)
    ]
    files.sort(key=lambda path: (len(path.parts), _MODULES.index(path.stem)))
    modules = {path: parse_module(path) for path in files}
    factories = {name: kind for module in modules.values() for name, kind, _ in _factories(module)}
    return [_found(path, *app) for path, module in modules.items() for app in _apps_in(module, factories)]


def django_settings_in(file: Path) -> str | None:
    """The module that a manage.py or a wsgi.py chooses when the variable is not set."""
    for node in ast.walk(parse_module(file)):
        match node:
            case ast.Call(args=[ast.Constant(name), ast.Constant(str(module))]) if name == SETTINGS_VARIABLE:
                return module
    return None


def _apps_in(module: ast.Module, factories: dict[str, str]) -> list[tuple[str, str]]:
    """Names and frameworks. An app that the module makes comes before its factories, and `app` before a sub-app."""
    makers = factories | _FRAMEWORKS
    calls = {name: called_name(value) for name, value in assignments(module).items()}
    made = [(name, makers[call]) for name, call in calls.items() if call in makers]
    made.sort(key=lambda app: app[0] not in ("app", "application"))
    return made or [(f"{name}()", kind) for name, kind, is_callable in _factories(module) if is_callable]


def _factories(module: ast.Module) -> Iterator[tuple[str, str, bool]]:
    """The name and framework of each function that makes an app, and whether it can be called with no arguments."""
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and node.name != "main":
            for maker in sorted(calls_in(node) & _FRAMEWORKS.keys())[:1]:
                yield node.name, _FRAMEWORKS[maker], not required_parameters(node)


def _found(file: Path, name: str, framework: str) -> FoundApp:
    folder = _import_root(file)
    module = ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
    if folder.name == "src" and not (folder / "manage.py").is_file():  # such a package is installed
        folder = folder.parent
    managed = django_settings_in(folder / "manage.py") if framework == "Django" else None
    differing = managed if managed != django_settings_in(file) else None
    return FoundApp(framework, f"{module}:{name}", file, folder, differing)


def _import_root(file: Path) -> Path:
    """The folder above a file's package. Without an `__init__.py`, that of the nearest project."""
    in_package = (file.parent / "__init__.py").is_file()
    for folder in file.parents:
        is_project = any((folder / name).is_file() for name in _PROJECT_FILES)
        if is_project or (not (folder / "__init__.py").is_file() and (in_package or folder.name == "src")):
            return folder
    return Path()
