"""What Django needs around an in-process request, so that the request works inside a test's transaction."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx
from django.conf import settings
from django.core import signals
from django.db import Error, connections
from django.http.request import validate_host

_FINISH_S = 2.0


@contextmanager
def django_request(url: httpx.URL, on_exception: Callable[[Exception], object]) -> Iterator[None]:
    """`on_exception` gets what a view raised, which Django turns into an error page."""

    def report(request: Any = None, **_: Any) -> None:
        error = sys.exception()
        if isinstance(error, Exception) and getattr(request, "path", None) == url.path:  # not another worker's
            on_exception(error)

    with ExitStack() as stack:
        if settings.configured:
            stack.enter_context(_receiving(signals.got_request_exception, report))
            stack.enter_context(_allowing(url.host))
            if in_transaction := [each for each in connections.all(initialized_only=True) if each.in_atomic_block]:
                for connection in in_transaction:
                    stack.enter_context(_kept_open(connection))
                    stack.enter_context(_kept_usable(connection))
                stack.enter_context(_lent_to_the_request(in_transaction))
        yield


@contextmanager
def _receiving(signal: Any, receiver: Callable[..., None]) -> Iterator[None]:
    signal.connect(receiver, weak=False)
    try:
        yield
    finally:
        signal.disconnect(receiver)


@contextmanager
def _allowing(host: str) -> Iterator[None]:
    """Django's test environment allows "testserver", and turns off the DEBUG setting that allows localhost."""
    allowed = settings.ALLOWED_HOSTS
    host = f"[{host}]" if ":" in host else host
    if "testserver" not in allowed or validate_host(host, allowed):
        yield
        return
    settings.ALLOWED_HOSTS = [*allowed, host]
    try:
        yield
    finally:
        settings.ALLOWED_HOSTS = allowed


@contextmanager
def _kept_open(connection: Any) -> Iterator[None]:
    """At each request's start and end, Django closes a connection that is in a transaction.

    Disconnecting that receiver is not enough: Django's test client connects it again before a stream is closed.
    """
    connection.close_if_unusable_or_obsolete = lambda: None
    try:
        yield
    finally:
        del connection.close_if_unusable_or_obsolete


@contextmanager
def _kept_usable(connection: Any) -> Iterator[None]:
    """A failed query breaks the whole transaction, where under a server the next request would work.

    A savepoint and not `atomic`, inside which a view's `atomic(durable=True)` would be refused.
    """
    savepoint = None
    with suppress(Error):  # it was broken before, which the app will report
        savepoint = connection.savepoint()
    try:
        yield
    finally:
        if savepoint:
            try:
                connection.savepoint_commit(savepoint)
            except Error:
                with suppress(Error):
                    connection.set_rollback(False)
                    connection.savepoint_rollback(savepoint)


@contextmanager
def _lent_to_the_request(lent: list[Any]) -> Iterator[None]:
    """Under ASGI, Django runs views in a thread of their own, which would open a connection outside the transaction."""
    ours, finished = threading.current_thread(), threading.Event()
    finished.set()

    def lend(**_: Any) -> None:
        if threading.current_thread() is not ours:
            finished.clear()
            for connection in lent:
                connections[connection.alias] = connection

    def take_back(**_: Any) -> None:
        if threading.current_thread() is not ours:
            for connection in lent:
                with suppress(AttributeError):
                    del connections[connection.alias]
        finished.set()

    with ExitStack() as stack:
        for connection in lent:
            connection.inc_thread_sharing()
            stack.callback(connection.dec_thread_sharing)
        stack.enter_context(_receiving(signals.request_started, lend))
        stack.enter_context(_receiving(signals.request_finished, take_back))
        stack.callback(finished.wait, _FINISH_S)  # under ASGI a request ends after its last byte is sent
        yield
