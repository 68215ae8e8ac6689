"""The standard streams of a container, on the connection that the Docker SDK has attached."""

import contextlib
import socket
import struct
from collections.abc import Iterator
from typing import Any

_FRAME_HEADER = struct.Struct(">4xL")  # the stream's number and padding, then the size


class Attachment:
    """The SDK's own reader polls before each read, and so waits forever for bytes that TLS has already decrypted."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._connection = getattr(stream, "_sock", stream)  # without TLS the SDK gives a read-only wrapper
        self._connection.settimeout(None)  # a test may be silent for longer than the SDK waits for a reply

    def output(self) -> Iterator[bytes]:
        while len(header := self._read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
            yield self._read(*_FRAME_HEADER.unpack(header))

    def _read(self, size: int) -> bytes:
        """Fewer bytes than `size` mean that the connection has ended."""
        data = b""
        with contextlib.suppress(Exception):  # sockets, SSH and Windows pipes have no error class in common
            while len(data) < size and (more := self._connection.recv(size - len(data))):
                data += more
        return data

    def send(self, data: bytes) -> None:
        self._connection.sendall(data)

    def hang_up(self) -> None:
        """End `output` from another thread."""
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if hasattr(self._stream, "_response"):  # collected after its stream has closed, it would print an error
            self._stream._response.close()
        self._stream.close()
        self._connection.close()
