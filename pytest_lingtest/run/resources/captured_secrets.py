"""The secrets that steps capture from responses."""

import re
from collections.abc import Iterable, Iterator

from pytest_lingtest.cases.placeholders import Placeholder, find
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.model import SecurityScheme

_CREDENTIAL_NAME = re.compile(r"session|(^|[-_.])(auth|sid|token)([-_.]|$)", re.IGNORECASE)


def learn_capture(name: str, source: str, value: object, redactor: Redactor) -> None:
    """A captured token is a secret from here on, under whatever name a server echoes it."""
    last_key = re.split(r"""['".:]""", source.rstrip("']\""))[-1].strip()
    if isinstance(value, str) and (redactor.is_sensitive(name) or redactor.is_sensitive(last_key)):
        redactor.add(value, name)


def sent_as_credentials(step: Step, schemes: Iterable[SecurityScheme], redactor: Redactor) -> Iterator[Placeholder]:
    """The captures that a step sends in a credential's place. They are secrets, whatever they are called."""
    places = {(scheme.location, scheme.parameter.lower()) for scheme in schemes}
    for location, fields in (("header", step.headers), ("query", step.query), ("cookie", step.cookies)):
        for name, value in fields.items():
            has_credential_name = location != "query" and _CREDENTIAL_NAME.search(name)
            is_credential = has_credential_name or (location, name.lower()) in places or redactor.is_sensitive(name)
            if is_credential and not redactor.reveals(name):
                yield from (found for found in find(value) if found.owner not in (None, "env"))
