"""Imports the user's own code: the app under test, and plugins."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

from pytest_lingtest.errors import InputError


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
