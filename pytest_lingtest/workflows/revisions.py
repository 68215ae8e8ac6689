"""Read files as git has them: a spec in a revision, with the files that it refers to, and the sides of a merge."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_lingtest.cases.conflicts import History, Stages
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.access import AccessPolicy, access_policy, enforce
from pytest_lingtest.text.files import decode_text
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
        yield open_spec(source, settings, needs_paths=False)
        return
    with tempfile.TemporaryDirectory(prefix="lingtest-") as scratch:
        checkout = _Checkout.of(revision, Path(scratch).resolve(), access_policy.get(), source)
        try:
            with enforce(checkout):
                yield open_spec(checkout.find(name, source), settings, needs_paths=False)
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


def merge_history(folder: Path) -> History:
    """The versions of the files under a folder, if git is in the middle of a merge, a rebase or the like."""
    # To read the index may start the file monitor, which is any program that the repository names.
    git = ("-C", str(folder), "-c", "core.fsmonitor=false")
    listing = _git(*git, "ls-files", "--unmerged", "-z") if shutil.which("git") else None
    if listing is None:
        return lambda _: None
    unmerged = {os.fsdecode(row.partition(b"\t")[2]) for row in listing.split(b"\0")}
    commits = _merged_commits(git)

    def stages(path: Path) -> Stages | None:
        name = path.relative_to(folder).as_posix()
        if not (sources := (":1", ":2", ":3") if name in unmerged else commits):
            return None
        blobs = (_git(*git, "cat-file", "blob", f"{source}:./{name}") for source in sources)
        base, ours, theirs = (decode_text(blob or b"", path) for blob in blobs)
        return Stages(base, ours, theirs, name in unmerged)

    return stages


def _merged_commits(git: tuple[str, ...]) -> tuple[str, ...]:
    """The base and the two sides, for the files that are not in conflict. Git keeps none for a stash or a squash."""
    found = _git(*git, "rev-parse", "--absolute-git-dir") or b""
    state = Path(os.fsdecode(found.rstrip(b"\r\n")))
    if (state / "MERGE_HEAD").exists() and (base := _git(*git, "merge-base", "HEAD", "MERGE_HEAD")):
        return base.decode().strip(), "HEAD", "MERGE_HEAD"
    # REBASE_HEAD can outlive its rebase.
    is_rebasing = any((state / name).is_dir() for name in ("rebase-merge", "rebase-apply"))
    heads = [name for name in ("CHERRY_PICK_HEAD", *["REBASE_HEAD"] * is_rebasing) if (state / name).exists()]
    return (f"{heads[0]}^", "HEAD", heads[0]) if heads else ()


def _git(*arguments: str) -> bytes | None:
    """What git printed, or None if it failed."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except FileNotFoundError:
        raise InputError("REVISION:PATH needs git", remedy="Install git, or name a file.") from None
    return None if done.returncode else done.stdout
