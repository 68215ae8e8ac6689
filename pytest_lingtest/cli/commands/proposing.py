"""Commands around a model's proposals: analyze, ai-generate, convert, diagnose and index."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.ai.assistant import Assistant, Preview
from pytest_lingtest.ai.summaries import summarize_analysis, summarize_diagnosis, summarize_plan
from pytest_lingtest.artifacts.proposals import Citation
from pytest_lingtest.cli.options import GeneratedCases, output_option, with_settings
from pytest_lingtest.cli.output import print_warnings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.text import one_line, printable_lines
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows import proposals
from pytest_lingtest.workflows.convert import convert
from pytest_lingtest.workflows.discovery import is_spec
from pytest_lingtest.workflows.index import index, search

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
def _assistant_for(settings: Settings, provider_url: str | None) -> Iterator[Assistant]:
    """An assistant whose token usage is printed at the end, also if the command fails."""
    settings = replace(settings, provider_url=provider_url or settings.provider_url)
    with exit_on_preview(), Assistant(settings) as assistant:
        try:
            yield assistant
        finally:
            if (usage := assistant.usage).calls and not settings.replay:
                spent = f"{usage.prompt_tokens:,} tokens in, {usage.output_tokens:,} out"
                typer.echo(f"{counted(usage.calls, 'model call')}: {spent}", err=True)


@with_settings("analysis", "model", "embedding_model", "max_file_mb", "plugins", near="document")
def analyze_command(
    document: Annotated[Path, typer.Argument(help="Markdown, text, HTML, DOCX, YAML or JSON.", metavar="DOC")],
    settings: Settings,
    output: Annotated[Path | None, output_option("The file to write, if not analysis.json.", "FILE")] = None,
    base_url: ProviderAlias = None,
) -> None:
    """Find ambiguities, contradictions, missing requirements and testability risks in a document.

    Every quote is checked against the document. Findings that a person has marked keep their marks.
    """
    output = output or settings.analysis_file or proposals.DEFAULT_ANALYSIS
    with _assistant_for(settings, base_url) as assistant:
        analysis = proposals.analyze(document, output, settings, assistant=assistant)
    typer.echo(f"{summarize_analysis(analysis)}\nWrote {output}.")
    if stop := proposals.gate(analysis, settings):
        typer.echo(stop)
        raise typer.Exit(1)


@with_settings("model", "index", "limits", "plugins", "other_identity", near="document")
def ai_generate_command(
    settings: Settings,
    document: Annotated[Path | None, typer.Argument(help="The requirements, or a spec.", metavar="DOC")] = None,
    spec: Annotated[str | None, typer.Option(help="The API's spec: a file or a URL.", metavar="SPEC")] = None,
    output: Annotated[Path | None, output_option("The file to write, if not ai-cases.json.", "FILE")] = None,
    operation: Annotated[
        list[str] | None,
        typer.Option(help="Use only operations with this id, tag or path; * is a wildcard.", metavar="PATTERN"),
    ] = None,
    cases: GeneratedCases = None,
    base_url: ProviderAlias = None,
) -> None:
    """Plan functional, boundary, exception and API cases from requirements, a spec or both.

    Nothing in the plan runs until `lingtest review` approves it and `lingtest convert` makes a case of it. Cases that a
    person has reviewed or edited are kept when the plan is made again.
    """
    output = output or settings.plan_file or proposals.DEFAULT_PLAN
    if document and document.is_file() and not spec and not is_spec(document, settings):
        typer.echo("Without --spec, the model does not know the API, and most cases will be manual.", err=True)
    with _assistant_for(settings, base_url) as assistant:
        planned = proposals.plan(
            document, spec, output, settings, operations=operation or (), cases=cases, assistant=assistant
        )
    typer.echo(f"{summarize_plan(planned)}\nWrote {output}. Next: lingtest review {output}")


@with_settings("limits", "plugins", near="plan")
def convert_command(
    plan: Annotated[Path, typer.Argument(help="A plan that has been reviewed.", metavar="PLAN")],
    settings: Settings,
    output: Annotated[Path, output_option("A .json file, or a folder for planned.json.")] = Path("planned-cases.json"),
    spec: Annotated[str | None, typer.Option(help="The spec, if not the plan's own.", metavar="SPEC")] = None,
    cases: Annotated[
        Path | None,
        typer.Option(help="Generated cases whose resources to use, if not those beside the output.", metavar="PATH"),
    ] = None,
) -> None:
    """Turn the approved API cases of a plan into ordinary cases, after checking each again.

    Exits 1 if an approved case was refused, or has changed since its approval.
    """
    done = convert(plan, output, settings, spec=spec, cases=cases)
    sections = {
        "Refused": done.refused,
        "Written with skip, for a person to enable": done.skipped,
        "Manual": done.manual,
        "Not approved": done.waiting,
    }
    for heading, reasons in sections.items():
        if reasons:
            typer.echo(f"{heading}:")
        for name, why in reasons.items():
            typer.echo(f"  {one_line(f'{name}: {why}', 300)}")
    for note in done.notes:
        typer.echo(one_line(note, 1000))
    if done.path:
        typer.echo(f"Converted {counted(len(done.converted), 'case')} into {done.path}.")
    if done.refused:
        raise typer.Exit(1)
    if not done.converted and not done.manual:
        raise InputError("no case is approved", where=plan, remedy=f"Approve some with `lingtest review {plan}`.")


@with_settings("model", "diagnosis", "index_file", "max_file_mb", near="report")
def diagnose_command(
    report: Annotated[Path, typer.Argument(help="The JSON report of a run.", metavar="REPORT")],
    settings: Settings,
    output: Annotated[Path | None, output_option("The file to write, if not diagnosis.json.", "FILE")] = None,
    spec: Annotated[str | None, typer.Option(help="The spec, if not the case files' own.", metavar="SPEC")] = None,
    base_url: ProviderAlias = None,
) -> None:
    """Explain the failed and errored results of a report, one cause at a time.

    Rules settle the plain causes, also with no provider. The report is never changed.
    """
    if not report.exists() or report.suffix == ".html":
        remedy = "`lingtest run` writes one, and so does `pytest --lingtest-report=FILE`."
        raise InputError("no JSON report is there", where=report, remedy=remedy)
    output = output or settings.diagnosis_file or proposals.DEFAULT_DIAGNOSIS
    with _assistant_for(settings, base_url) as assistant:
        diagnosis = proposals.diagnose(report, output, settings, spec=spec, assistant=assistant)
    typer.echo(f"{summarize_diagnosis(diagnosis)}\nWrote {output}.")


@with_settings("index", "limits", "plugins")
def index_command(
    settings: Settings,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Specs, documents, diagnoses, or folders of them.", metavar="PATH...")
    ] = None,
    query: Annotated[
        str | None, typer.Option("--search", help="Show what the index finds for these words.", metavar="TEXT")
    ] = None,
) -> None:
    """Index specs, past defects, earlier diagnoses and team conventions, for planning and diagnosis to draw on.

    The index is a local SQLite file. Run it again to bring a file up to date.
    """
    if not paths and not query:
        raise InputError("there is nothing to index", remedy="Name files or folders, or use --search.")
    if paths:
        indexed = index(paths, settings)
        print_warnings(indexed.warnings)
        passages, files = counted(indexed.chunks, "passage"), counted(indexed.files, "file")
        typer.echo(f"Indexed {passages} of {files} in {indexed.path}.")
    if query:
        typer.echo("\n".join(map(_line, search(query, settings))) or "Nothing matches.")


def _line(found: Citation) -> str:
    place = f"{found.file}:{found.line}" if found.line else found.file
    return one_line(f"{place}: {found.title}")
