"""Keeps secrets out of every output: by the name of their header, parameter or field, and by their value."""

import base64
import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any
from urllib.parse import unquote_plus

from pytest_lingtest.secrets.known import KnownSecrets
from pytest_lingtest.secrets.markup import named_in_markup
from pytest_lingtest.secrets.names import is_sensitive, matches_any
from pytest_lingtest.secrets.names import looks_sensitive as looks_sensitive

MASK = "[redacted]"

# Shorter values, and these words, occur by chance in any text; they are still masked by name.
_MIN_LENGTH = 4
_COMMON_WORDS = frozenset({"true", "false", "null", "none"})
# To learn a value takes time, so a listing of thousands of tokens is masked by name alone.
_MAX_LEARNED = 32

_SCHEME = re.compile(r"(Bearer|Basic|Token|Digest|ApiKey|JWT|OAuth) +(?=\S)", re.IGNORECASE)
# What follows a scheme that we do not know: `SSWS abc`, or the values of `HMAC keyId="abc", signature=def`.
_AFTER_A_SCHEME = re.compile(r"""(?:^\S+ +(?=[^\s=]+=*$)|(?:key|id|token|credential|signature)="?)([^\s,"]+)""", re.I)
_JWT = re.compile(r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}")
_QUOTED_PAIR = re.compile(r"""(["'])(?P<name>[\w.-]{1,64})\1\s{0,8}:\s{0,8}(["'])(?P<value>(?:\\.|(?!\3)[^\\\n])+)""")
_PLAIN_PAIR = re.compile(r"""(?<![\w.%\[\]-])(?P<name>[\w.%\[\]-]{1,64})=(?!\\["'])(?P<value>[^\s&;"'<>#?]+)""")
_FORM_PART = re.compile(r'; name="(?P<name>[^"\r\n]{1,64})"\r\n\r\n(?P<value>[^\r\n]+)')
_USERINFO = re.compile(r"://(?P<name>[^\s/:@]{0,256}):(?P<value>[^\s/@]{1,1024})@")


