import pytest

from pytest_lingtest.artifacts.proposals import Plan
from pytest_lingtest.report.requirements import trace_requirements
from tests.support.results import passed, report_of

TEXTS = ["A name has at most 200 letters", "A name is **unique**. It is kept.", "A list has pages", "任务必须有标题"]
REQUIREMENTS = [{"quote": text, "file": "prd.md", "line": line} for line, text in enumerate(TEXTS, 1)]


def planned(case_id, quote, line):
    words = {"title": "", "case_type": "api", "priority": "high", "steps": [], "expected_result": ""}
    return {"id": case_id, "source_requirement": {"quote": quote, "file": "prd.md", "line": line}, **words}


@pytest.mark.parametrize(
    ("quote", "lines"),
    [
        ("a name is unique", [2]),
        ("必须有标题", [4]),
        ("It is kept. A list has", [2, 3]),
        ("A list has pages - 任务必须有标题", [3, 4]),
        ("at most 20", [None]),
    ],
)
def test_a_case_counts_for_each_requirement_that_it_quotes(quote, lines):
    plan = Plan.model_validate({"cases": [], "requirements": REQUIREMENTS})

    traced = trace_requirements(report_of(passed(source_requirement=quote)), plan)

    assert [it.line for it in traced if it.links[0].result == 0] == lines
    assert [it.quote for it in traced if it.in_plan] == TEXTS


def test_a_plan_that_does_not_list_its_requirements_counts_each_once():
    cases = [planned("part", "It is kept", 2), planned("whole", TEXTS[1], 2)]
    plan = Plan.model_validate({"cases": cases, "uncovered": [REQUIREMENTS[2], REQUIREMENTS[0]]})

    traced = trace_requirements(report_of(), plan)

    assert [(it.line, [link.case_id for link in it.links]) for it in traced] == [
        (1, [""]),
        (2, ["part", "whole"]),
        (3, [""]),
    ]


def test_one_document_has_one_order_from_whichever_folder_it_is_named():
    def quoting(line, file, document):
        return passed(file=file, source_requirement=REQUIREMENTS[line - 1] | {"file": document})

    results = quoting(3, "cases/a.json", "../prd.md"), quoting(1, "b.json", "prd.md")

    traced = trace_requirements(report_of(*results), None)

    assert [(it.file, it.line) for it in traced] == [("prd.md", 1), ("prd.md", 3)]
