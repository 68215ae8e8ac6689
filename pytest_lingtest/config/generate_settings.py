"""Settings of generation and calibration."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.config.option import option


@dataclass(frozen=True, kw_only=True)
class GenerateSettings:
    values: Mapping[str, Any] = option({}, "Values pinned by parameter or field name.", "pins", flag=False)
    max_requests: int | None = option(
        None, "Most requests to send; by default 30 an operation.", "calibrate", metavar="N"
    )
    producers: Mapping[str, Any] = option({}, "Operations pinned as the producers of keys.", "pins", flag=False)
    effects: Mapping[str, Any] = option({}, "Effects pinned by operation.", "pins", flag=False)
