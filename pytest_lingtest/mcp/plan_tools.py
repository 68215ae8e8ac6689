"""From a plan to cases. The user decides: the server asks them through their client, not through the agent."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, Resolve
from pydantic import BaseModel, Field, create_model

from pytest_lingtest.artifacts.report import TestResult
from pytest_lingtest.errors import InputError
from pytest_lingtest.mcp import results
from pytest_lingtest.mcp.arguments import BaseUrl, GeneratedCases, IncludeMutating, SendingOptions, described
from pytest_lingtest.mcp.results import PagedResult, first_few, non_empty
from pytest_lingtest.mcp.session import Session
from pytest_lingtest.mcp.tool import Result, tool
from pytest_lingtest.workflows.convert import convert
from pytest_lingtest.workflows.review.base import Decision, login_name
from pytest_lingtest.workflows.review.plans import Group, PlanReview

PlanFile = Annotated[str, described("A plan that plan_tests wrote.")]
Requirements = Annotated[list[str] | None, described("Ids that review_plan gave. By default, the first that wait.")]
_PLAN = "ai-cases.json"
_GROUPS_A_FORM = 5


@dataclass(frozen=True)
class PlanTools:
    session: Session
    _trials: dict[str, TestResult] = field(default_factory=dict)

    @tool(reads_only=False, destructive=True, idempotent=False)
    def review_plan(
        self,
        plan: PlanFile = _PLAN,
        cases: GeneratedCases = None,
        trial: Annotated[bool, described("First run the cases, on a development server.")] = False,
        baseUrl: BaseUrl = None,
        includeMutating: IncludeMutating = False,
        *,
        client: SendingOptions,
    ) -> PagedResult:
        """Show a plan's waiting cases by requirement, as they would be sent. It approves nothing."""
        review, summary = self._open(plan, cases), {}
        if trial:
            with self.session.target(client, baseUrl, writes=includeMutating) as target:
                report = review.try_cases([name for group in review.groups() for name in group.cases], target)
            summary = non_empty(leftOnServer=results.leftovers(report.leftovers if report else []))
        screens = [{"id": group.id, "screen": review.screen(group)} for group in review.groups()]
        return PagedResult(summary | {"next": "Call request_approval."}, "requirements", screens)

    @tool(reads_only=False, destructive=True, network=False)
    def convert_plan(
        self,
        plan: PlanFile = _PLAN,
        output: Annotated[str, described("A .json file, or a folder for planned.json.")] = "cases",
        cases: GeneratedCases = None,
    ) -> Result:
        """Check a plan's approved cases again, and write them as ordinary cases for run_cases."""
        bounds, settings = self.session.bounds, self.session.settings
        path = self.session.json_output(output if output.lower().endswith(".json") else f"{output}/planned.json")
        done = convert(bounds.readable(plan), path, settings, cases=bounds.readable(cases) if cases else None)
        lists = {"refused": done.refused, "skipped": done.skipped, "manual": done.manual, "notApproved": done.waiting}
        reasons = {key: first_few([f"{name}: {why}" for name, why in it.items()]) for key, it in lists.items()}
        return {"converted": len(done.converted)} | non_empty(file=done.path and done.path.as_posix(), **reasons)

    def approval_tool(self) -> Callable[..., Result]:
        """A closure, since the SDK finds what to ask the user in a parameter's annotation."""
        shown: list[tuple[PlanReview, list[Group]]] = []

        def ask(
            plan: str, requirements: list[str] | None, cases: str | None, context: Context[Any, Any]
        ) -> Elicit[Any]:
            capabilities = context.client_capabilities
            if not (capabilities and capabilities.elicitation):
                remedy = f"Ask the user to run `lingtest review {plan}`."
                raise InputError("this client cannot put a question to its user", remedy=remedy)
            self.session.json_output(plan)
            review = self._open(plan, cases)
            shown[:] = [(review, groups := _chosen(review, requirements))]
            screens = "\n\n".join(review.screen(group) for group in groups)
            return Elicit(self.session.masked(f"A model proposed these test cases.\n\n{screens}"), _form(groups))

        @tool(reads_only=False, destructive=True, idempotent=False, network=False)
        def request_approval(
            plan: PlanFile = _PLAN,
            requirements: Requirements = None,
            cases: GeneratedCases = None,
            *,
            form: Annotated[ElicitationResult[BaseModel], Resolve(ask)],
        ) -> Result:
            """Have the user approve or reject a plan's cases, in a form that their client shows them."""
            if not isinstance(form, AcceptedElicitation):
                raise InputError("the user did not answer, so nothing was decided", remedy="Ask them how to go on.")
            review, groups = shown.pop()
            answers: list[Decision | Literal["later"]] = list(form.data.model_dump().values())
            decisions = [(group.id, it) for group, it in zip(groups, answers, strict=True) if it != "later"]
            decided = list(review.decide(decisions, f"{login_name()}, in an MCP client").values())
            counts = {"approved": decided.count("approve"), "rejected": decided.count("reject")}
            return counts | {"waiting": [group.id for group in review.groups()], "next": "Call convert_plan."}

        return request_approval

    def _open(self, plan: str, cases: str | None) -> PlanReview:
        readable = self.session.bounds.readable
        generated: Path | None = readable(cases) if cases else None
        review = PlanReview(readable(plan), self.session.settings, cases=generated)
        review.trials = self._trials
        return review


def _chosen(review: PlanReview, wanted: list[str] | None) -> list[Group]:
    groups = {group.id: group for group in review.groups()}
    if not groups or set(wanted or ()) - groups.keys():
        remedy = f"These wait: {', '.join(groups)}." if groups else "Call convert_plan."
        raise InputError("no such requirement waits for a decision", remedy=remedy)
    return [groups[name] for name in dict.fromkeys(wanted)] if wanted else [*groups.values()][:_GROUPS_A_FORM]


def _form(groups: list[Group]) -> type[BaseModel]:
    choice = Literal["later", "approve", "reject"]
    fields: dict[str, Any] = {f"group{n}": (choice, Field("later", title=it.id)) for n, it in enumerate(groups, 1)}
    return create_model("Decisions", **fields)
