"""The scheme that a token is sent under. Exported tests get a copy of this module."""

import re

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9-]{0,39}")
# Servers also use token_type for whose token it is, or leave a placeholder in it. They all take a bearer token.
_NO_SCHEME = re.compile(
    r".*bearer.*|(access|id|refresh)-?(token)?|app|bot|user|opaque|default|example|string|none|null|undefined|unknown",
    re.IGNORECASE,
)


def authorization(token: str, token_type: object = None) -> str:
    """The value of the Authorization header. A token with a space in it already starts with its scheme."""
    if " " in token:
        return token
    named = token_type.strip() if isinstance(token_type, str) else ""
    is_scheme = _SCHEME.fullmatch(named) and not _NO_SCHEME.fullmatch(named)
    return f"{named if is_scheme else 'Bearer'} {token}"
