"""What a person would type where a schema is silent. Hosts and addresses are those reserved for examples."""

import re
from functools import lru_cache
from typing import Any

from pytest_lingtest.request.values import files, times
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.text.names import snake_case

WORD = "example"
_BASE64 = "ZXhhbXBsZQ=="
_EMAIL = "user@example.com"
_URL = "https://example.com"
UUID = "00000000-0000-4000-8000-000000000001"
_PASSWORD = "Example-Pass-42!"
_MOMENT = times.MOMENT
_BASE64_FORMATS = ("byte", "bytes", "base64", "base64url")
_SAYS_BASE64 = ("base64 encoded", "base64-encoded", "base-64 encoded", "base-64-encoded")
_SAYS_JSON_TEXT = r"JSON[ -](string|encoded|formatted string|serialized)|(stringified|serialized) JSON"
_DESCRIBED_IN_PASSING = ("json", "gz", "txt", "html")  # a description of any base64 field may mention these

_BY_FORMAT = {
    **dict.fromkeys(("email", "idn-email"), _EMAIL),
    **dict.fromkeys(("uri", "url", "iri", "uri-reference", "iri-reference", "uri-template", "uriref"), _URL),
    **dict.fromkeys(("hostname", "idn-hostname", "domain"), "example.com"),
    **dict.fromkeys(("uuid", "uuid4", "guid"), UUID),
    **dict.fromkeys(_BASE64_FORMATS, _BASE64),
    **dict.fromkeys(("ipv4", "ip", "ipvanyaddress"), "192.0.2.1"),
    **dict.fromkeys(("cidr", "ipv4network", "ipvanynetwork"), "192.0.2.0/24"),
    **dict.fromkeys(("int32", "int64", "uint32", "uint64", "integer", "number", "decimal", "double", "float"), "1"),
    **dict.fromkeys(("color", "hex-color"), "#336699"),
    **dict.fromkeys(("phone", "e164"), "+12025550100"),
    **{f"uuid{version}": UUID.replace("-4", f"-{version}") for version in (1, 3, 5, 7)},
    "ipv6": "2001:db8::1",
    "json-pointer": "/example",
    "relative-json-pointer": "0/example",
    "password": _PASSWORD,
}

# Each pattern is matched at the end of a name in snake_case. The first that fits wins.
_BY_NAME = {
    r"e_?mails?(_address(es)?)?": _EMAIL,
    r"urls?|uris?|link|href|website|homepage|endpoint|callback|webhook": _URL,
    r"password(_?\d|_confirm\w*)?|passwd|passphrase": _PASSWORD,
    r"uuids?|guid": UUID,
    r"colou?r": "#336699",
    r"host|host_?name|domain(_name)?|fqdn": "example.com",
    r"ip(v4)?(_addr(ess)?)?": "192.0.2.1",
    r"cidr(_block)?": "192.0.2.0/24",
    r"mac(_address)?": "00:00:5e:00:53:01",
    r"(tele)?phone(_number)?|mobile|msisdn": "+12025550100",
    r"date_?time|timestamp|time|\w+(?<=ed)_at|(starts?|ends?|expires|due)_at|since|until|deadline": _MOMENT,
    r"date|birthday|dob|date_(from|to|of_birth)": _MOMENT[:10],
    r"duration": "PT1H",
    r"time_?span": "01:00:00",
    r"json": "{}",
    r"time_?zone|tz": "UTC",
    r"country(_code)?": "US",
    r"currency(_code)?": "USD",
    r"lang(uage)?(_code)?": "en",
    r"locale": "en-US",
    r"zip(_?code)?|post(al)?_?code": "12345",
    r"cron(_expression)?": "0 0 * * *",
    r"version": "1.0.0",
    r"file_?name|file_?path": "example.txt",
    r"(content|mime|media)_?type": "text/plain",
    r"base64|b64": _BASE64,
    r"sha(1)?": "0123456789abcdef0123456789abcdef01234567",
    r"amount|price|quantity|limit|page|count|number|ids?": "1",
    r"description|summary|message|comment|note": "An example",
}
_NUMBERS = {
    r"offset|skip|start_index": 0,
    r"limit|per_page|page_size|max_results|top": 10,
    r"port": 8080,
    r"year": 2024,
    r"age": 30,
    r"timeout|ttl|interval|duration|seconds": 60,
    r"minutes": 90,
    r"width|height": 100,
}
_PAST = re.compile(r"birth|dob|since|after|from|start|begin|created|updated|modified|issued")


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    """A name in the form that patterns are tried on. It is cut short, since some take quadratic time."""
    return snake_case(name[:200])


