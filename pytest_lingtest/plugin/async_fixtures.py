"""Async fixtures: which plugin runs them for a case, and on which event loop the case's requests must then run.

A case is a synchronous test, so the loop is idle while it runs. No plugin has a public way to get at its loop, so each
async fixture is wrapped to note the loop that it runs on.
"""

import inspect
from collections.abc import AsyncIterator, Callable, Collection, Generator, Iterable
from contextlib import aclosing, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import pytest

from pytest_lingtest.errors import InputError
from pytest_lingtest.run.client import serves_in_process
from pytest_lingtest.run.routes import is_async_client

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from pytest_lingtest.run.loops import BorrowedLoop

# These give plain values, so the app has nothing on their loop unless there is no other.
_VALUE_FIXTURES = ("lingtest_base_url", "lingtest_auth", "lingtest_variables")


@dataclass(eq=False, repr=False)
class _Active:
    """An async fixture that is set up. `loop` is None if it is not asyncio's."""

    name: str
    value: Any
    loop: "AbstractEventLoop | None"
    context: Context


class AsyncFixtures:
    """`release` is called for a loop before the last fixture on it is torn down."""

    def __init__(self, release: Callable[["BorrowedLoop"], None]) -> None:
        self._release = release
        self._active: list[_Active] = []
        self._borrowed: dict[AbstractEventLoop, BorrowedLoop] = {}

    def loop_for(self, item: pytest.Function, client: Any = None) -> "BorrowedLoop | None":
        """The loop of the last async fixture of the item's, or None if it has none, or if async code is asking."""
        if not self._active:
            return None
        request: Any = item.funcargs.get("request", item)  # it also knows those that were requested by name
        names = set(request.fixturenames)
        used = [fixture for fixture in self._active if fixture.name in names]
        if not used or _running_loop():
            return None
        chosen = _deciding_fixture(used, client)
        if chosen.loop is None:
            if is_async_client(client):
                remedy = 'Add a fixture anyio_backend that returns "asyncio", or use a synchronous client.'
                raise InputError(f"cases run on asyncio only, and the fixture {chosen.name} does not", remedy=remedy)
            return None
        from pytest_lingtest.run.loops import BorrowedLoop

        borrowed = self._borrowed.setdefault(chosen.loop, BorrowedLoop(chosen.loop))
        borrowed.context = chosen.context
        borrowed.others = list({fixture.loop for fixture in used if fixture.loop and fixture.loop is not chosen.loop})
        return borrowed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        """First, since the async plugins' own wrappers replace the function with a synchronous one."""
        __tracebackhide__ = True
        function = fixturedef.func
        # A wider fixture may be set up by another test, and then serve a case.
        if not (is_async(function) and (request.scope != "function" or _is_for_a_case(request))):
            value = yield
            if fixturedef.argname.endswith("event_loop") and hasattr(value, "run_until_complete"):
                self._add(request, _Active(fixturedef.argname, value, value, Context()))  # pytest-asyncio before 1.0
            return value
        fixture = _Active(fixturedef.argname, None, None, Context())
        with pytest.MonkeyPatch.context() as patch:
            if not inspect.ismethod(function):  # pytest binds it anew to the test's instance, and a case has none
                patch.setattr(fixturedef, "func", _noting(function, fixture))
            fixture.value = yield
        self._add(request, fixture)
        return fixture.value

    def _add(self, request: pytest.FixtureRequest, fixture: _Active) -> None:
        self._active.append(fixture)
        request.addfinalizer(partial(self._remove, fixture))

    def _remove(self, fixture: _Active) -> None:
        self._active.remove(fixture)
        if fixture.loop in self._borrowed and all(other.loop is not fixture.loop for other in self._active):
            self._release(self._borrowed.pop(fixture.loop))


def _deciding_fixture(used: list[_Active], client: Any) -> _Active:
    if is_async_client(client) and not serves_in_process(client):  # its connections belong to its own loop
        return next((fixture for fixture in used if fixture.value is client), used[-1])
    return next((fixture for fixture in reversed(used) if fixture.name not in _VALUE_FIXTURES), used[-1])


def _noting(function: Any, fixture: _Active) -> Any:
    """The same fixture function, which notes its loop and its context variables once it has its value."""

    def note(value: Any) -> Any:
        fixture.loop, fixture.context = _running_loop(), copy_context()
        return value

    async def returning(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        return note(await function(*arguments, **keywords))

    async def yielding(*arguments: Any, **keywords: Any) -> AsyncIterator[Any]:
        __tracebackhide__ = True
        async with aclosing(function(*arguments, **keywords)) as values:
            async for value in values:
                yield note(value)

    return wraps(function)(yielding if inspect.isasyncgenfunction(function) else returning)


def _running_loop() -> "AbstractEventLoop | None":
    import asyncio

    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def _is_for_a_case(request: pytest.FixtureRequest) -> bool:
    """The node of a wider fixture's request is not the test, so a case is known by its fixtures."""
    return set(_VALUE_FIXTURES).issubset(request.fixturenames)


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def needs_anyio(config: pytest.Config, functions: Iterable[Any], *, overrides_backend: Callable[[], bool]) -> bool:
    """Whether cases with these fixture functions must request `anyio_backend`, without which anyio ignores them.

    httpx installs anyio, so beside pytest-asyncio it is used only where the project has chosen it.
    """
    unclaimed = any(is_async(each) and not getattr(each, "_force_asyncio_fixture", False) for each in functions)
    if not unclaimed or not _has_plugin(config, "anyio.pytest_plugin"):
        return False
    if not _has_plugin(config, "pytest_asyncio.plugin"):
        return True
    return not _is_auto(config, "asyncio_mode") and (_is_auto(config, "anyio_mode") or overrides_backend())


def _has_plugin(config: pytest.Config, module: str) -> bool:
    return any(getattr(plugin, "__name__", None) == module for plugin in config.pluginmanager.get_plugins())


def _is_auto(config: pytest.Config, mode: str) -> bool:
    with suppress(ValueError):  # an older anyio has no mode
        return bool((config.getoption(mode, None) or config.getini(mode)) == "auto")
    return False


def is_unhandled(fixturedef: Any, request: pytest.FixtureRequest) -> bool:
    """Whether a case's fixture is still async after every wrapper of `pytest_fixture_setup`, with no plugin to come."""
    if not is_async(fixturedef.func) or not _is_for_a_case(request):
        return False
    hooks: Collection[Any] = request.node.ihook.pytest_fixture_setup.get_hookimpls()
    return all(hook.wrapper or hook.hookwrapper or hook.function.__module__.startswith("_pytest.") for hook in hooks)


def refusal(name: str) -> Callable[..., None]:
    """A fixture function that fails. pytest's own error has no remedy, and leaves the fixture half set up."""

    def refuse(**_: Any) -> None:
        remedy = (
            "With pytest-asyncio, declare it with @pytest_asyncio.fixture, or set asyncio_mode = auto. "
            'With anyio, add a fixture anyio_backend that returns "asyncio".'
        )
        pytest.fail(str(InputError(f"no plugin runs the async fixture {name}", remedy=remedy)), pytrace=False)

    return refuse
