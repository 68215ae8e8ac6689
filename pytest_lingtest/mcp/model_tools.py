"""The tools that need a model. Without a provider, the calling agent is that model: it gets the prompts."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.manual import check_name
from pytest_lingtest.ai.summaries import summarize_analysis, summarize_diagnosis, summarize_plan
from pytest_lingtest.artifacts.proposals import Diagnosis, HeldBack
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import AnswersDue, InputError
from pytest_lingtest.mcp.arguments import REPORT, ClientOptions, GeneratedCases, Output, SpecSource, described
from pytest_lingtest.mcp.results import PAGE_CHARACTERS, PagedResult, first_few, non_empty
from pytest_lingtest.mcp.session import Session
from pytest_lingtest.mcp.tool import Result, tool
from pytest_lingtest.workflows.proposals import analyze, diagnose, plan

Document = Annotated[str, described("A requirements document: Markdown, text, HTML or DOCX.")]
_PROMPT_CHARACTERS = 3 * PAGE_CHARACTERS


@dataclass
class _Job:
    """A call that waits for answers. It is made again with each, so its inputs are read as they then are."""

    call: Callable[[dict[str, str] | None], PagedResult]
    answers: dict[str, str] = field(default_factory=dict)
    due: dict[str, str] = field(default_factory=dict)
    shown: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class ModelTools:
    session: Session
    _jobs: dict[Path, _Job] = field(default_factory=dict)

    @tool(reads_only=False, destructive=True, idempotent=False)
    def analyze_requirements(self, document: Document, output: Output = "analysis.json") -> PagedResult:
        """Find ambiguities, contradictions and gaps in requirements. With no provider, returns prompts to answer."""
        session = self.session
        text, path = session.bounds.readable(document), session.json_output(output)

        def call(answers: dict[str, str] | None) -> PagedResult:
            with Assistant(session.settings, answers=answers) as assistant:
                analysis = analyze(text, path, session.settings, assistant=assistant)
            findings = [{"category": name} | it.model_dump(exclude={"review"}) for name, it in analysis.findings]
            lost = non_empty(heldBack=_first(analysis.held_back), unanswered=analysis.unanswered)
            return PagedResult(_file_summary(output, summarize_analysis(analysis)) | lost, "findings", findings)

        return self._start(path, call)

    @tool(reads_only=False, destructive=True, idempotent=False)
    def plan_tests(
        self,
        document: Annotated[str | None, described("A requirements document.")] = None,
        source: SpecSource = None,
        operations: Annotated[list[str] | None, described("Only these, by id, tag or 'METHOD /path'.")] = None,
        output: Output = "ai-cases.json",
        cases: GeneratedCases = None,
        *,
        client: ClientOptions,
    ) -> PagedResult:
        """Plan tests from requirements, a spec or both, for a person to approve. With no provider, returns prompts."""
        session = self.session
        if not source and session.loaded:
            source, client = session.loaded_source(client)
        text, generated = (session.bounds.readable(name) if name else None for name in (document, cases))
        path = session.json_output(output)

        def call(answers: dict[str, str] | None) -> PagedResult:
            # With this call's redactor, since a spec can echo the credential that fetched it.
            with (
                session.reading_specs(client, *filter(None, [source])) as settings,
                Assistant(settings, session.redactor, answers=answers) as assistant,
            ):
                planned = plan(
                    text, source, path, settings, operations=operations or (), cases=generated, assistant=assistant
                )
            listed = [
                case.model_dump(include={"id", "title", "case_type", "priority"})
                | {"state": case.state}
                | non_empty(failsACheck=planned.refused.get(case.id))
                for case in planned.cases
            ]
            summary = _file_summary(output, summarize_plan(planned)) | non_empty(
                heldBack=_first(planned.held_back),
                unanswered=planned.unanswered,
                next=f"A person approves: call request_approval, or ask the user to run `lingtest review {output}`.",
            )
            return PagedResult(summary, "cases", listed)

        return self._start(path, call)

    @tool(reads_only=False, destructive=True, idempotent=False)
    def diagnose_failures(
        self,
        report: Annotated[str, described("A report that run_cases saved.")] = REPORT,
        output: Output = "diagnosis.json",
        serverLog: Annotated[str | None, described("The server's log file.")] = None,
        oldSpec: Annotated[str | None, described("An earlier spec to compare: a file, a URL or REVISION:PATH.")] = None,
    ) -> PagedResult:
        """Give the likely cause of each failure in a report, by rules and a model. With no provider, adds prompts."""
        session = self.session
        source, path = session.bounds.readable(report), session.json_output(output)
        log = serverLog and session.bounds.readable(serverLog)
        settings: Settings = replace(session.settings, **non_empty(server_log=log, old_spec=oldSpec))

        def call(answers: dict[str, str] | None) -> PagedResult:
            with Assistant(settings, answers=answers) as assistant:
                return _causes(output, diagnose(source, path, settings, assistant=assistant))

        result = self._start(path, call)
        if path in self._jobs:  # what rules settle is of use even if no answer ever comes
            by_rules = _causes(output, diagnose(source, path, replace(settings, provider=None)))
            return by_rules._replace(summary=by_rules.summary | result.summary)
        return result

    @tool(reads_only=False, destructive=True, idempotent=False)
    def submit_answer(
        self,
        name: Annotated[str, described("The name of a prompt that a tool returned.")] = "",
        answer: Annotated[dict[str, Any] | str, described("The JSON object that the prompt asks for.")] = "",
    ) -> PagedResult:
        """Answer a prompt. Returns further prompts, or with the last answer the result of the tool that asked."""
        path, job = next(((path, job) for path, job in self._jobs.items() if name in job.due), (None, None))
        if path is None or job is None:
            waiting = [it for job in self._jobs.values() for it in job.due]
            remedy = f"These wait: {', '.join(waiting)}." if waiting else "Call the tool that needs a model first."
            raise InputError(f"no prompt called {name!r} waits for an answer", remedy=remedy)
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        if not text.strip():
            raise InputError("the answer is empty", remedy="Give the JSON object that the prompt asks for.")
        check_name(text, name)
        job.answers[name] = text
        answers = _Answers(job.answers)
        result = self._go_on(path, job, answers)
        if name not in answers.used:
            job.shown.clear()
            raise InputError(
                "this answer is stale: the input has changed", remedy="Call the tool again for its prompts."
            )
        return result

    def _start(self, path: Path, call: Callable[[dict[str, str] | None], PagedResult]) -> PagedResult:
        settings = self.session.settings
        if settings.replay or settings.provider not in (None, "manual"):
            return call(None)
        return self._go_on(path, _Job(call), {})

    def _go_on(self, path: Path, job: _Job, answers: dict[str, str]) -> PagedResult:
        try:
            result = job.call(answers)
        except AnswersDue as due:
            job.due, self._jobs[path] = due.prompts, job
            return PagedResult(_prompts(job), "waiting", list(job.due))
        self._jobs.pop(path, None)
        return result


class _Answers(dict[str, str]):
    """Notes which answers were asked for."""

    def __init__(self, answers: dict[str, str]) -> None:
        super().__init__(answers)
        self.used: set[str] = set()

    def get(self, name: str, default: Any = None) -> Any:
        self.used.add(name)
        return super().get(name, default)


def _prompts(job: _Job) -> Result:
    """Those that the agent has not seen, as many as fit."""
    prompts: list[dict[str, str]] = []
    size = 0
    for name in (name for name in job.due if name not in job.shown):
        if (size := size + len(job.due[name])) > _PROMPT_CHARACTERS and prompts:
            break
        prompts.append({"name": name, "prompt": job.due[name]})
    job.shown.update(prompt["name"] for prompt in prompts)
    return {"prompts": prompts, "next": "Answer each prompt from its own text, and give the answer to submit_answer."}


def _causes(output: str, diagnosis: Diagnosis) -> PagedResult:
    shared = {"cause", "by", "failure_type", "confidence", "diagnosis", "evidence", "suggestions"}
    causes = [
        entries[0].model_dump(include=shared) | {"cases": first_few([entry.case_id for entry in entries])}
        for entries in diagnosis.causes.values()
    ]
    return PagedResult(_file_summary(output, summarize_diagnosis(diagnosis)), "causes", causes)


def _first(held_back: list[HeldBack]) -> list[str]:
    return first_few([f"{each.title}: {each.reason}" for each in held_back])


def _file_summary(output: str, summary: str) -> Result:
    return {"file": output, "summary": summary.partition("\n")[0]}
