"""The target and runner of one pytest process: opened by the first case, and closed before fixture teardown."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import pytest

from pytest_lingtest import hookspecs
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.plugin.results import recorder_of
from pytest_lingtest.plugin.settings import settings_of
from pytest_lingtest.run.client import TargetClient
from pytest_lingtest.run.routes import is_async_client
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.run.signals import deferred_interrupt, termination_as_interrupt
from pytest_lingtest.run.target import Target

if TYPE_CHECKING:
    from pytest_lingtest.run.loops import BorrowedLoop


class _CurrentHooks:
    """The hooks that apply to the running test, so that a conftest.py affects only its own folder."""

    def __init__(self, relay: Any) -> None:
        self._file: object = None
        self._take(relay)

    def switch_to(self, item: pytest.Item) -> None:
        if item.parent is not self._file:
            self._file = item.parent
            self._take(item.ihook)

    def _take(self, relay: Any) -> None:
        """As plain attributes, since each request asks for three of them and `__getattr__` is slow."""
        vars(self).update(
            {name: getattr(relay, name) for name in dir(hookspecs) if name.startswith("pytest_lingtest_")}
        )


class Connection:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._hooks = _CurrentHooks(config.hook)
        self._opened: tuple[Target, Runner] | LingtestError | None = None
        # A case uses two views: one for its default client, and one for its own requests.
        self._views: deque[tuple[tuple[Any, ...], Target]] = deque(maxlen=2)
        self._redactors = [redactor_for(settings_of(config))]
        self._signals = ExitStack()
        self._handles_signals = False
        self._has_an_app = self._has_an_async_client = False

    def open(self, item: pytest.Item) -> tuple[Target, Runner]:
        """Settings that give no target are not tried again for each case."""
        self._hooks.switch_to(item)
        if self._opened is None:
            try:
                position = _worker_position(self._config)
                target = Target(settings_of(self._config), hooks=self._hooks, process=position, start_app=False)
            except LingtestError as error:
                self._opened = error
            else:
                self._opened = target, Runner(target)
                self._redactors.append(target.redactor)
        if isinstance(self._opened, LingtestError):
            raise self._opened.with_traceback(None)
        return self._opened

    def view(
        self,
        item: pytest.Item,
        base_url: str | None,
        auth: Any,
        variables: Any = None,
        client: Any = None,
        loop: "BorrowedLoop | None" = None,
    ) -> Target:
        """The target with the values of the four fixtures applied."""
        target, _ = self.open(item)
        given = (base_url, client, auth, dict(variables or {}), loop)
        if (view := next((view for values, view in self._views if values == given), None)) is None:
            self._views.append((given, view := target.using(*given)))
            info = recorder_of(self._config).info
            if view.base_url not in info.base_urls:
                info.warnings.update(view.earlier_leftovers())
            info.base_urls.add(view.base_url)
            self._has_an_app |= view.is_in_process
            self._has_an_async_client |= is_async_client(client)
        return view

    @contextmanager
    def writing(self, target: Target) -> Iterator[None]:
        """Around a case that writes. From then on there may be shared things, so no signal may end us at once."""
        if not self._handles_signals:
            self._handles_signals = True
            self._signals.enter_context(termination_as_interrupt())
        with deferred_interrupt(target):
            yield

    def add_secrets(self, auth: Any) -> None:
        """Register the `lingtest_auth` fixture's secrets before anything is sent, since a traceback can show them."""
        secrets = auth.values() if isinstance(auth, dict) else auth[1:] if isinstance(auth, tuple) else [auth]
        for secret in secrets:
            if isinstance(secret, str):
                self._redactors[0].add(secret)

    def redact(self, text: str) -> str:
        for redactor in self._redactors:
            text = redactor.known(text)
        return text

    def clean_up(self) -> None:
        """Remove the resources that cases share, and forget the logins, since a fixture may now reset the database."""
        if isinstance(self._opened, tuple):
            target, runner = self._opened
            recorder_of(self._config).info.leftovers += runner.close()
            target.forget_tokens()
            self._views.clear()  # a view keeps its client's credentials, which a fixture may change

    def keep_across(self, fixtures: list[str]) -> None:
        """The same before fixtures that may be harmless. What the user has asked to share stays, and so do logins.

        A login to an app in the process costs little, and such a fixture most likely resets that app's database.
        """
        if isinstance(self._opened, tuple):
            target, runner = self._opened
            runner.keep_across(fixtures)
            (target.forget_tokens if self._has_an_app else target.doubt_tokens)()
            self._views.clear()

    def release(self, loop: "BorrowedLoop") -> None:
        """Finish all that needs an event loop, before it is closed."""
        if self._has_an_app or self._has_an_async_client:
            self.clean_up()
        if isinstance(self._opened, tuple):
            self._opened[0].routes.release(loop)

    def close(self) -> None:
        try:
            self.clean_up()
        finally:
            if isinstance(self._opened, tuple):
                self._opened[0].close()
            self._opened, self._handles_signals = None, False
            self._views.clear()
            self._signals.close()


def _worker_position(config: pytest.Config) -> tuple[int, int]:
    """This xdist worker's index, and the number of workers, which share the rate limit."""
    worker = getattr(config, "workerinput", {})
    count = int(worker.get("workercount", 1))
    return int(worker.get("lingtest_index", 0)) % count, count


class LazyClient(TargetClient):
    """A client that is built at its first use. Every case gets one, few use it, and building it is slow."""

    def __init__(self, target: Target) -> None:
        vars(self)["_pending"] = target

    def __getattr__(self, name: str) -> Any:
        self._build()
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._build()
        super().__setattr__(name, value)

    @property
    def is_customised(self) -> bool:
        """Whether a fixture has added something that the case's requests must carry."""
        return "_pending" not in vars(self) and bool(self.headers or self.params or self.cookies or self.auth)

    def _build(self) -> None:
        if target := vars(self).pop("_pending", None):
            vars(self).update(vars(target.client()))
