"""One request that calibration has tried, and how it went."""

import re
from dataclasses import dataclass, field

from pytest_lingtest.calibrate.error_parser import ServerError
from pytest_lingtest.generate.binding import BoundStep
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.text.record import digest_of

ONLY_ONCE = "it worked once and not again, so it has changed something that is not this run's own"


@dataclass(frozen=True)
class Attempt:
    """`status` is None if nothing was sent, or nothing came back. `text` is the error, fit to be shown.

    A request `works` if the server took it. It is `flawed` if it cannot be repeated, or does not give a wanted key.
    `forbidden_cleanup` is the operation that would remove what it makes, if the caller may not use that.
    It is flawed too if it works only with an `invented` key, which some thing on this server happens to have.
    A creation that `refuses_a_second` beside the first `works_only_once` if it is refused after the cleanups too.
    """

    step: BoundStep
    status: int | None = None
    works: bool = False
    flawed: bool = False
    breaks_contract: bool = False
    error: ServerError = field(default_factory=ServerError)
    text: str = ""
    blocked_by: str | None = None
    skip_reason: str | None = None
    doubt: str | None = None
    forbidden_cleanup: str | None = None
    invented: Slot | None = None
    is_of_a_task: bool = False
    refuses_a_second: bool = False
    works_only_once: bool = False

    @property
    def is_not_implemented(self) -> bool:
        """A 405 that the operation documents is its way to refuse a request."""
        return self.status == 501 or (self.status == 405 and "405" not in self.step.operation.responses)

    @property
    def answer(self) -> str:
        """Equal for attempts that were refused alike."""
        return digest_of([self.status, re.sub(r"\d+", "0", self.text), self.blocked_by, self.skip_reason])

    @property
    def crashed(self) -> bool:
        return self.status is not None and self.status >= 500 and not self.is_not_implemented
