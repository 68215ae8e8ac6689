"""Limits on the files that we read. The settings inherit them, and offer them as options."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadLimits:
    max_file_mb: float = 128.0
    max_depth: int = 256
