"""What the commands that ask a model share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

import typer

from pytest_lingtest.ai.assistant import Assistant, Preview
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.text import printable_lines
from pytest_lingtest.text.wording import counted

# Only a typed flag means the provider. The `base_url` setting and LINGTEST_BASE_URL are the API's.
ProviderAlias = Annotated[
    str | None, typer.Option("--base-url", help="The same as --provider-url.", metavar="URL", rich_help_panel="Model")
]


@contextmanager
def exit_on_preview() -> Iterator[None]:
    """A preview is printed, and ends the command as a success."""
    try:
        yield
    except Preview as preview:
        typer.echo(printable_lines(str(preview).expandtabs()))
        raise typer.Exit from None


@contextmanager
def assistant_for(settings: Settings, provider_url: str | None) -> Iterator[Assistant]:
    """An assistant whose token usage is printed at the end, also if the command fails."""
    settings = replace(settings, provider_url=provider_url or settings.provider_url)
    with exit_on_preview(), Assistant(settings) as assistant:
        try:
            yield assistant
        finally:
            if (usage := assistant.usage).calls and not settings.replay:
                spent = f"{usage.prompt_tokens:,} tokens in, {usage.output_tokens:,} out"
                typer.echo(f"{counted(usage.calls, 'model call')}: {spent}", err=True)
