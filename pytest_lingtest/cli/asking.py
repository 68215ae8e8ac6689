"""Questions at the terminal, and an edit in the user's editor."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from pytest_lingtest.cli.output import print_error
from pytest_lingtest.config.environment import read_variable
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import read_text, write_text
from pytest_lingtest.workflows.review.base import Review


def ask(question: str) -> str:
    typer.echo(question, nl=False)
    line = sys.stdin.readline()
    if not line and not sys.stdin.isatty():
        typer.echo()
        remedy = "In a script, use --approve ID or --reject ID."
        raise InputError("the input ended before the review did", remedy=remedy)
    return line.strip().lower() if line else "q"


def edit_item(review: Review, name: str) -> None:
    """A faulty edit goes back to the editor, so that the typing is not lost."""
    editor = read_variable("VISUAL") or read_variable("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"item{review.suffix}"
        write_text(path, review.editable(name))
        while True:
            try:
                subprocess.run([*shlex.split(editor, posix=os.name != "nt"), str(path)], check=True)
                return review.edit(name, read_text(path))
            except (OSError, ValueError, subprocess.CalledProcessError) as error:
                return print_error(f"the editor failed: {error}. Set EDITOR to one that works.")
            except InputError as error:
                print_error(error)
                if ask("[e]dit again or [d]iscard? ") not in ("e", "edit", ""):
                    return None
