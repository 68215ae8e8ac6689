"""Keep secrets and personal data out of prompts. Masking never adds or removes a line."""

import re
from collections.abc import Callable, Iterable

import regex

from pytest_lingtest.errors import InputError
from pytest_lingtest.secrets.redact import MASK, Redactor

MASKS = (MASK, "[email]", "[phone]", "[card]", "[id number]", "[masked]")
ANY_MASK = re.compile("|".join(map(re.escape, MASKS)))
_PATTERN_SECONDS = 2
_SCHEME_WORD = re.compile(
    r"o?auth(entication|enticated|ori[sz]ation)?2?|credentials?|tokens?|https?|jwt|digest|schemes?|based", re.I
)


class _Rule:
    """The group `hide`, or else the whole match, becomes `mask` if `confirm` agrees."""

    def __init__(self, pattern: str, mask: str = MASK, confirm: Callable[[str], object] = bool) -> None:
        self.pattern, self.mask, self.confirm = re.compile(pattern, re.ASCII), mask, confirm

    def apply(self, text: str) -> str:
        return self.pattern.sub(self._replace, text)

    def _replace(self, found: re.Match[str]) -> str:
        start, end = found.span("hide" if "hide" in self.pattern.groupindex else 0)
        hidden = found.string[start:end]
        if not self.confirm(hidden):
            return found[0]
        return found.string[found.start() : start] + _mask_lines(hidden, self.mask) + found.string[end : found.end()]


def _mask_lines(text: str, mask: str) -> str:
    return "\n".join([mask] * (text.count("\n") + 1))


def _is_not_a_word(value: str) -> bool:
    """Tells `password: hunter22` from `password: required`, and from a schema's `"password": string(...)`."""
    return not re.fullmatch(r"[A-Z]?[a-z_-]+([(|].*|[.:!?)}\]]*)|[\d.-]{1,5}|[\[{$<].*", value)


def _is_a_credential(value: str) -> bool:
    """Tells what follows a scheme from the scheme's name in prose, as in "Basic Authentication"."""
    return not all(_SCHEME_WORD.fullmatch(word) for word in re.split("[-/_.]+", value) if word)


def _passes_luhn(value: str) -> bool:
    digits = [int(digit) for digit in reversed(value) if digit.isdigit()]
    return sum(sum(divmod(digit * 2, 10)) if place % 2 else digit for place, digit in enumerate(digits)) % 10 == 0


_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|pwd|secret|token|(?:api|access|private|secret)[ _-]?key|密码|口令|密钥|令牌)"
)
_VALUE = r"(?P<hide>(?:(?![\"'`,;&\\])[!-~]){4,})"

# Secrets that are known by their own shape.
_KEYS = (
    _Rule(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"),
    _Rule(r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    _Rule(r"\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{12,}", confirm=_is_not_a_word),
    _Rule(r"\b(?:AKIA|ASIA|LTAI)[A-Za-z0-9]{12,}"),
    _Rule(
        r"\b(?:[Bb]earer|Basic) +(?P<hide>[\w.~+/=-]{8,})",
        confirm=lambda it: _is_not_a_word(it) and _is_a_credential(it),
    ),
    _Rule(r"(?i)\bauthorization[\"']?: *[\"']?\w+ +(?P<hide>[\w.~+/=-]{8,})(?=[\"'`]|$|\n)", confirm=_is_a_credential),
    _Rule(r"://[^\s/:@]{0,100}:(?P<hide>[^\s/]{1,200})@"),
)
# Secrets that are known by the name before them.
_NAMED = (
    _Rule(rf"(?i){_SECRET_NAME}[\"'*`]* *[:=：] *[\"'`](?P<hide>[^\"'`\n|]{{4,200}})[\"'`](?!\|)"),
    _Rule(rf"(?i){_SECRET_NAME}[\"'*`]* *(?:[:=：|为是]|is )[ *`\"']*{_VALUE}", confirm=_is_not_a_word),
)
_PERSONAL = (
    _Rule(r"(?<![\w.+-])[\w.+-]{1,64}(?:@|%40)[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}", "[email]"),
    _Rule(r"\b\d{6}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]\b|(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])", "[id number]"),
    _Rule(r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])", "[card]", _passes_luhn),
    _Rule(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4})(?: ?\d{4}){2,6}(?: ?\d{1,3})?\b", "[card]"),
    _Rule(r"(?<![\w+])\+\d(?:[ ()-]{0,2}\d){7,14}\b", "[phone]"),
    _Rule(r"(?<![\w.-])(?:1[3-9]\d[ -]?\d{4}[ -]?\d{4}|(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4})(?![\w-])", "[phone]"),
)


class Masker:
    def __init__(self, redactor: Redactor, patterns: Iterable[str] = ()) -> None:
        self.redactor = redactor
        self._patterns = [_compile(pattern) for pattern in patterns]

    def mask(self, text: str) -> str:
        for rule in _KEYS:
            text = rule.apply(text)
        text = "\n".join(map(self.redactor.text, text.split("\n")))
        for rule in (*_NAMED, *_PERSONAL):
            text = rule.apply(text)
        for pattern in self._patterns:
            try:
                text = pattern.sub(_custom_mask, text, timeout=_PATTERN_SECONDS)
            except TimeoutError:
                raise InputError(f"{pattern.pattern!r} takes too long", where="mask", remedy="Simplify it.") from None
        return text

    def mask_reply(self, text: str) -> str:
        """Known secrets alone, since a password that a model made up is test data. JSON keys stay whole."""
        pieces = re.split(r'("[a-z_]+" *:)', text.encode(errors="replace").decode())
        return "".join(piece if place % 2 else self.redactor.known(piece) for place, piece in enumerate(pieces))

    def holds_credential(self, text: str) -> bool:
        """Whether the text has a secret of this run, or something shaped like a key."""
        return self.redactor.known(text) != text or any(rule.apply(text) != text for rule in _KEYS)


def _compile(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}", where="mask") from None


def _custom_mask(found: regex.Match[str]) -> str:
    return _mask_lines(found[0], "[masked]") if found[0] else ""
