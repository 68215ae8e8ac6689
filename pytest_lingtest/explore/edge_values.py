"""Values that servers often mishandle. None names a host or climbs out of a folder."""

from typing import Any

from pytest_lingtest.generate.binding import UNIQUE
from pytest_lingtest.generate.oracles import A_NUMBER, OVERFLOW
from pytest_lingtest.text.record import ABSENT

EdgeValues = dict[str, Any]
"""Values by the name of what is odd about them. Those that find most come first, in every table."""

_NUMBERS: EdgeValues = {"huge": OVERFLOW, "negative": -1, "empty": 0, "large": 2**63 - 1, "tiny": -OVERFLOW - 1}
_TEXTS: EdgeValues = {
    "control": "a\x00",
    "empty": "",
    "markup": "'\"\\%_*[(<",
    "unpaired": "\ud800",
    "long": "x" * 300,
    "foreign": "é漢😀",
    "negative": "-1",
    "blank": " ",
    "huge": "x" * 5000,
}

BY_TYPE: dict[str | None, EdgeValues] = {
    "integer": _NUMBERS | {"wide": 2**31, "mistyped": "a", "fraction": 0.5},
    "number": {"huge": 1e308, "negative": -1, "empty": 0, "large": OVERFLOW, "tiny": -1e308, "mistyped": "NaN"},
    "boolean": {"on": True, "off": False, "mistyped": "a"},
    "string": _TEXTS | {"mistyped": 0},
    "array": {"empty": [], "hollow": [None], "control": ["a\x00"], "huge": [OVERFLOW], "nested": [{}], "mistyped": 0},
    "object": {
        "empty": {},
        "hollow": {"a": None},
        "unpaired": {"a": "\ud800"},
        "huge": {"a": OVERFLOW**2},
        "nested": {"a": [{"": []}]},
        "mistyped": "a",
    },
    None: {"empty": {}, "hollow": [None], "huge": OVERFLOW**2, "unpaired": "\ud800", "blank": "", "mistyped": True},
}
BY_FORMAT: dict[str, EdgeValues] = {
    "date-time": {
        "huge": "9999-12-31T23:59:59-23:59",
        "tiny": "0001-01-01T00:00:00+23:59",
        "naive": "2030-01-31T09:00",
    },
    "date": {"huge": "9999-12-31", "tiny": "0001-01-01", "impossible": "2030-02-30"},
    "duration": {"huge": "P999999999D", "negative": "-P1D", "empty": "PT0S"},
}
IN_JSON: EdgeValues = {"null": None, "listed": [], "boxed": {}}
LEFT_OUT: EdgeValues = {"absent": ABSENT}

# For a value that could pick the target of a write: nothing that exists has one of these as its key.
UNUSED_TEXTS: EdgeValues = {
    "control": f"{UNIQUE}\x00",
    "markup": f"{UNIQUE}'\"(<",
    "long": UNIQUE + "x" * 300,
    "foreign": f"{UNIQUE}é漢😀",
    "unpaired": f"{UNIQUE}\ud800",
}
UNUSED_NUMBERS: EdgeValues = {"large": 2**63 - 1}
UNUSED_IN_JSON: EdgeValues = {"null": None, "mistyped": A_NUMBER, "listed": [], "boxed": {}}

BODIES: EdgeValues = {"hollow": [None], "null": None, "absent": ABSENT, "empty": {}, "mistyped": "a", "number": 0.5}
BROKEN_BODIES: EdgeValues = {"cut": '{"a":', "binary": {"base64": "//4A"}}

HEADERS: dict[str, tuple[str, ...]] = {
    "If-Match": ("*x", '"', '"99999999999999999999"'),
    "If-None-Match": ("*x", "*", '"99999999999999999999"'),
    "Range": ("bytes=5-1", "bytes=99999999999999999999-"),
    "If-Modified-Since": ("x", "Fri, 31 Dec 99999 23:59:59 GMT"),
    "Accept": ("x", "text/html;q=x"),
    "Accept-Language": (";q=x",),
}
CONTENT_TYPES = ("text/plain", "application/json; charset=x", "multipart/form-data")
