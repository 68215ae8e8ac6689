"""Commands that read a spec: generate and explain."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_lingtest.cases.format import KINDS
from pytest_lingtest.cli.options import SpecArgument, output_option, with_settings
from pytest_lingtest.cli.output import print_data, print_warnings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.skips import skip_causes
from pytest_lingtest.report.regeneration import describe_changes, describe_decisions, describe_skips
from pytest_lingtest.report.text import printable
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.text.wording import counted, listed
from pytest_lingtest.workflows.generate import GenerateOutcome, explain, generate
from pytest_lingtest.workflows.hooks import open_spec

_MAX_LISTED = 10


@with_settings("limits", "plugins")
def generate_command(
    spec: SpecArgument,
    settings: Settings,
    output: Annotated[Path, output_option("A .json file, or a folder for a file a tag.")] = Path("lingtest-cases.json"),
    kind: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join(KINDS)} or all; by default, happy. Repeatable.", metavar="K"),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if the files would change.")] = False,
) -> None:
    """Write cases from an OpenAPI spec.

    Run it again when the spec changes. Your edits, your own cases and what calibration learnt are kept, cases that you
    deleted stay deleted, and the kinds are remembered. What changed is listed by operation, as Markdown for a pull
    request. Merge conflicts between generated cases are resolved.
    """
    outcome = generate(spec, output, settings, kinds=kind or (), check=check)
    print_warnings(outcome.warnings)
    for line in _summary(outcome, output, check):
        typer.echo(printable(line))
    if check and outcome.changed:
        raise typer.Exit(1)


def _summary(outcome: GenerateOutcome, output: Path, check: bool) -> Iterator[str]:
    changes, cases = outcome.changes, outcome.cases
    resources = sum(len(file.resources) for file in outcome.files.values())
    if len(changes.added) < len(cases) + resources or changes.removed:  # else all is new
        yield from describe_changes(changes)
    yield from describe_decisions(changes, str(outcome.main_file))
    yield from outcome.notes
    if not outcome.changed:
        yield f"{output} is up to date: {counted(len(cases), 'case')}."
    elif check:
        yield f"Out of date: {listed(list(map(str, outcome.changed)), _MAX_LISTED)}. Run again without --check."
    else:
        kinds = ", ".join(f"{number} {kind}" for kind, number in Counter(case.kind for case in cases).most_common())
        yield f"Wrote {output}: {counted(len(cases), 'case')} ({kinds or 'none'}), {counted(resources, 'resource')}."
        yield from describe_skips(skip_causes(cases, outcome.happy))


@with_settings("limits", "plugins")
def explain_command(
    spec: SpecArgument,
    settings: Settings,
    operation: Annotated[
        str | None, typer.Option(help='Only this one: "METHOD /path" or an operationId.', metavar="OP")
    ] = None,
    format: Annotated[Literal["text", "json", "mermaid"], typer.Option(help="How to print.")] = "text",
) -> None:
    """Show an API's entities, what each operation does, where its keys come from, and why it is skipped.

    Each finding names its rule, and the pin in lingtest.toml that changes it. Nothing is sent to the API.
    """
    from pytest_lingtest.report.explanation import render_json, render_mermaid, render_text  # `generate` needs none

    loaded = open_spec(spec, settings)
    explanation = explain(loaded, settings, operation)
    print_warnings(map(redactor_for(settings).text, loaded.warnings))
    if format == "json":
        print_data(render_json(explanation), format)
    else:
        typer.echo(render_text(explanation) if format == "text" else render_mermaid(explanation))
