"""Dates, times and durations, in the spelling that a format or a description names."""

import re
from datetime import UTC, datetime
from functools import lru_cache

MOMENT = "2030-01-15T12:00:00Z"
EARLIER = "2020-01-15T12:00:00Z"
EPOCH_SECONDS = 1_894_708_800  # of MOMENT

# By a format's letters and digits alone, since generators write date-time, dateTime and date_time.
_SPELLINGS = {
    MOMENT: "datetime googledatetime iso8601 rfc3339 isodatetime datetimeoffset offsetdatetime zoneddatetime instant "
    "timestamp datetimerfc3339 datetimeutc",
    MOMENT[:-1]: "datetimelocal localdatetime datetimeonly naivedatetime",
    MOMENT[:10]: "date fulldate localdate isodate dateonly googledate",
    MOMENT[:7]: "yearmonth gyearmonth",
    MOMENT[:4]: "year gyear",
    "--01-15": "monthday gmonthday",
    "12:00:00Z": "time fulltime offsettime isotime",
    "12:00:00": "partialtime localtime timelocal timeonly timeofday",
    "PT1H": "duration isoduration iso8601duration durationiso8601 timedelta",
    "P1D": "period",
    "01:00:00": "datespan timespan durationconstant",
    "60s": "googleduration goduration",
    "Tue, 15 Jan 2030 12:00:00 GMT": "httpdate datetimerfc1123 datetimerfc7231 rfc1123 rfc7231",
    "Tue, 15 Jan 2030 12:00:00 +0000": "rfc822 rfc2822 rfc5322 datetimerfc2822",
}
_BY_FORMAT = {name: text for text, names in _SPELLINGS.items() for name in names.split()}
_EPOCHS = dict.fromkeys(("unixtime", "unixtimestamp", "unix", "epoch", "utcseconds"), EPOCH_SECONDS)
_EPOCHS |= dict.fromkeys(("utcmillisec", "unixtimems", "epochmillis"), EPOCH_SECONDS * 1000)

_DAY = r"yyyy([-/.]?mm([-/.]?dd)?)|(dd[-/.]mm|mm[-/.]dd)[-/.]yyyy"
_CLOCK = r"hh:?mm(:?ss(\.[sf]+)?)?('?z'?|xxx)?"
_LAYOUT = rf"(?i)\b(({_DAY})(('?t'?| ){_CLOCK})?|{_CLOCK})(?!\w)"
_FIELDS = {"yyyy": "2030", "dd": "15", "hh": "12", "ss": "00", "xxx": "Z"}


def epoch(format_name: str) -> int | None:
    """For a format that counts from 1970."""
    return _EPOCHS.get(_letters(format_name))


@lru_cache(maxsize=256)
def by_format(name: str) -> str | None:
    """A format may also be a layout, as `dd/MM/yyyy` and `%H:%M` are."""
    if count := epoch(name):
        return str(count)
    if re.fullmatch(r"(%[YymdHMSfz][-/.:TZ ]?)+", name):
        return datetime.fromtimestamp(EPOCH_SECONDS, UTC).strftime(name)
    return _in_layout(name) if re.fullmatch(_LAYOUT, name) else _BY_FORMAT.get(_letters(name))


def by_description(description: str) -> str | None:
    lower = description.lower()
    if ("yyyy" in lower or "hh:mm" in lower) and (layout := re.search(_LAYOUT, description)):
        return _in_layout(layout[0])
    is_duration = "8601" in lower and re.search(r"8601\W{1,3}(formatted )?duration|duration,? in (the )?iso", lower)
    return "PT1H" if is_duration else None


def _in_layout(layout: str) -> str:
    """Authors write MM and mm for either the month or the minute, so the place decides."""
    text = re.sub(r"(?<=hh)(:?)mm", r"\g<1>00", layout.lower().replace("'", "")).replace("mm", "01")
    text = re.sub(r"(?<=ss\.)[sf]+", lambda digits: "0" * len(digits[0]), text)
    return re.sub("|".join(_FIELDS), lambda field: _FIELDS[field[0]], text).upper()


@lru_cache(maxsize=256)
def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
