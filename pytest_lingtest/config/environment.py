"""The one door to the process's environment."""

import os


def read_variable(name: str) -> str | None:
    """A variable's value. Empty counts as unset, since that is what CI gives for a secret that it withholds."""
    return os.environ.get(name) or None


def on_github_actions() -> bool:
    return read_variable("GITHUB_ACTIONS") == "true"
