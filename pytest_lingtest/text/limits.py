"""Limits on the files that we read. The settings inherit them, and offer them as options."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadLimits:
    """Subclasses inherit its comparison, which for all the settings would be slow to generate at each start."""

    max_file_mb: float = 128.0
    max_depth: int = 256

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))
