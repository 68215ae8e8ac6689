"""Runs a command that prints a token. Exported tests get a copy of this module."""

import ntpath
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence

_TIMEOUT_S = 60.0
_ON_WINDOWS = sys.platform == "win32"
_BATCH = (".cmd", ".bat")
_PLAIN_WORD = re.compile(r"[\w./:@+-]+")
_CHANGED_BY_CMD = re.compile(r'["\r\n]|%[^\W\d][^%]*%')  # even between quotes


class TokenCommandError(RuntimeError):
    """`printed` may hold a token, and is not in the message."""

    def __init__(self, problem: str, printed: str = "") -> None:
        super().__init__(problem)
        self.printed = printed


def printed_token(command: Sequence[str]) -> str:
    name, line = command[0], _for_windows(command) if _ON_WINDOWS else command
    try:
        done = subprocess.run(
            line,
            shell=isinstance(line, str),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TokenCommandError(f"{name} took over {_TIMEOUT_S:g} s") from None
    except OSError as error:
        raise TokenCommandError(f"{name} cannot be run: {error.strerror}") from None
    printed = done.stdout.decode("utf-8-sig", errors="replace").strip()
    if done.returncode:
        detail = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise TokenCommandError(": ".join([f"{name} exited with {done.returncode}", *detail]), printed)
    if len(printed.splitlines()) != 1:
        raise TokenCommandError(f"{name} must print the token alone, on one line")
    return printed


def _for_windows(command: Sequence[str]) -> Sequence[str] | str:
    """The words for a program, or the line for cmd.exe, which runs every batch file.

    Windows itself tries only .exe, and gcloud, az and npx are .cmd files. `which` alone would not do: Python 3.11 adds
    no extension to a name with a folder, and 3.12.0 finds the POSIX script that has none.
    """
    name, *arguments = command
    names = [name] if name.lower().endswith(_BATCH) else [name + ending for ending in (".exe", *_BATCH)]
    found = next(filter(None, map(shutil.which, names)), "")
    if not found.lower().endswith(_BATCH):
        return command
    # cmd.exe reads a slash as an option, and cannot start in a UNC folder.
    words = [ntpath.abspath(found), *arguments]
    if _CHANGED_BY_CMD.search(" ".join(words)):
        raise TokenCommandError(f"{name} is a batch file, so no argument can hold a quote, a line break or %NAME%")
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Quotes keep & and | from cmd.exe. A backslash before the last one would escape it for the next program."""
    return word if _PLAIN_WORD.fullmatch(word) else '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'
