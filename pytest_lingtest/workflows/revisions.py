"""Read a spec as it was in a git revision, with the files that it refers to."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.access import AccessPolicy, access_policy, enforce
from pytest_lingtest.workflows.hooks import open_spec

if TYPE_CHECKING:
    import httpx


@contextmanager
def open_revision(source: str | Path, settings: Settings) -> Iterator[Spec]:
    """The spec at a file, a URL or `REVISION:PATH`. It may read further files until the block ends."""
    revision, colon, name = str(source).partition(":")
    is_url_or_drive = name.startswith("//") or re.match(r"[A-Za-z]:[\\/]", str(source))
    # Path.exists would raise for a name that is too long.
    if not (revision and colon) or is_url_or_drive or os.path.exists(source):  # noqa: PTH110
        yield open_spec(source, settings)
        return
    with tempfile.TemporaryDirectory(prefix="lingtest-") as scratch:
        checkout = _Checkout.of(revision, Path(scratch).resolve(), access_policy.get(), source)
        try:
            with enforce(checkout):
                yield open_spec(checkout.find(name, source), settings)
        except LingtestError as error:
            texts = (error.problem, error.where, error.remedy)
            problem, where, remedy = (text and checkout.renamed(text) for text in texts)
            raise type(error)(problem or "", where=where, remedy=remedy) from None


@dataclass(frozen=True)
class _Checkout(AccessPolicy):
    """A folder that gets each file of a revision when it is first read, if the outer policy allows that file."""

    revision: str
    tree: str
    repository: Path
    folder: Path
    outer: AccessPolicy

    @classmethod
    def of(cls, revision: str, folder: Path, outer: AccessPolicy, source: str | Path) -> "_Checkout":
        top = _git("rev-parse", "--show-toplevel")
        if top is None:
            remedy = "Check the path, or run in the repository to use REVISION:PATH."
            raise InputError("no such file, and this is not a git repository", where=source, remedy=remedy)
        tree = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
        if tree is None:
            branch = revision.removeprefix("origin/")
            remedy = f"Check the name; a shallow clone may first need `git fetch origin {branch}`."
            raise InputError(f'git knows no revision "{revision}"', where=source, remedy=remedy)
        (folder / ".git").mkdir()  # marks the project, within which a spec may refer to other files
        return cls(revision, tree.decode().strip(), Path(top.decode().rstrip("\r\n")).resolve(), folder, outer)

    def find(self, name: str, source: str | Path) -> Path:
        """As in git, a path starts at the top of the repository, or with ./ here. We also try it from here."""
        starts = [Path.cwd()] if name.startswith(("./", "../")) else [self.repository, Path.cwd()]
        for path in ((start / name).resolve() for start in starts):
            if path.is_relative_to(self.repository):
                inside = path.relative_to(self.repository)
                if _git("cat-file", "-t", f"{self.tree}:{inside.as_posix()}") == b"blob\n":
                    self.before_read(self.folder / inside)
                    return self.folder / inside
        remedy = f"`git ls-tree -r --name-only {self.revision}` lists its files."
        raise InputError(f"{self.revision} has no file {name}", where=source, remedy=remedy)

    def before_read(self, path: Path) -> None:
        path = path.resolve()
        if not path.is_relative_to(self.folder):
            self.outer.before_read(path)
            return
        inside = path.relative_to(self.folder)
        self.outer.before_read(self.repository / inside)
        if not path.exists() and (content := _git("cat-file", "blob", f"{self.tree}:{inside.as_posix()}")) is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def before_send(self, url: str, *, cleanup: bool = False) -> None:
        self.outer.before_send(url, cleanup=cleanup)

    def authorize_fetch(self, request: "httpx.Request") -> None:
        self.outer.authorize_fetch(request)

    def renamed(self, text: str) -> str:
        """Text in which a file of this folder has the name that the user knows."""
        return re.sub(re.escape(str(self.folder)) + r"[\\/]?", lambda _: f"{self.revision}:", text)


def _git(*arguments: str) -> bytes | None:
    """What git printed, or None if it failed."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except FileNotFoundError:
        raise InputError("REVISION:PATH needs git", remedy="Install git, or name a file.") from None
    return None if done.returncode else done.stdout
