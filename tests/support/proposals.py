"""A small PRD, and answers that a model could give."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

PRD = """\
# Shop

## Cart
1. A cart holds at most 20 lines.
2. The cart page must **feel fast**.
3. Loyal customers get a suitable discount.

## Orders
4. An order can be cancelled only while it is `paid`;
   later attempts get 409.
5. Any customer can put 250 lines in a cart.
"""


def finding(*quotes: str, severity: str = "high") -> dict[str, Any]:
    return {"evidence": list(quotes), "description": "It is unclear.", "severity": severity, "question": "Which?"}


def analysis(**findings: list[dict[str, Any]]) -> dict[str, Any]:
    empty = dict.fromkeys(("ambiguities", "contradictions", "missing_requirements", "testability_risks"), ())
    return {"summary": "A shop.", **empty, **findings}


def request(line: str, status: int = 200, **keys: Any) -> dict[str, Any]:
    method, path = line.split()
    return {"method": method, "path": path, "expected_status": status, **keys}


def case(title: str, quote: str, *requests: dict[str, Any], **keys: Any) -> dict[str, Any]:
    words = {"case_type": "api", "priority": "high", "steps": ["Do it"], "expected_result": "It works"}
    return {"title": title, "source_requirement": quote, **words, "requests": list(requests), **keys}


def verdict(*evidence: str, failure_type: str = "product", **keys: Any) -> dict[str, Any]:
    words = {"diagnosis": "The handler crashes.", "confidence": 0.8, "suggestions": ["Read the log."]}
    return {"evidence": list(evidence), "failure_type": failure_type, **words, **keys}


def load(path: Path | str) -> Any:
    return json.loads(Path(path).read_text("utf-8"))


def save(path: Path | str, data: Any) -> None:
    Path(path).write_text(json.dumps(data, ensure_ascii=False, indent=1), "utf-8")


MANUAL = ("--provider=manual", "--exchange=exchange")


def waiting_prompts() -> list[Path]:
    return [prompt for prompt in sorted(Path("exchange").glob("*.prompt.md")) if not _answer_to(prompt).exists()]


def answer_prompts(model: Callable[[str], Any]) -> list[Path]:
    """Answer the manual provider's waiting prompts, and give the files written."""
    answers = {_answer_to(prompt): model(prompt.read_text("utf-8")) for prompt in waiting_prompts()}
    for path, answer in answers.items():
        save(path, answer)
    return list(answers)


def _answer_to(prompt: Path) -> Path:
    return prompt.with_name(prompt.name.replace(".prompt.md", ".answer.json"))
