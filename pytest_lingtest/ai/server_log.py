"""The lines of a server's log that belong to one request: those from its time, and beside its own line."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_CLOCK = r"(?P<clock>\d\d:\d\d:\d\d)(?:[.,]\d+)? ?(?P<zone>Z|[+-]\d\d:?\d\d)?"
_TIMES = (
    re.compile(rf"(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)(?:T| | - ){_CLOCK}"),
    re.compile(rf"(?P<day>\d\d)/(?P<month>{'|'.join(_MONTHS)})/(?P<year>\d{{4}})[: ]{_CLOCK}"),
)
_EPOCH = re.compile(r'"(?:time|ts|timestamp)": ?(\d{10})')
_ACCESS_LINE = re.compile(r'\b(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)\s+"?/')
_MARGIN = timedelta(seconds=2)
_MAX_LINES = 200


class ServerLog:
    def __init__(self, text: str) -> None:
        self._lines = [line for line in _COLOUR.sub("", text).splitlines() if line.strip()]

    def around(self, start: datetime, end: datetime, method: str, path: str, status: int | None) -> list[str]:
        """A time without a zone may be this machine's or UTC. Of a log without times, all is searched."""
        lines = self._lines
        if any(self._times):
            near = (any(start - _MARGIN <= time <= end + _MARGIN for time in times) for times in self._times)
            lines = [line for line, is_near in zip(lines, near, strict=True) if is_near]
        own = re.compile(rf"{re.escape(path)}(?![\w/%-])")
        named = [number for number, line in enumerate(lines) if method in line and own.search(line)]
        if named:
            return _beside(lines, max(named, key=lambda number: (f"{status}" in lines[number], number)))
        return lines[-_MAX_LINES:] if any(self._times) else []

    @cached_property
    def _times(self) -> list[Sequence[datetime]]:
        """A line without a time, as in a traceback, has that of the line before."""
        times: list[Sequence[datetime]] = []
        for line in self._lines:
            times.append(_times_in(line[:200]) or (times[-1] if times else ()))
        # A server that stamps only its start-up lines has no times to go by.
        stamped = [bool(_times_in(line[:200])) for line in self._lines[-_MAX_LINES:] if _ACCESS_LINE.search(line)]
        return times if any(stamped) or not stamped else [()] * len(times)


def _beside(lines: Sequence[str], own: int) -> list[str]:
    """Up to the lines of other requests. Some servers print a traceback before the request's line, and some after."""

    def reach(step: int) -> int:
        numbers = range(own + step, max(min(own + step * _MAX_LINES, len(lines)), -1), step)
        return next((it for it in numbers if _ACCESS_LINE.search(lines[it]) and " HTTP/" in lines[it]), numbers.stop)

    return list(lines[reach(-1) + 1 : reach(1)])


def _times_in(line: str) -> Sequence[datetime]:
    if epoch := _EPOCH.search(line):
        return [datetime.fromtimestamp(int(epoch[1]), UTC)]
    found = next(filter(None, (pattern.search(line) for pattern in _TIMES)), None)
    if found is None:
        return ()
    month = _MONTHS.index(found["month"]) + 1 if found["month"] in _MONTHS else int(found["month"])
    try:
        time = datetime.fromisoformat(
            f"{found['year']}-{month:02}-{found['day']}T{found['clock']}{found['zone'] or ''}"
        )
        return [time] if time.tzinfo else [time.replace(tzinfo=UTC), time.astimezone()]
    except (ValueError, OverflowError, OSError):
        return ()
