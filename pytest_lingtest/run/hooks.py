"""The user's own code: importing it, and calling plugins so that a fault in one is an error of the case."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_lingtest.errors import CaseError, InputError, LingtestError


class Hooks:
    """`relay` is a plugin manager's `hook`, or None for no plugins. Names are without `pytest_lingtest_`."""

    def __init__(self, relay: Any = None) -> None:
        self.relay = relay

    def has(self, name: str) -> bool:
        return bool(self.implementations(name))

    def implementations(self, name: str) -> tuple[object, ...]:
        """Asked each time, since under pytest they depend on the conftest.py files above the case."""
        return () if self.relay is None else tuple(getattr(self.relay, f"pytest_lingtest_{name}").get_hookimpls())

    def call(self, hook: str, /, **arguments: Any) -> Any:
        if self.relay is None:
            return None
        try:
            return getattr(self.relay, f"pytest_lingtest_{hook}")(**arguments)
        except LingtestError:
            raise
        except BaseException as error:
            is_verdict = isinstance(error, AssertionError) or type(error).__name__ == "Failed"  # from pytest.fail
            if hook == "check" and is_verdict:
                return str(error) or False
            is_for_pytest = type(error).__name__ == "FixtureLookupError"  # whose report lists the known fixtures
            if is_for_pytest or not (is_verdict or isinstance(error, Exception)):
                raise
            raise CaseError(f"the pytest_lingtest_{hook} hook raised {type(error).__name__}: {error}") from None


def import_module(name: str, root: Path, setting: str) -> ModuleType:
    """A dotted name or a `.py` file. The project's folder is importable, as it is under uvicorn."""
    folders = [root, Path()]
    if name.endswith(".py"):
        folders, name = [(root / name).parent], Path(name).stem
    sys.path[:0] = [place for folder in folders if (place := str(folder.resolve())) not in sys.path]
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except Exception as error:
        problem = f"{name} cannot be imported ({type(error).__name__}: {error})"
        raise InputError(problem, remedy=f"Check the {setting} setting, and that Python can import it.") from None
