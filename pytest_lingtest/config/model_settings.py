"""Settings of the AI layer."""

from dataclasses import dataclass

from pytest_lingtest.config.option import option


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    provider: str | None = option(None, "openai, deepseek, qwen, ollama or custom.", "model", metavar="NAME")
    model: str | None = option(None, "The provider's name for the model.", "model", metavar="NAME")
    provider_url: str | None = option(None, "The provider's OpenAI-compatible URL.", "model", metavar="URL")
