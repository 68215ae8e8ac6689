"""The pytest marks of a case: those for its kind and its tags, and those that its file gives it."""

import re
import warnings
from pathlib import Path

import pytest

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.marks import Mark
from pytest_lingtest.errors import InputError


def selection_marks(case: TestCase) -> tuple[str, ...]:
    tags = ("tag_" + re.sub(r"\W+", "_", tag) for tag in case.tags)
    return tuple(dict.fromkeys(("lingtest", f"kind_{case.kind}", *tags)))


def declared_mark(config: pytest.Config, name: str) -> pytest.MarkDecorator:
    """Tags are known only once cases are read, and `--strict-markers` refuses a mark that was not declared."""
    if not any(line.startswith((f"{name}:", f"{name}(")) or line == name for line in config.getini("markers")):
        config.addinivalue_line("markers", f"{name}: API cases with this tag.")
    decorator: pytest.MarkDecorator = getattr(pytest.mark, name)
    return decorator


def written_mark(mark: Mark, path: Path, line: int) -> pytest.MarkDecorator:
    """pytest's own error or warning for an unknown mark is given again, with the case's place instead of ours."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            decorator: pytest.MarkDecorator = getattr(pytest.mark, mark.name)
        for warning in caught:
            warnings.warn_explicit(warning.message, warning.category, str(path), line)
    except (pytest.fail.Exception, Warning) as error:
        raise InputError(str(error), where=f"{path}:{line}") from None
    return decorator.with_args(*mark.args, **mark.kwargs)


def used_fixtures(case: TestCase) -> list[str]:
    return [str(name) for mark in case.marks if mark.name == "usefixtures" for name in mark.args]
