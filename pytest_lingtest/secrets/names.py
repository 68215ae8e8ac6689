"""Which names of headers, parameters and fields hold secrets.

`lingtest export` copies this module beside its tests, so it imports only the standard library.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

_SENSITIVE = re.compile(
    r"(password|passwd|passphrase|secret|token|credential|authori[sz]ation|cookie|signature|jwt|sess(ion)?id"
    r"|(api|app|access|auth|private|secret|signing|subscription|functions)[-_ ]?key)s?(_?(confirmation|hash|\d))?$"
    r"|(^|[-_])(auth|authentication|pwd|otp|csrf|xsrf)$",
    re.IGNORECASE,
)
_RECORD_ID = re.compile(r"[a-z]Id$")


def is_sensitive(name: str, redact: Iterable[str], reveal: Iterable[str]) -> bool:
    """`redact` adds patterns of names, and `reveal` takes patterns out."""
    return not matches_any(name, reveal) and (looks_sensitive(name) or matches_any(name, redact))


@lru_cache(maxsize=4096)
def looks_sensitive(name: str) -> bool:
    """Whether a name is commonly used for credentials."""
    return bool(_SENSITIVE.search(name)) and not _RECORD_ID.search(name)


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