class Redactor:
    """The one place that every output passes through. Safe to share between threads.

    `names` adds patterns for headers, parameters and fields that hold secrets; `reveal` takes patterns out.
    """

    def __init__(self, secrets: Iterable[str] = (), *, names: Iterable[str] = (), reveal: Iterable[str] = ()) -> None:
        self._names = [name.lower() for name in names]
        self._reveal = [name.lower() for name in reveal]
        self._secrets = KnownSecrets()
        self._fields: set[tuple[str, str]] = set()
        self._mask: Callable[[str], str] = lambda label: MASK
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str, label: str = "secret") -> None:
        """Mask this value from now on. `label` names the shell variable that replaces it in a curl line."""
        secret = secret.strip()
        if scheme := _SCHEME.match(secret):
            secret = secret[scheme.end() :]
            label = _label_after(scheme[1], label)
            if scheme[1].lower() == "basic":
                self.add(_basic_password(secret), "password")
        if len(secret) >= _MIN_LENGTH and secret.lower() not in _COMMON_WORDS:
            self._secrets.add(secret, label)

    def add_field(self, name: str, value: str) -> None:
        """Mask a header or parameter by its name, and its value wherever it is echoed."""
        if (name, value) in self._fields or self.reveals(name):
            return
        if not self.is_sensitive(name):
            self._names.append(name.lower())
        if name.lower() in ("cookie", "set-cookie"):
            for pair in value.split(";")[: 1 if name.lower() == "set-cookie" else None]:
                self.add(pair.partition("=")[2], pair.partition("=")[0].strip())
        self.add(value, name)
        if name.lower().endswith("authorization") and not _SCHEME.match(value):
            for part in _AFTER_A_SCHEME.findall(value):
                if is_distinctive(part):
                    self.add(part, "token")
        self._fields.add((name, value))

    def learn(self, value: Any) -> None:
        """Add the values that a JSON document holds under sensitive names, in case they are echoed under others."""
        for name, secret in islice(self.named_values(value), _MAX_LEARNED):
            self.add_field(name, secret)

    def named_values(self, value: Any, secret_name: str | None = None) -> Iterator[tuple[str, str]]:
        """Each distinctive text under a sensitive name, with that name: in JSON, and in the texts that are XML."""
        if isinstance(value, Mapping):
            for key, item in value.items():
                yield from self.named_values(item, key if self.is_sensitive(str(key)) else None)
        elif isinstance(value, list):
            for item in value:
                yield from self.named_values(item, secret_name)
        elif isinstance(value, str) and secret_name:
            yield from [(secret_name, value)] if is_distinctive(value) else ()
        elif isinstance(value, str):
            for start, end, name in named_in_markup(value, self.is_sensitive):
                yield from self.named_values(html.unescape(value[start:end]), name)

    def copy(self, mask: Callable[[str], str] | None = None) -> "Redactor":
        """A redactor that knows what this one does and learns separately. `mask` turns a label into its replacement."""
        copied = Redactor(names=self._names, reveal=self._reveal)
        copied._secrets, copied._mask = KnownSecrets(self._secrets), mask or self._mask
        return copied

    def apart_from(self, text: str) -> "Redactor":
        """A redactor without the secrets that this text has: one such as "admin" may be an ordinary value too."""
        narrowed, present = Redactor(names=self._names, reveal=self._reveal), self.found_in(text)
        for secret, label in self._secrets.labelled().items():
            if secret not in present:
                narrowed._secrets.add(secret, label)
        return narrowed

    def found_in(self, text: str) -> set[str]:
        """The known secrets that a text has, in any encoding."""
        return {secret for _, _, secret in self._secrets.find(text)}

    def reveals(self, name: str) -> bool:
        return matches_any(name, self._reveal)

    def is_sensitive(self, name: str) -> bool:
        """Whether a header, parameter or field of this name holds a secret."""
        return is_sensitive(name, self._names, self._reveal)

    def known(self, value: Any) -> Any:
        """Text or JSON with known secrets masked and nothing masked by name."""
        return self._walk(value, None, by_name=False)

    def json(self, value: Any) -> Any:
        return self._walk(value, None, by_name=True)

    def text(self, text: str) -> str:
        """Any text: a message, a URL, a body, a prompt."""
        return self._masked(text, [*self._known_spans(text), *self._named_spans(text)])

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {self.known(name): self._header(name, value) for name, value in headers.items()}

    def _header(self, name: str, value: str) -> str:
        if not self.is_sensitive(name):
            return self.text(value)
        kept = scheme[0] if (scheme := _SCHEME.match(value)) else ""
        label = self._secrets.label_of(value.removeprefix(kept))
        return kept + self._mask(label or _label_after(kept.strip(), name))

    def _walk(self, value: Any, secret_name: str | None, *, by_name: bool) -> Any:
        if isinstance(value, Mapping):
            return {
                self.known(key): self._walk(
                    item, key if by_name and self.is_sensitive(str(key)) else secret_name, by_name=by_name
                )
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._walk(item, secret_name, by_name=by_name) for item in value]
        if isinstance(value, str):
            if secret_name and value:
                return self._mask(self._secrets.label_of(value) or secret_name)
            return self.text(value) if by_name else self._masked(value, list(self._known_spans(value)))
        # A number under a plural, such as max_tokens, is a count.
        if type(value) is int:
            label = self._secrets.label_of(str(value))
            if label is not None or (secret_name and not secret_name.endswith("s")):
                return self._mask(label or secret_name or "secret")
        return value

    def _known_spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        return ((start, end, self._secrets.label_of(secret) or "") for start, end, secret in self._secrets.find(text))

    def _named_spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        for pattern in (_QUOTED_PAIR, _PLAIN_PAIR, _FORM_PART):
            for pair in pattern.finditer(text):
                name = unquote_plus(pair["name"]).rstrip("]")
                if self.is_sensitive(name):
                    yield *pair.span("value"), name
        yield from named_in_markup(text, self.is_sensitive)
        for pair in _USERINFO.finditer(text):
            yield *pair.span("value"), "password"
        if "eyJ" in text:
            yield from ((*token.span(), "token") for token in _JWT.finditer(text))

    def _masked(self, text: str, spans: list[tuple[int, int, str]]) -> str:
        """Spans that overlap become one mask, so that no piece of either secret is left between them."""
        pieces, position = [], 0
        for start, end, label in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= position:
                pieces += [text[position:start], self._mask(label)]
            position = max(position, end)
        return "".join(pieces) + text[position:]


def is_distinctive(value: str) -> bool:
    """A name is only a hint: `"password": "string"` must not take that word out of every message."""
    return len(value) >= (12 if value.isalpha() else 6)


def _label_after(scheme: str, label: str) -> str:
    """`Bearer $TOKEN` reads better than `Bearer $AUTHORIZATION`."""
    if not scheme or label.lower() != "authorization":
        return label
    return "basic_credentials" if scheme.lower() == "basic" else "token"


def _basic_password(encoded: str) -> str:
    try:
        return base64.b64decode(encoded, validate=True).decode().partition(":")[2]
    except ValueError:
        return ""
