"""Proposals for strings, numbers and booleans, from their type, format, limits and name."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from typing import Any

from pytest_lingtest.request.values import plausible, times
from pytest_lingtest.spec import patterns
from pytest_lingtest.spec.keywords import BOUNDS

_LONGEST_TEXT = 100_000


def proposals(kind: str, flat: dict[str, Any], name: str) -> Iterator[Any]:
    """Values of one type that are likely to fit. The caller checks them."""
    if kind == "string":
        return _strings(flat, name)
    if kind == "boolean":
        # A flag that nobody chose should switch nothing on, unless it says that the thing works at all.
        first = plausible.is_enabling(name)
        return iter((first, not first))
    return iter((None,)) if kind == "null" else _numbers(flat, name, whole=kind == "integer")


def _strings(flat: dict[str, Any], name: str) -> Iterator[str]:
    least, most = flat.get("minLength", 0), flat.get("maxLength", _LONGEST_TEXT)
    if least > min(most, _LONGEST_TEXT):
        return
    known = flat["x-extensible-enum"] if isinstance(flat.get("x-extensible-enum"), list) else []
    natural = [text for text in known[:10] if isinstance(text, str)] + plausible.texts(flat, name)
    rules = [rule["pattern"] for rule in (flat, *flat.get("allOf", ())) if "pattern" in rule]
    rules = [spelling for rule in rules if (spelling := patterns.usable(rule))]
    fitting = [text for text in natural if least <= len(text) <= most]
    fitting += [plausible.resized(text, least, most) for text in natural if text not in fitting]
    if not rules:
        yield from fitting
        yield from (plausible.numbered(fitting[0], number, most) for number in count(2))
    fitting += [plausible.resized(text, least, most) for text in plausible.spellings(natural[0])]
    yield from (text for text in dict.fromkeys(fitting) if all(patterns.matches(rule, text) for rule in rules))
    from pytest_lingtest.request.values.matching import texts_matching  # few patterns refuse every natural text

    for rule in rules:
        yield from (text for text in texts_matching(rule, least, most) if all(patterns.matches(r, text) for r in rules))


def _numbers(flat: dict[str, Any], name: str, *, whole: bool) -> Iterator[int | float]:
    """The multiples of a step that are in range, from the one nearest to a plausible number."""
    limits = {key: Fraction(str(flat[key])) for key in BOUNDS if key in flat}
    steps = [Fraction(str(rule["multipleOf"])) for rule in (flat, *flat.get("allOf", ())) if "multipleOf" in rule]
    steps += [Fraction(1)] if whole else []
    near = times.epoch(flat.get("format", "")) or plausible.number(name)
    if steps:
        step = Fraction(math.lcm(*(s.numerator for s in steps)), math.gcd(*(s.denominator for s in steps)))
        yield from _multiples(step, limits, near)
        return
    for divisor in (1, 2, 10, 100, 10**4, 10**8):
        yield from _multiples(Fraction(1, divisor), limits, near)
    yield from (flat[key] for key in ("minimum", "maximum") if key in flat)


def _multiples(step: Fraction, limits: dict[str, Fraction], near: int) -> Iterator[int | float]:
    lows = [math.ceil(limits["minimum"] / step)] if "minimum" in limits else []
    lows += [math.floor(limits["exclusiveMinimum"] / step) + 1] if "exclusiveMinimum" in limits else []
    highs = [math.floor(limits["maximum"] / step)] if "maximum" in limits else []
    highs += [math.ceil(limits["exclusiveMaximum"] / step) - 1] if "exclusiveMaximum" in limits else []
    start = min([max([math.ceil(near / step), *lows]), *highs])
    for direction in (1, -1):
        factor = start if direction == 1 else start - 1
        while all(factor >= low for low in lows) and all(factor <= high for high in highs):
            value = factor * step
            yield int(value) if value.denominator == 1 or abs(value) > 1e300 else float(value)
            factor += direction
