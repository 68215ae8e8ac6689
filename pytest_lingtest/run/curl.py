"""A request as one line for a shell, with a variable in the place of each secret."""

import base64
import re
import secrets
import shlex

import httpx

from pytest_lingtest.run.bodies import redacted_body
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.text.names import split_humps

_SET_BY_CURL = frozenset({"content-length", "accept-encoding", "connection"})
_MAX_BODY = 16_000
_SHELL_VARIABLES = frozenset({"HOME", "PATH", "PWD", "SHELL", "USER", "USERNAME", "UID", "IFS"})


def curl_line(request: httpx.Request, redactor: Redactor) -> str:
    delimiter = f"Z{secrets.token_hex(8)}Z"  # passes unchanged through JSON and URLs, and no response can forge it
    marking = redactor.copy(lambda label: f"{delimiter}{_variable(label)}{delimiter}")
    words = {"GET": [], "HEAD": ["--head"]}.get(request.method, ["-X", request.method])
    url = marking.text(str(request.url))
    words = ["curl", *(["-g"] if re.search(r"[\[\]{}]", url) else []), *words, url]
    defaults = {"accept": "*/*", "host": request.url.netloc.decode(), "user-agent": "pytest-lingtest"}
    for name, value in marking.headers(original_case_headers(request.headers)).items():
        if name.lower() not in _SET_BY_CURL and defaults.get(name.lower()) != value:
            words += ["-H", f"{name}: {value}" if value else f"{name};"]
    pipe = ""
    if content := request.content:
        body = redacted_body(content, marking) if len(content) <= _MAX_BODY else None
        words += ["-X", "GET"] if request.method == "GET" else []
        if body is not None and "\0" not in body:
            words += ["--data-raw", body]
        elif len(content) <= _MAX_BODY and redactor.text(text := content.decode("latin-1")) == text:
            pipe = f"printf %s {base64.b64encode(content).decode()} | base64 -d | "
            words += ["--data-binary", "@-"]
        else:
            words += ["--data-binary", "@BODY_FILE"]
    return pipe + " ".join(_word(word, delimiter) for word in words)


def original_case_headers(headers: httpx.Headers) -> dict[str, str]:
    """By the names as they were spelled, with repeated ones joined."""
    return {name.decode("latin-1"): headers[name.decode(headers.encoding)] for name, _ in headers.raw}


def _variable(label: str) -> str:
    name = re.sub(r"\W+", "_", label, flags=re.ASCII).strip("_")
    name = name if name.isupper() else split_humps(name).upper()
    return name if name[:1].isalpha() and name not in _SHELL_VARIABLES else f"SECRET_{name}"


def _word(word: str, delimiter: str) -> str:
    pieces = word.split(delimiter)  # literal text and variables, in turn
    if len(pieces) == 1:
        return _quoted(word)
    if all(re.fullmatch(r'[^"$`\\!]*', piece) and _is_safe_to_print(piece) for piece in pieces):
        marked = [
            piece if index % 2 == 0 else _reference(piece, pieces[index + 1]) for index, piece in enumerate(pieces)
        ]
        return f'"{"".join(marked)}"'
    return "".join(f'"${piece}"' if index % 2 else piece and _quoted(piece) for index, piece in enumerate(pieces))


def _reference(name: str, following: str) -> str:
    return f"${{{name}}}" if re.match(r"[\w\[:]", following) else f"${name}"


def _is_safe_to_print(text: str) -> bool:
    """Terminals act on control characters, and CI runners on `##[` anywhere in a log."""
    return text.isprintable() and not re.search(r"##(vso)?\[", text)


def _quoted(text: str) -> str:
    if _is_safe_to_print(text):
        return shlex.quote(text)
    named = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\\": r"\\", "'": r"\'", "#": r"\x23"}
    escaped = (
        named.get(char)
        or (char if char.isprintable() else "".join(rf"\x{byte:02x}" for byte in char.encode(errors="replace")))
        for char in text
    )
    return f"$'{''.join(escaped)}'"
