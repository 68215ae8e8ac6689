"""Two demonstration users, and signed tokens that need no storage."""

import hmac
import secrets
import time

PASSWORDS = {"alice": "alice-demo-password", "bob": "bob-demo-password"}
TOKEN_SECONDS = 3600

_KEY = secrets.token_bytes(32)


def password_matches(user: str, password: str) -> bool:
    return user in PASSWORDS and _same(password, PASSWORDS[user])


def issue_token(user: str) -> str:
    return _signed(f"{user}.{int(time.time()) + TOKEN_SECONDS}")


def user_of(token: str) -> str | None:
    """The user that a token was issued to, unless it is forged or has expired."""
    claim = token.rpartition(".")[0]
    if not _same(token, _signed(claim)):
        return None
    user, _, expiry = claim.partition(".")
    return user if int(expiry) > time.time() else None


def _signed(claim: str) -> str:
    return f"{claim}.{hmac.new(_KEY, claim.encode(), 'sha256').hexdigest()}"


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), known.encode())
