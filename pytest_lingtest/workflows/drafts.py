"""Model-written tests that wait for a person. pytest collects no `.draft` file, so none can run on the host."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.report.text import printable
from pytest_lingtest.text.files import read_text, write_text

SUFFIX = ".py.draft"

_NOTICE = "# A draft, written by a model. It runs only in the sandbox until `lingtest review` accepts it.\n"


@dataclass(frozen=True)
class CodeDraft:
    """`code` is the text as it was read, which is what a person sees and what accepting writes."""

    path: Path
    code: str

    @property
    def id(self) -> str:
        return self.path.name.removesuffix(SUFFIX)

    @property
    def accepted_path(self) -> Path:
        return self.path.with_name(f"{self.id}.py")


def is_draft(path: Path) -> bool:
    """Whether `load_drafts` takes this path: a draft, or a folder."""
    return path.name.endswith(SUFFIX) or path.is_dir()


def load_drafts(path: Path) -> list[CodeDraft]:
    paths = sorted(path.glob(f"*{SUFFIX}")) if path.is_dir() else [path]
    if not paths:
        raise InputError(f"holds no *{SUFFIX} file", where=path, remedy="`lingtest author` writes them.")
    return [CodeDraft(each, read_text(each)) for each in paths]


def save_draft(path: Path, code: str, notes: Sequence[str]) -> CodeDraft:
    """Write code under a comment made of the notes."""
    comment = "".join(f"# {printable(line)}".rstrip() + "\n" for note in notes for line in note.splitlines() or [""])
    draft = CodeDraft(path, f"{_NOTICE}#\n{comment}\n{code}")
    write_text(path, draft.code)
    return draft


def accept(draft: CodeDraft, by: str) -> Path:
    """Make a draft an ordinary test module, whose first lines say who accepted what."""
    if draft.accepted_path.exists():
        raise SafetyError("already exists", where=draft.accepted_path, remedy="Remove it, or rename the draft.")
    if read_text(draft.path) != draft.code:
        raise SafetyError("changed while it was being reviewed", where=draft.path, remedy="Review it again.")
    code = draft.code.removeprefix(_NOTICE)
    when, digest = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), hashlib.sha256(code.encode()).hexdigest()[:12]
    signature = f"# Written by a model, and accepted by {printable(' '.join(by.split()))} at {when} (digest {digest})."
    write_text(draft.accepted_path, f"{signature}\n{code}")
    draft.path.unlink()
    return draft.accepted_path


def reject(draft: CodeDraft) -> None:
    """Rename a draft to `.py.rejected`. It is kept, since a person may have edited it."""
    write_text(draft.accepted_path.with_suffix(".py.rejected"), draft.code)
    draft.path.unlink()
