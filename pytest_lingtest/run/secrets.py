"""The secrets that the settings hold or name, gathered before anything is sent or printed."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from pytest_lingtest.config.environment import read_variable
from pytest_lingtest.config.identities import Credential
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.fields import HEADER_NAME, UNSENDABLE, Field
from pytest_lingtest.secrets.redact import Redactor

# Any other header that is given at run time is taken for a secret.
_HARMLESS_HEADERS = frozenset(
    {"accept", "accept-charset", "accept-encoding", "accept-language", "cache-control", "connection"}
    | {"content-length", "content-type", "host", "origin", "prefer", "user-agent", "x-requested-with"}
)
# These are not secret, and masking a username would remove it from every path in a report.
_PUBLIC_KEYS = frozenset({"username", "client_id", "token_url", "scope", "path"})


def redactor_for(settings: Settings) -> Redactor:
    """A redactor that knows the runtime headers, the listed environment variables and the identities."""
    redactor = Redactor(names=settings.redact, reveal=settings.reveal)
    for name in settings.secrets:
        redactor.add(read_variable(name) or "", name)
    for credentials in settings.identities.values():
        for credential in credentials:
            _learn_credential(credential, redactor)
    learn_fields(runtime_headers(settings), redactor)
    redactor.learn(settings.variables)
    for url in (settings.base_url, settings.proxy):
        with suppress(ValueError):
            redactor.add(unquote(urlsplit(url or "").password or ""), "password")
    return redactor


def _learn_credential(credential: Credential, redactor: Redactor) -> None:
    from pytest_lingtest.cases.placeholders import find  # observing needs it for nothing else

    for key, value in vars(credential).items():
        for placeholder in () if key in _PUBLIC_KEYS else find(value):
            if placeholder.owner == "env":
                redactor.add(read_variable(placeholder.name) or "", placeholder.name)
    for key in ("token", "key", "password", "client_secret"):
        if "${" not in (literal := getattr(credential, key)):
            redactor.add(literal, "api_key" if key == "key" else key)


def learn_fields(fields: Iterable[Field], redactor: Redactor) -> None:
    for field in fields:
        if field.location != "header":
            redactor.add(field.value, field.name)
        elif field.name.lower() not in _HARMLESS_HEADERS:
            redactor.add_field(field.name, field.value)


def runtime_headers(settings: Settings) -> list[Field]:
    """The `header` setting. Of two with one name, the later wins."""
    headers: dict[str, Field] = {}
    for number, given in enumerate(settings.header, 1):
        name, colon, value = (piece.strip() for piece in given.partition(":"))
        if not colon or not HEADER_NAME.fullmatch(name) or UNSENDABLE.search(value):
            # It is not quoted, since what was typed may be the secret alone.
            raise InputError(f"header {number} is not NAME:VALUE on one line", remedy='Write it as "X-Tenant: acme".')
        headers[name.lower()] = Field("header", name, value)
    return list(headers.values())


class LogMask(logging.Filter):
    """httpx logs URLs and httpcore logs headers, and pytest shows captured logs beside a failure."""

    _LOGGERS = ("httpx", "httpx2", "httpcore.http11", "httpcore.http2", "httpcore.proxy")

    def __init__(self, redactor: Redactor) -> None:
        super().__init__()
        self._redactor = redactor
        for name in self._LOGGERS:
            logging.getLogger(name).addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        # Response headers are logged before we have seen them, so a new token among them is not known yet.
        message, is_cut, _ = record.getMessage().partition(" return_value=(b'HTTP/")
        record.msg, record.args = self._redactor.text(message) + " ..." * bool(is_cut), None
        return True

    def remove(self) -> None:
        for name in self._LOGGERS:
            logging.getLogger(name).removeFilter(self)
