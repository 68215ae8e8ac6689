"""The only module that reads environment variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def read_variable(name: str) -> str | None:
    """A variable's value. Empty counts as unset, since that is what CI gives for a secret that it withholds."""
    return os.environ.get(name) or None


def on_github_actions() -> bool:
    return read_variable("GITHUB_ACTIONS") == "true"


def proxy_for(scheme: str, host: str) -> str | None:
    """The proxy that HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY choose for a host."""
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    return None if proxy is None or proxy_bypass(host) else proxy


@contextmanager
def without_variables(*prefixes: str) -> Iterator[None]:
    """For the length of a block, hide variables from the libraries that would act on them."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefixes)}
    try:
        yield
    finally:
        os.environ.update(hidden)
