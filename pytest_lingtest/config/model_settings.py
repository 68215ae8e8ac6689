"""Settings of the AI layer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pytest_lingtest.config.option import at_least, option


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    provider: Literal["openai", "deepseek", "qwen", "ollama", "custom"] | None = option(
        None, "openai, deepseek, qwen, ollama or custom. Without one, no text is sent.", "model", metavar="NAME"
    )
    model: str | None = option(None, "The provider's name for the model.", "model", metavar="NAME")
    provider_url: str | None = option(None, "The provider's OpenAI-compatible URL.", "model", metavar="URL")
    provider_hosts: tuple[str, ...] = option((), "A host that prompts may go to.", "model", metavar="HOST")
    provider_timeout: float = option(300.0, "How long to wait for a model, in seconds.", "model", metavar="S")
    provider_retries: int = option(2, "Further tries after a 429, a 5xx or no reply.", "model", metavar="N")
    keyring: bool = option(False, "Look for the provider's key in the system keyring too.", "model")
    max_prompt_tokens: int = option(
        3000, "Most text in one prompt; longer input is split.", "model", metavar="N", parse=at_least(200)
    )
    max_output_tokens: int = option(8000, "Longest answer to one prompt.", "model", metavar="N", parse=at_least(200))
    mask: tuple[str, ...] = option(
        (), "A pattern for further text to keep from models.", "model", metavar="REGEX", adds=True
    )
    preview: bool = option(False, "Show what would go to the model, and send nothing.", "model")
    record: Path | None = option(None, "Keep the exchanges with the model in this folder.", "model", metavar="DIR")
    replay: Path | None = option(None, "Answer from this recording, and send nothing.", "model", metavar="DIR")
    index_file: Path | None = option(None, "The local index, if not .lingtest/index.sqlite.", "index", metavar="FILE")
    embedding_model: str | None = option(
        None, "A Hugging Face ONNX model, or its folder, to search by meaning too.", "index", metavar="NAME"
    )
    fail_on: Literal["low", "medium", "high"] | None = option(
        None, "Fail while a finding this severe is open: low, medium or high.", "analysis", metavar="SEVERITY"
    )
    analysis_file: Path | None = option(None, "The analysis of the requirements.", "trace", metavar="FILE")
    plan_file: Path | None = option(None, "The test plan.", "trace", metavar="FILE")
    diagnosis_file: Path | None = option(None, "The diagnosis of the run.", "trace", metavar="FILE")
