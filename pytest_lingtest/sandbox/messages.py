"""Messages from a sandbox to the host. Untrusted code can forge them, so each message is validated."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter

Cap = Literal["time", "cpu", "memory", "disk", "output"]


class Request(BaseModel):
    """An HTTP request for the gateway. `path` has the query, and is exactly what the code sent."""

    kind: Literal["request"]
    method: str
    path: str
    headers: list[tuple[str, str]]
    body: Base64Bytes


class Event(BaseModel):
    """How one phase of a test went. `line` is where the test starts, or where in the file it raised.

    `after` is set on the host: the number of requests that the test had sent by then.
    """

    kind: Literal["event"]
    phase: Literal["collect", "start", "setup", "call", "teardown"]
    test: str = ""
    outcome: Literal["passed", "failed", "skipped", "xfailed"] = "passed"
    exception: str | None = None
    line: int | None = None
    text: str = ""
    duration_ms: float = Field(0, allow_inf_nan=False)
    after: int = 0


class Output(BaseModel):
    kind: Literal["output"]
    data: Base64Bytes


class End(BaseModel):
    """pytest's exit code, or the cap that stopped it."""

    kind: Literal["end"] = "end"
    code: int | None = None
    cap: Cap | None = None


Message = Request | Event | Output | End
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="kind")])


@dataclass(frozen=True)
class Reply:
    """The gateway's answer. With status 0 there is none, and the code sees its connection close."""

    status: int = 0
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""
