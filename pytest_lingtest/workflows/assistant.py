"""What the workflows that use a model share: the assistant, their documents and their previous output."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.documents.reading import Document, plain_document, read_document
from pytest_lingtest.artifacts.proposal import Proposal
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import relative_path
from pytest_lingtest.text.store import read_artifact
from pytest_lingtest.workflows.hooks import parse_document

P = TypeVar("P", bound=Proposal)


def use_assistant(assistant: Assistant | None, settings: Settings) -> AbstractContextManager[Assistant]:
    """The caller's assistant, which stays open, or else a new one."""
    return nullcontext(assistant) if assistant else Assistant(settings)


def open_document(path: Path, settings: Settings, hooks: Any = None) -> Document:
    text = parse_document(path, settings, hooks)
    if text is None:
        return read_document(path, settings)
    if not text.strip():
        raise InputError("the document holds no text", where=path)
    return plain_document(text)


def read_previous(output: Path | None, model: type[P], settings: Settings) -> P | None:
    """What the output holds now. It has people's decisions in it, so one that cannot be read is not replaced."""
    if output is None:
        return None
    # Checked first, since model calls cost money.
    if output.is_dir() or any(map(Path.is_file, output.parents)):
        problem = "this is a folder" if output.is_dir() else "a file stands where its folder should be"
        raise InputError(problem, where=output, remedy="Name a file to write.")
    if not output.is_file() or not output.stat().st_size:
        return None
    try:
        return read_artifact(output, model, settings)
    except InputError as error:
        remedy = f"{error.remedy or ''} The file was left as it is; mend it, or choose another output.".strip()
        raise type(error)(error.problem, where=error.where, remedy=remedy) from None


def name_in_output(output: Path | None, path: Path) -> str:
    """How the output names a file that it refers to."""
    return relative_path(path, output.parent if output else Path())
