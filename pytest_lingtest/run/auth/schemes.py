"""Matches an identity's credentials to an operation's security requirements."""

from collections.abc import Mapping, Sequence

from pytest_lingtest.config.identities import Credential
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.auth.token_types import authorization
from pytest_lingtest.run.auth.tokens import basic
from pytest_lingtest.run.fields import Field
from pytest_lingtest.spec.model import Operation, SecurityScheme

Match = tuple[Credential, SecurityScheme | None]

_AUTHORIZATION = ("header", "Authorization")
_TOKEN_SCHEMES = frozenset({"bearer", "oauth2", "openIdConnect"})
_INVALID = "lingtest-invalid-credential"


def choose(
    credentials: Sequence[Credential], operation: Operation | None, schemes: Mapping[str, SecurityScheme]
) -> list[Match]:
    """The credentials for the first alternative that they can meet in full.

    Where there is none, all are sent: specs often leave out or misname what the server asks for.
    """
    for alternative in operation.security if operation else ():
        needed = [schemes[name] for name in alternative if name in schemes and schemes[name].type != "mutualTLS"]
        if matches := _match_all(needed, credentials):
            return matches
    return [(credential, _scheme_of(credential, schemes)) for credential in credentials]


def _match_all(needed: Sequence[SecurityScheme], credentials: Sequence[Credential]) -> list[Match]:
    free = sorted(credentials, key=lambda credential: (credential.scheme is None, credential.place is None))
    matches: list[Match] = []
    for scheme in needed:
        credential = next((credential for credential in free if _fits(credential, scheme)), None)
        if credential is None:
            return []
        free.remove(credential)
        matches.append((credential, scheme))
    return matches


def _scheme_of(credential: Credential, schemes: Mapping[str, SecurityScheme]) -> SecurityScheme | None:
    return next((scheme for scheme in schemes.values() if _fits(credential, scheme)), None)


def _fits(credential: Credential, scheme: SecurityScheme) -> bool:
    if credential.scheme is not None:
        return credential.scheme == scheme.name
    if credential.type == "basic" or scheme.type in ("basic", "mutualTLS"):
        return credential.type == scheme.type
    if credential.type == "api_key" and credential.place is None:
        return scheme.type == "apiKey"
    location, name = _place(credential, None)
    return (location, name.lower()) == (scheme.location, scheme.parameter.lower())


def _place(credential: Credential, scheme: SecurityScheme | None) -> tuple[str, str]:
    if credential.place:
        return credential.place
    if scheme:
        return scheme.location, scheme.parameter
    if credential.capture.startswith("cookie:"):
        return "cookie", credential.capture.removeprefix("cookie:").strip()
    if credential.type == "api_key":
        problem = "an api_key credential has no place to go: no security scheme of the spec takes it"
        raise CaseError(problem, remedy='Give it one, such as header = "X-API-Key".')
    return _AUTHORIZATION


def carry(credential: Credential, scheme: SecurityScheme | None, secret: str, token_type: object = None) -> Field:
    if credential.type == "basic":
        return Field(*_AUTHORIZATION, basic(credential.username, secret))
    location, name = _place(credential, scheme)
    is_token = credential.type != "api_key" or (scheme is not None and scheme.type in _TOKEN_SCHEMES)
    if is_token and name.lower() == "authorization" and credential.prefix is None:
        return Field(location, name, authorization(secret, token_type).strip())
    return Field(location, name, f"{(credential.prefix or '').strip()} {secret}".strip())


def invalid_like(field: Field) -> Field:
    """A wrong credential in the same place and form. No real user is named, so no account gets locked."""
    word, space, _ = field.value.partition(" ")
    if field.name.lower() == "cookie":
        pairs = (pair.partition("=")[0].strip() for pair in field.value.split(";"))
        return Field(field.location, field.name, "; ".join(f"{name}={_INVALID}" for name in pairs))
    if word.lower() == "basic":
        return Field(field.location, field.name, basic(_INVALID, _INVALID))
    return Field(field.location, field.name, f"{word} {_INVALID}" if space and word.isalpha() else _INVALID)


def invalid_credentials(operation: Operation | None, schemes: Mapping[str, SecurityScheme]) -> list[Field]:
    """With no real credential to imitate: in the form of the operation's first requirement, or a bearer token."""
    names = next(filter(None, operation.security), ()) if operation else ()
    needed = [schemes[name] for name in names if name in schemes and schemes[name].type != "mutualTLS"]
    forms = {"basic": "Basic x", "apiKey": "x"}
    fields = [Field(scheme.location, scheme.parameter, forms.get(scheme.type, "Bearer x")) for scheme in needed]
    return [invalid_like(field) for field in fields or [Field(*_AUTHORIZATION, "Bearer x")]]