def texts(flat: dict[str, Any], name: str) -> list[str]:
    """Texts for a string schema, the likeliest first."""
    kind, description = flat.get("format", ""), str(flat.get("description", ""))
    if kind == "binary":
        return [WORD]
    by_format = kind and (_BY_FORMAT.get(kind.lower()) or times.by_format(kind))
    text = by_format or (_BASE64 if is_base64(flat) else _by_description(description) or _by_name(name))
    if text and _MOMENT[:4] in text and _PAST.search(snake(name)):
        text = text.replace(_MOMENT[:4], times.EARLIER[:4]).replace("Tue,", "Wed,")
    shorter = {_EMAIL: ["a@a.test"], _URL: ["https://a.test"], _PASSWORD: ["Exampl-42!"]}.get(text or "", [])
    file = _file_inside(flat, name) if text == _BASE64 or "contentMediaType" in flat else []
    return [*file, text, *shorter] if by_format and text else [*file, *filter(None, [text]), *shorter, WORD]


def is_base64(flat: dict[str, Any]) -> bool:
    if flat.get("contentEncoding", "").startswith("base64") or flat.get("format", "").lower() in _BASE64_FORMATS:
        return True
    description = flat.get("description", "")
    return any(it in description for it in _SAYS_BASE64)


def holds_json(flat: dict[str, Any]) -> bool:
    """Whether a string is said to hold JSON. A file is filled as a file, unless its content has a schema."""
    if "contentMediaType" in flat:
        return is_json(flat["contentMediaType"]) and ("contentSchema" in flat or flat.get("format") != "binary")
    return "contentSchema" in flat or flat.get("format") in ("json", "json-string")


def _file_inside(flat: dict[str, Any], name: str) -> list[str]:
    """A real file, in base64 or as text, for a string that says what it holds. A name or a description may say so."""
    declared = flat.get("contentMediaType", "")
    asked = files.formats_asked(name, flat.get("description", "")) if is_base64(flat) else ()
    plain = (it for it in asked if it.extension not in _DESCRIBED_IN_PASSING)
    known = files.format_of(declared.replace("image/*", "image/png")) or next(plain, None)
    if known and is_base64(flat):
        is_for_urls = "base64url" in (flat.get("format"), flat.get("contentEncoding"))
        return [known.base64.translate(str.maketrans("+/", "-_")) if is_for_urls else known.base64]
    return [known.content] if known and isinstance(known.content, str) else []


@lru_cache(maxsize=4096)
def _by_description(description: str) -> str | None:
    is_json_text = "JSON" in description and re.search(_SAYS_JSON_TEXT, description)
    return "{}" if is_json_text else times.by_description(description) or described_host(description)


@lru_cache(maxsize=4096)
def described_host(description: str) -> str | None:
    """For a text that its description calls a DNS name."""
    if re.search(r"(?i)\b(must|should|with|has)( (have|include|end with))? (a|the) trailing (dot|period)", description):
        return "example.com."
    is_host = re.match(r"(?i)(the |an? )?(dns name|domain name|fqdn|fully.qualified domain name)\b", description)
    return "example.com" if is_host else None


@lru_cache(maxsize=4096)
def _by_name(name: str) -> str | None:
    return next((text for ending, text in _BY_NAME.items() if re.search(rf"(^|_)({ending})$", snake(name))), None)


@lru_cache(maxsize=4096)
def number(name: str) -> int:
    return next((value for ending, value in _NUMBERS.items() if re.search(rf"(^|_)({ending})$", snake(name))), 1)


def is_enabling(name: str) -> bool:
    return bool(re.search(r"(^|_)(active|enabled?|accept\w*|agree\w*|consent)($|_)", snake(name)))


def spellings(text: str) -> list[str]:
    """Texts to try on a pattern before one is built from it."""
    return [
        text.lstrip("#+"),
        text.upper(),
        text.capitalize(),
        "Example1",
        "Example1!",
        "Example1@",
        _MOMENT[:10],
        UUID,
        "60s",
        "PT1M",
        "12:00",
        "12:00:00",
        _MOMENT,
        _MOMENT[:-1],
    ]


def resized(text: str, least: int, most: int) -> str:
    """A text cut or padded to fit, so that an address stays an address."""
    padding = "x" * (least - len(text))
    if "@example" in text:
        return (padding + text)[-most:] if most else ""
    return (text + ("/" + padding[1:] if padding and "://" in text else padding))[:most]


def numbered(text: str, number: int, most: int) -> str:
    """Another text of the same kind."""
    if "@" in text:
        return text.replace("@", f"{number}@")
    if "://" in text:
        return f"{text}/{number}"
    if text.endswith("example.com"):
        return f"host{number}.{text}"
    if re.match(r"\d{4}-\d\d-", text):
        return f"{int(text[:4]) + number - 1}{text[4:]}"
    stem = text[: -len(str(number))] if text[-1:].isdigit() else text[: max(most - len(str(number)), 0)]
    return f"{stem}{number}"
