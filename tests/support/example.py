"""The example project's service, for tests that need a real API."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fastapi import FastAPI

from example_project.taskboard.accounts import PASSWORDS, issue_token
from example_project.taskboard.app import create_app
from example_project.taskboard.faults import faults_named
from example_project.taskboard.server import serving

PROJECT = Path(__file__).parents[2] / "example_project"
SPEC = PROJECT / "openapi.yaml"
PRD = PROJECT / "prd.md"
CASES = PROJECT / "cases"
PLANNED = PROJECT / "planned" / "cases.json"
ENVIRONMENT = {f"TASKBOARD_{user.upper()}_PASSWORD": password for user, password in PASSWORDS.items()}
"""The variables that the example's lingtest.toml reads."""
README = (PROJECT / "README.md").read_text(encoding="utf-8")


def catches() -> list[tuple[str, str, str]]:
    """The README's tables: a fault that keeps to the spec, a case that catches it, and through what."""
    found: list[tuple[str, str, str]] = []
    tables = README.partition("## Which case catches which fault")[2]
    for fault, case, through in re.findall(r"(?m)^\| (?:`(\w+)` )?\|.*\| `(\w+)` \| `?([\w.]+)`? \|$", tables):
        found.append((fault or found[-1][0], case, through))
    return [row for row in found if not row[2].endswith(".py")]


@dataclass(frozen=True)
class Example:
    base_url: str
    tokens: dict[str, str]
    app: FastAPI

    @property
    def header(self) -> str:
        """Alice's credentials, as `--header` takes them."""
        return f"Authorization: Bearer {self.tokens['alice']}"

    def set_faults(self, *names: str) -> None:
        """Turn these faults on and all others off, without a restart."""
        self.app.state.faults = faults_named(names)

    def rows(self) -> dict[str, list[dict]]:
        """Everything in the database."""
        return self.app.state.store.dump()


@contextmanager
def example_server(faults: Iterable[str] = ()) -> Iterator[Example]:
    app = create_app(faults)
    with serving(app) as base_url:
        yield Example(base_url, {user: issue_token(user) for user in PASSWORDS}, app)
