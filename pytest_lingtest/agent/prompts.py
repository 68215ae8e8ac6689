"""What `author` asks of a model."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from pytest_lingtest.agent.syntax import CLIENT
from pytest_lingtest.ai.prompt import Prompt

_RULES = f"""
Rules for the code:
- Each test is a function `def test_NAME({CLIENT}):`. That fixture already exists, so do not define it or make a
  client of your own. It has the base URL and the credentials. Call it like httpx: `response = {CLIENT}.get("/path")`.
- Assert `response.status_code` and fields of `response.json()`. Expect only what the operation promises.
- Make what a test needs through the API, with unique names from `uuid`, and delete it afterwards. Change nothing else.
- Import only pytest and plain modules such as uuid, json, re and datetime.
- No mocks, no try/except, no skip or xfail.
Answer with the whole file in one ```python block, and nothing else.
"""
_CODE_BLOCK = re.compile(r"^[ \t]*```[\w ]*\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)


class Scenarios(BaseModel):
    scenarios: list[str]


class Judgement(BaseModel):
    reason: str
    fault: Literal["test", "api"]


def plan_prompt(sections: dict[str, str]) -> Prompt:
    instructions = (
        "You plan tests for one operation of an HTTP API. List 1 to 4 scenarios, each one sentence that says what is "
        "sent and what must come back. The first is the working case. Use only statuses and fields that are given. "
        "Leave out authentication."
    )
    return Prompt("author-plan", 2, instructions, sections, bounds={"scenarios": {"minItems": 1, "maxItems": 4}})


def write_prompt(sections: dict[str, str], scenarios: Sequence[str]) -> Prompt:
    instructions = f"You write a pytest file for one operation of an HTTP API, one test for each scenario.{_RULES}"
    return Prompt("author-write", 2, instructions, sections | {"scenarios": _listed(scenarios)})


def repair_prompt(sections: dict[str, str], code: str, problems: Sequence[str], attempt: int) -> Prompt:
    instructions = (
        "You repair a pytest file. Mend the problems that are listed and change nothing else. Keep every test, under "
        f"its name, and every assertion: a repair that drops or loosens one is rejected.{_RULES}"
    )
    data = sections | {"code": code, "problems": _listed(problems)}
    # Problems quote ids and times of one run, which would keep a recording from being found again.
    return Prompt("author-repair", 2, instructions, data, identity=f"{attempt}\n{code}", volatile=["problems"])


def judge_prompt(sections: dict[str, str], code: str, test: str, failure: str) -> Prompt:
    instructions = (
        'A test of an HTTP API failed. Say whose fault it is, with the reason in one sentence. It is "test" if the '
        'test sent a wrong request or expected what the operation does not promise. It is "api" if the request was '
        "right and the answer was not."
    )
    data = sections | {"code": code, "failure": failure}
    return Prompt("author-judge", 2, instructions, data, f"{test}\n{code}", volatile=["failure"])


def code_in(answer: str) -> str:
    """The longest fenced block of an answer, or else all of it."""
    return max(_CODE_BLOCK.findall(answer), key=len, default=answer).strip("\n").rstrip() + "\n"


def _listed(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
