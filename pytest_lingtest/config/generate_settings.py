"""Settings of generation and calibration."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.config.option import option


@dataclass(frozen=True, kw_only=True)
class GenerateSettings:
    values: Mapping[str, Any] = option({}, "Values pinned by parameter or field name.", "pins", flag=False)
    producers: Mapping[str, Any] = option({}, "Operations pinned as the makers of keys.", "pins", flag=False)
