"""What goes wrong on our side. A wrong answer from the API is a finding, never an exception.

LingtestError
├── InputError          a spec, case file, document or setting cannot be used
│   └── LimitError      ... because it is over a limit
├── SafetyError         a rule on hosts, writes or files refused the action
├── CaseError           one case cannot be judged
│   └── TransportError  ... because no complete response came
├── ModelError          a model provider failed, or its output is unusable
├── AnswersDue          the manual provider waits for the caller's answers
├── MissingExtraError   an optional dependency is not installed
└── SandboxError        isolation is missing or broke
"""

from collections.abc import Mapping


class LingtestError(Exception):
    """The root of our errors. Its text says what is wrong, where, and what to do."""

    def __init__(self, problem: str, *, where: object = None, remedy: str | None = None) -> None:
        self.problem = problem
        self.where = None if where is None else str(where)
        self.remedy = remedy
        placed = f"{self.where}: {problem}" if self.where else problem
        super().__init__(f"{placed.rstrip('.')}. {remedy}" if remedy else placed)


class InputError(LingtestError):
    """A spec, case file, document or setting cannot be used."""


class LimitError(InputError):
    """An input is over a limit; the message names the setting that raises it."""


class SafetyError(LingtestError):
    """A rule on hosts, writes or files refused the action."""


class CaseError(LingtestError):
    """One case cannot be judged, so its status is `error`."""


class TransportError(CaseError):
    """No complete response came."""


class ModelError(LingtestError):
    """A model provider failed, or its output is unusable."""


class AnswersDue(LingtestError):
    """The manual provider waits for the caller's answers. `prompts` has the text of each prompt, by its name."""

    def __init__(self, prompts: Mapping[str, str], advice: str | None = None) -> None:
        self.prompts = dict(prompts)
        waiting = "1 prompt waits" if len(prompts) == 1 else f"{len(prompts)} prompts wait"
        super().__init__(f"{waiting} for an answer", remedy=advice)


class MissingExtraError(LingtestError):
    """An optional dependency is not installed."""

    @classmethod
    def of(cls, extra: str, feature: str) -> "MissingExtraError":
        return cls(
            f"{feature} needs the `{extra}` extra",
            remedy=f'In a clone of pytest-lingtest, run: pip install ".[{extra}]"',
        )


class SandboxError(LingtestError):
    """Isolation is missing or broke."""
