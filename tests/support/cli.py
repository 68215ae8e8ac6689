"""Run the `lingtest` program in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

from pytest_lingtest.cli.main import main


@dataclass(frozen=True)
class Done:
    code: int
    out: str
    err: str

    @property
    def text(self) -> str:
        return self.out + self.err


def lingtest(*arguments: object, input: str = "") -> Done:
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", io.StringIO(input)):
        code = main([str(argument) for argument in arguments])
    return Done(code, out.getvalue(), err.getvalue())
