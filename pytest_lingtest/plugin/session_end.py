"""How a pytest session ended, apart from its cases: why it stopped early, and what else made it red."""

from collections.abc import Container, Iterator

import pytest

from pytest_lingtest.text.wording import listed

_MAX_NAMED = 10


def why_stopped(session: pytest.Session, interruption: BaseException | None) -> str | None:
    """`interruption` is Ctrl-C, `pytest.exit`, or pytest's own stop after errors of collection."""
    if halted := session.shouldfail or session.shouldstop:
        return halted if isinstance(halted, str) else "interrupted"
    if isinstance(interruption, pytest.exit.Exception):
        return "pytest.exit() was called"  # its message is not redacted, so it is left to the terminal
    if isinstance(interruption, pytest.Session.Interrupted):
        return str(interruption)
    by_status = {
        pytest.ExitCode.INTERRUPTED: "interrupted",
        pytest.ExitCode.INTERNAL_ERROR: "an internal error of pytest",
    }
    return next((reason for status, reason in by_status.items() if status == session.exitstatus), None)


def other_failures(config: pytest.Config, reported: Container[str]) -> Iterator[str]:
    """`reported` has the node ids of the tests that the report shows as red."""
    stats = getattr(config.pluginmanager.get_plugin("terminalreporter"), "stats", {})
    red = [each for outcome in ("failed", "error") for each in stats.get(outcome, ()) if each.nodeid not in reported]
    for heading, is_collection in (("Could not be collected", True), ("Other failures in the session", False)):
        # A parameter may be a secret.
        names = {each.nodeid.partition("[")[0] or "." for each in red if (each.when == "collect") == is_collection}
        if names:
            yield f"{heading}: {listed(sorted(names), _MAX_NAMED)}"


def describe_exit(status: int) -> str:
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        return "No test was selected."
    return f"pytest exits with {int(status)}, and not because of a case. Its output says why."
