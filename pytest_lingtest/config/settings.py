"""All settings, as one immutable value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pytest_lingtest.config.identities import Credential, parse_identities, parse_identity_pins
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.config.option import at_least, option


def parse_shard(text: Any) -> tuple[int, int]:
    """2/5 is the second of five."""
    found = re.fullmatch(r"(\d+)/(\d+)", "/".join(map(str, text)) if isinstance(text, tuple) else str(text).strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError("write I/N with I from 1 to N, such as 2/5")
    return int(found[1]), int(found[2])


def _filter(what: str, metavar: str) -> tuple[str, ...]:
    return option((), what, "selection", metavar=metavar)


def _percentage(value: object) -> float:
    try:
        number = float(str(value).strip().removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise ValueError(f"{value!r} is not a percentage; write a number from 0 to 100, such as 80")
    return number


def _bound(default: int, help: str, group: str, metavar: str) -> int:
    return option(default, help, group, metavar=metavar, parse=at_least(1))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Settings(Limits):
    """`Settings()` holds the defaults. `root` is the folder of the settings file, or else the working folder.

    `writable_url` is set when `allow_writes` came from a named environment, and so holds for that host alone.
    `asks_for_sharing` is set when `share_resources` was given as true, and is not just the default.
    `case_id` is a filter that only MCP sets; pytest has node ids.
    """

    base_url: str | None = option(None, "Where the API is, with its base path.", "target", metavar="URL")
    app: str | None = option(None, "An ASGI or WSGI app to test in process.", "target", metavar="MODULE:NAME")
    header: tuple[str, ...] = option(
        (), "A header for every request.", "target", metavar="NAME:VALUE", short="-H", adds=True
    )
    allow_hosts: tuple[str, ...] = option((), "A host that the base URL may name.", "target", metavar="HOST")
    allow_writes: bool = option(False, "Send writes to a host that is not loopback.", "target")
    read_only: bool = option(False, "Skip cases that write.", "target")
    variables: Mapping[str, Any] = option({}, "Values for ${var.NAME}.", "target", flag=False)
    secrets: tuple[str, ...] = option(
        (), "An environment variable that ${env.NAME} may read.", "target", metavar="NAME", adds=True
    )
    identities: Mapping[str, tuple[Credential, ...]] = option(
        {}, "Credentials, by the name of their owner.", "target", flag=False, parse=parse_identities
    )
    identity: str = option("default", "Who a step without `auth` is sent as.", "target", metavar="NAME")
    identity_for: Mapping[str, str] = option(
        {}, "Identities pinned by operation.", "target", flag=False, parse=parse_identity_pins
    )
    other_identity: str | None = option(
        None, "A second user, who must not reach what the first makes.", "target", metavar="NAME"
    )
    proxy: str | None = option(None, "An HTTP proxy for every request.", "target", metavar="URL")
    ca_bundle: str | None = option(None, "Certificates to trust, in PEM.", "target", metavar="FILE")
    client_cert: str | None = option(None, "A client certificate, in PEM.", "target", metavar="FILE")
    client_key: str | None = option(None, "Its private key, if in another file.", "target", metavar="FILE")
    redact: tuple[str, ...] = option(
        (), "A further header, parameter or field to mask.", "target", metavar="NAME", adds=True
    )
    reveal: tuple[str, ...] = option(
        (), "A header, parameter or field that is no secret.", "target", metavar="NAME", adds=True
    )
    plugins: tuple[str, ...] = option(
        (), "A module with pytest_lingtest_* hooks.", "target", metavar="MODULE", adds=True
    )

    tag: tuple[str, ...] = _filter("Only cases with this tag.", "TAG")
    operation: tuple[str, ...] = _filter("Only cases of this operation id, or 'METHOD /path'.", "ID")
    path: tuple[str, ...] = _filter("Only cases whose path matches; * is any text.", "PATTERN")
    method: tuple[str, ...] = _filter("Only cases with this method.", "METHOD")
    kind: tuple[str, ...] = _filter("Only cases of this kind.", "KIND")
    exclude_tag: tuple[str, ...] = _filter("Leave out cases with this tag.", "TAG")
    exclude_operation: tuple[str, ...] = _filter("Leave out cases of this operation.", "ID")
    exclude_path: tuple[str, ...] = _filter("Leave out cases whose path matches.", "PATTERN")
    exclude_method: tuple[str, ...] = _filter("Leave out cases with this method.", "METHOD")
    exclude_kind: tuple[str, ...] = _filter("Leave out cases of this kind.", "KIND")
    rerun_failed: str | None = option(None, "Only what failed or errored in a report.", "selection", metavar="REPORT")
    shard: tuple[int, int] | None = option(None, "One of N parts.", "selection", metavar="I/N", parse=parse_shard)
    dry_run: bool = option(False, "Show what would be sent, and change nothing.", "selection")

    workers: int = option(1, "Cases to run at once. In pytest, use xdist's -n.", "pace", metavar="N")
    rate_limit: float | None = option(None, "Most requests a second, over all workers.", "pace", metavar="N")
    retries: int = option(0, "Times to repeat a request that cannot have had an effect.", "pace", metavar="N")
    backoff: float = option(0.5, "Seconds before the first retry; it doubles each time.", "pace", metavar="S")
    max_leftovers: int = option(
        2, "Stop making a thing once so many stay behind; 0 is no limit.", "target", metavar="N", parse=at_least(0)
    )
    share_resources: bool = option(True, "Let cases that only read share resources.", "pace")

    report: Path | None = option(None, "Write the JSON report here.", "report", metavar="FILE", short="-o")
    junit: Path | None = option(None, "Write JUnit XML here.", "evidence", metavar="FILE")
    html: Path | None = option(None, "Write a self-contained HTML report here.", "evidence", metavar="FILE")
    min_coverage: float | None = option(
        None,
        "Fail when a smaller share of the spec's operations was reached.",
        "evidence",
        metavar="PERCENT",
        parse=_percentage,
    )
    snapshot_strict: bool = option(False, "Fail on a new field, and on a missing or stale snapshot.", "evidence")
    annotations: bool = option(True, "Annotate failed cases and write a job summary on GitHub Actions.", "evidence")

    values: Mapping[str, Any] = option({}, "Values pinned by parameter or field name.", "pins", flag=False)
    max_requests: int | None = option(
        None, "Most requests to send; by default 10 an operation for fitting.", "calibrate", metavar="N"
    )
    learning_time: float = option(
        600.0, "Seconds to spend on learning how the server behaves.", "calibrate", metavar="S"
    )
    afresh: bool = option(False, "Also try again what is as the last calibration on this server left it.", "calibrate")
    producers: Mapping[str, Any] = option({}, "Operations pinned as the producers of keys.", "pins", flag=False)
    effects: Mapping[str, Any] = option({}, "Effects pinned by operation.", "pins", flag=False)

    provider: Literal["openai", "deepseek", "qwen", "ollama", "custom", "manual"] | None = option(
        None, "openai, deepseek, qwen, ollama, custom or manual. Without one, no text is sent.", "model", metavar="NAME"
    )
    exchange: Path | None = option(
        None, "The manual provider's folder for prompts and answers.", "model", metavar="DIR"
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
    server_log: Path | None = option(None, "The server's log, for a diagnosis to draw on.", "diagnosis", metavar="FILE")
    old_spec: str | None = option(
        None,
        "An earlier spec, whose diff a diagnosis draws on: a file, a URL or REVISION:PATH.",
        "diagnosis",
        metavar="SPEC",
    )
    analysis_file: Path | None = option(None, "The analysis of the requirements.", "trace", metavar="FILE")
    plan_file: Path | None = option(None, "The test plan.", "trace", metavar="FILE")
    diagnosis_file: Path | None = option(None, "The diagnosis of the run.", "trace", metavar="FILE")

    audit_log: Path | None = option(None, "The log of calls, if not .lingtest/mcp-audit.jsonl.", "mcp", metavar="FILE")
    diff_levels: Mapping[str, str] = option({}, "Levels that replace those of diff rules.", "diff", flag=False)
    history_file: Path | None = option(None, "The history, if not .lingtest/health.sqlite.", "health", metavar="FILE")

    sandbox: Literal["bubblewrap", "docker"] | None = option(
        None, "bubblewrap or docker; by default, the first that works.", "sandbox", metavar="NAME"
    )
    sandbox_time: int = _bound(120, "Seconds that a sandbox may live.", "sandbox", "S")
    sandbox_cpu: int = _bound(60, "Seconds of CPU that a sandbox may use.", "sandbox", "S")
    sandbox_memory_mb: int = _bound(512, "Memory of a sandbox.", "sandbox", "MB")
    sandbox_processes: int = _bound(32, "Processes and threads in a sandbox.", "sandbox", "N")
    sandbox_disk_mb: int = _bound(64, "Size of a sandbox's one writable folder.", "sandbox", "MB")
    sandbox_output_mb: int = _bound(1, "Most that the code in a sandbox may print.", "sandbox", "MB")

    rounds: int = _bound(3, "Most attempts at one test file, or at an agent's plan.", "budget", "N")
    budget_tokens: int = _bound(500_000, "Model tokens that the whole job may use.", "budget", "N")
    budget_requests: int = _bound(
        10_000, "Requests that the whole job, or MCP server, may send to the API.", "budget", "N"
    )
    budget_time: int = _bound(3_600, "Seconds that the whole job may work.", "budget", "S")

    env: str | None = option(None, "The named environment to use.", "project", metavar="NAME")
    config: Path | None = option(None, "The settings file, if not the nearest.", "project", metavar="FILE")
    root: Path = field(default_factory=Path)
    writable_url: str | None = None
    asks_for_sharing: bool = False
    case_id: tuple[str, ...] = ()

    def allows_writes_to(self, base_url: str) -> bool:
        return self.allow_writes and (self.writable_url is None or _origin(self.writable_url) == _origin(base_url))

    def __repr__(self) -> str:
        return f"<Settings env={self.env!r}>"  # headers hold credentials, and `pytest -l` prints locals


def _origin(url: str) -> list[str]:
    return url.lower().split("/")[:3]
