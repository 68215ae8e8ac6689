"""All settings, as one immutable value."""

from dataclasses import dataclass

from pytest_lingtest.config.generate_settings import GenerateSettings
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.config.model_settings import ModelSettings
from pytest_lingtest.config.run_settings import RunSettings


@dataclass(frozen=True, kw_only=True)
class Settings(RunSettings, GenerateSettings, ModelSettings, Limits):
    """`Settings()` holds the defaults."""
