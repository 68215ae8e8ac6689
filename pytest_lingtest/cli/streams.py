"""Standard streams that outlast a full disk or a closed pipe, so that a command still finishes its work."""

import errno
import io
import os
import sys
from typing import Any, TextIO


class _Outlet(io.RawIOBase):
    """Keeps the first error, and drops all that is written after it."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self.error: OSError | None = None

    def write(self, data: Any) -> int | None:
        if self.error is None:
            try:
                written: int | None = self._raw.write(data)
                return written
            except OSError as error:
                self.error = error
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._raw.fileno())

    def isatty(self) -> bool:
        return bool(self._raw.isatty())


class StandardStreams:
    """Replaces standard output and standard error for the rest of the process."""

    def __init__(self) -> None:
        sys.stdout, self._output = _guarded(sys.stdout)
        sys.stderr, _ = _guarded(sys.stderr)

    def loss(self) -> str | None:
        """Why output was lost, if it was. A reader that leaves early, as `head` does, has what it wanted."""
        sys.stdout.flush()
        error = self._output.error
        # Windows reports a closed pipe as an invalid argument.
        return None if error is None or error.errno in (errno.EPIPE, errno.EINVAL) else error.strerror


def _guarded(stream: Any) -> tuple[TextIO, _Outlet]:
    """Python gives None for a stream that was closed when it started."""
    if stream is None:
        outlet = _Outlet(io.FileIO(os.open(os.devnull, os.O_WRONLY), "w", closefd=False))
        return io.TextIOWrapper(io.BufferedWriter(outlet), "utf-8"), outlet
    if not isinstance(stream, io.TextIOWrapper):  # a caller's own, which it looks after
        return stream, _Outlet(stream)
    outlet = _Outlet(getattr(stream.buffer, "raw", stream.buffer))
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(io.BufferedWriter(outlet), stream.encoding, stream.errors, line_buffering=by_line), outlet
