"""Decides what a request carries to say who sends it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pytest_lingtest.cases.placeholders import Placeholder, map_text
from pytest_lingtest.config.identities import Credential
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.auth import schemes
from pytest_lingtest.run.auth.flows import FunctionAuth
from pytest_lingtest.run.auth.tokens import Fetcher, Lease, Token, basic
from pytest_lingtest.run.expansion import FRESH_VALUES, environment_variable, expand, expand_text, new_unique, variable
from pytest_lingtest.run.hooks import Hooks
from pytest_lingtest.run.request import Field
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.secrets import learn_fields
from pytest_lingtest.secrets.redact import Redactor, looks_sensitive
from pytest_lingtest.spec.model import Operation, SecurityScheme
from pytest_lingtest.text.wording import suggestion

Who = str | Literal[False] | None

_UNFETCHED = "not-fetched-in-a-dry-run"


@dataclass(repr=False)
class Proof:
    """`fields` are added to a request, strongest first; `flow` is an `httpx.Auth`; `leased` may need renewing."""

    fields: list[Field] = field(default_factory=list)
    flow: Any = None
    leased: list[tuple[Lease, Token]] = field(default_factory=list)

    def is_stale(self, status: int) -> bool:
        """Tell each lease how its token fared. True if the request should be sent again with new ones."""
        return any([lease.answered(token, status) for lease, token in self.leased])  # noqa: C419  (all must be told)


@dataclass(frozen=True, repr=False)
class Keyring:
    """The credentials of one view of a target. `given` came from code, and `leases` is shared by all views."""

    settings: Settings
    hooks: Hooks
    redactor: Redactor
    leases: dict[tuple[object, ...], Lease]
    base_url: str
    variables: Mapping[str, Any]
    given: Any
    send: Callable[[str, str, dict[str, str], bytes], Response]
    _filled: dict[Credential, Credential] = field(default_factory=dict)

    def prove(
        self, who: Who, runtime: list[Field], operation: Operation | None, known: Mapping[str, SecurityScheme]
    ) -> Proof:
        """`runtime` is what every request would carry. Its credentials belong to the default identity alone."""
        if who is None or (who in ("default", self.settings.identity) and who not in self.settings.identities):
            proof = self._from_code(self.given) if self.given is not None else Proof()
            proof.fields += runtime
            # Some frameworks write `security: []` everywhere, in a spec that knows nothing of their credentials.
            is_public = who is None and operation is not None and operation.public and bool(known)
            if self.given is None and not is_public:
                self._add_identity(proof, self.settings.identity, operation, known, needed=False)
            return proof
        theirs = [one for one in runtime if self._is_credential(one, known)]
        proof = Proof()
        if who == "invalid":
            forms = [*(self._from_code(self.given).fields if self.given is not None else ()), *theirs]
            credentials = self.settings.identities.get(self.settings.identity, ())
            forms += [schemes.carry(*match, "x") for match in schemes.choose(credentials, operation, known)]
            proof.fields = [schemes.falsify(form) for form in forms] or schemes.wrong_credentials(operation, known)
        elif who:
            self._add_identity(proof, who, operation, known, needed=True)
        proof.fields += [one for one in runtime if one not in theirs]
        return proof

    def _is_credential(self, given: Field, known: Mapping[str, SecurityScheme]) -> bool:
        name = given.name.lower()
        if given.location == "cookie" or looks_sensitive(name) or name in map(str.lower, self.settings.redact):
            return True
        if any(word in name for word in ("auth", "key", "token", "secret", "session")):
            return name != "idempotency-key"
        return any((scheme.location, scheme.parameter.lower()) == (given.location, name) for scheme in known.values())

    def _add_identity(
        self, proof: Proof, name: str, operation: Operation | None, known: Mapping[str, SecurityScheme], *, needed: bool
    ) -> None:
        if name in self.settings.identities:
            for credential, scheme in schemes.choose(self.settings.identities[name], operation, known):
                self._add_credential(proof, name, credential, scheme)
            return
        plugins = self.hooks.implementations("auth")
        from_hook = self._leased(proof, (name, *plugins), lambda _: self._ask_hook(name)) if plugins else None
        if from_hook is not None:
            proof.fields += from_hook.fields
            proof.flow = from_hook.flow
        elif needed or name != "default":
            remedy = suggestion(name, self.settings.identities) or f"Add [identities.{name}] to lingtest.toml."
            raise CaseError(f'no identity is called "{name}"', remedy=remedy)

    def _add_credential(self, proof: Proof, name: str, written: Credential, scheme: SecurityScheme | None) -> None:
        place = schemes.carry(written, scheme, "")
        if any((one.location, one.name.lower()) == (place.location, place.name.lower()) for one in proof.fields):
            return  # a stronger source has its place, so there is no need to log in
        if written not in self._filled:
            self._filled[written] = self._fill(written)
        credential = self._filled[written]
        if credential.type in ("bearer", "api_key", "basic"):
            secret = credential.token or credential.key or credential.password
        elif self.settings.dry_run:
            secret = _UNFETCHED
        else:
            key = (name, repr(vars(written)), repr(self.variables) if "${var." in repr(vars(written)) else "")
            secret = self._leased(proof, key, Fetcher(name, credential, self.send, self.redactor))
        carried = schemes.carry(credential, scheme, secret)
        self.redactor.add(secret, carried.name)
        learn_fields([carried], self.redactor)
        proof.fields.append(carried)

    def _leased(self, proof: Proof, key: tuple[object, ...], fetch: Callable[[Token | None], Token]) -> Any:
        lease = self.leases.setdefault((self.base_url, *key), Lease())
        token = lease.current(fetch)
        if token.value is not None:
            proof.leased.append((lease, token))
        return token.value

    def _fill(self, credential: Credential) -> Credential:
        def lookup(placeholder: Placeholder) -> Any:
            if placeholder.owner == "env":
                return environment_variable(placeholder.name).strip("\r\n")
            if placeholder.owner == "var":
                return variable(placeholder.name, self.variables)
            if placeholder.owner is None:
                return FRESH_VALUES.get(placeholder.name, new_unique)()
            raise CaseError(f"an identity cannot use {placeholder}", remedy="It may use ${env.NAME} and ${var.NAME}.")

        keys: dict[str, Any] = {key: value for key, value in vars(credential).items() if isinstance(value, str)}
        keys = map_text(keys, lambda text: expand_text(text, lookup))
        keys |= {key: expand(getattr(credential, key), lookup) for key in ("body", "form", "headers")}
        filled = replace(
            credential, **keys | {"command": tuple(expand_text(word, lookup) for word in credential.command)}
        )
        self.redactor.add(filled.password, "password")
        self.redactor.add(filled.client_secret, "client_secret")
        return filled

    def _ask_hook(self, name: str) -> Token:
        if self.settings.dry_run:  # the hook may log in
            return Token(None if name == "default" else self._from_code(_UNFETCHED))
        given = self.hooks.call("auth", identity=name, base_url=self.base_url)
        return Token(None if given is None else self._from_code(given))

    def _from_code(self, given: Any) -> Proof:
        if hasattr(given, "sync_auth_flow"):
            return Proof(flow=given)
        if callable(given):
            return Proof(flow=FunctionAuth(given))
        if isinstance(given, str):
            given = {"Authorization": given.strip() if " " in given.strip() else f"Bearer {given.strip()}"}
        elif isinstance(given, tuple | list) and len(given) == 2:
            given = {"Authorization": basic(*given)}
        if not isinstance(given, Mapping):
            remedy = "Give a token, a (username, password) pair, a mapping of headers, or an httpx.Auth."
            raise CaseError(f"credentials cannot be of type {type(given).__name__}", remedy=remedy)
        fields = [Field("header", str(name), str(value)) for name, value in given.items()]
        learn_fields(fields, self.redactor)
        return Proof(fields)
