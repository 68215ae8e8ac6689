"""A header, a query parameter or a cookie, and what one may hold."""

import re
from dataclasses import dataclass, field

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class Field:
    """A name and value in a request. `location` is header, query or cookie."""

    location: str
    name: str
    value: str = field(repr=False)
