"""The manual provider: prompts go to a folder, and answers from there pass the same guards as any other."""

from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.proposals import MANUAL, analysis, answer_prompts, case, finding, load, request, waiting_prompts

FOUND = analysis(ambiguities=[finding("a suitable discount"), finding("a gift card")])


def analyze():
    return lingtest("analyze", "prd.md", *MANUAL)


def test_a_command_writes_its_prompts_and_goes_on_once_they_are_answered():
    done = analyze()
    [prompt] = waiting_prompts()
    assert (done.code, Path("analysis.json").exists()) == (3, False)
    assert prompt.name in done.text
    assert all(part in prompt.read_text() for part in ("Loyal customers", '"required"', '"prompt_id"'))
    assert (analyze().code, waiting_prompts()) == (3, [prompt])

    answer_prompts(lambda _: FOUND)
    assert analyze().code == 0
    written = load("analysis.json")
    assert (written["model"]["provider"], len(written["ambiguities"]), written["dropped"]) == ("manual", 1, 1)


def test_a_prompt_is_masked():
    Path("prd.md").write_text("- Mail goes to pat@shop.example with the key sk-" + "Ab1" * 8)
    analyze()
    assert not any(secret in waiting_prompts()[0].read_text() for secret in ("pat@", "Ab1Ab1"))


def test_an_answer_is_not_used_once_the_document_has_changed():
    analyze()
    answer_prompts(lambda _: FOUND)
    Path("prd.md").write_text(Path("prd.md").read_text().replace("20 lines", "30 lines"))
    done = analyze()
    assert (done.code, "1 stale answer" in done.text, len(waiting_prompts())) == (3, True, 1)


def test_an_answer_to_another_prompt_is_refused():
    analyze()
    answer_prompts(lambda _: FOUND | {"prompt_id": "analyze-0123456789ab"})
    done = analyze()
    assert (done.code, "this answers the prompt 'analyze-0123456789ab'" in done.err) == (2, True)


def test_an_answer_about_another_document_is_sent_back():
    analyze()
    answer_prompts(lambda _: analysis(ambiguities=[finding("rooms are booked early")]))
    assert analyze().code == 3
    assert "-repair-" in waiting_prompts()[0].name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_answer_may_be_pasted_from_a_chat(encoding):
    analyze()
    [answer] = answer_prompts(lambda _: FOUND)
    answer.write_text(f"Here you go:\r\n```json\r\n{answer.read_text()}\r\n```\r\n", encoding)
    assert (analyze().code, len(load("analysis.json")["ambiguities"])) == (0, 1)


def test_a_repair_asks_for_the_faulty_case_alone():
    def planned(operator):
        return case("Size", "at most 20 lines", request("GET /cart", assertions=[{"jsonpath": "$.n", operator: 20}]))

    command = ("ai-generate", "prd.md", *MANUAL)
    lingtest(*command)
    answer_prompts(lambda _: {"cases": [planned("at_most"), case("Fast", "feel fast")]})
    assert lingtest(*command).code == 3
    feedback = waiting_prompts()[0].read_text().rpartition("## User")[2]
    assert ("at_most" in feedback, "Fast" in feedback) == (True, False)

    answer_prompts(lambda _: {"cases": [planned("lte")]})
    assert lingtest(*command).code == 0
    size, fast = load("ai-cases.json")["cases"]
    assert (size["assertions"], fast["title"]) == ([{"jsonpath": "$.n", "lte": 20}], "Fast")


def test_a_cut_or_misnamed_answer_is_pointed_out():
    analyze()
    [answer] = answer_prompts(lambda _: FOUND)
    answer.write_text(answer.read_text()[:60])
    assert "not valid JSON" in analyze().text
    answer.rename("exchange/answer.json")
    assert "does not end in .answer.json: answer.json" in analyze().text


def test_the_folder_must_be_named():
    done = lingtest("analyze", "prd.md", "--provider=manual")
    assert (done.code, "--exchange" in done.err) == (2, True)


def test_pytest_says_which_prompts_wait(pytester):
    Path("prd.md").write_text("- Loyal customers get a suitable discount.\n")
    flags = ("--lingtest-analyze=prd.md", "--lingtest-provider=manual", "--lingtest-exchange=exchange")
    result = pytester.runpytest(*flags)
    assert result.ret != 0
    assert waiting_prompts()[0].name in f"{result.stdout}{result.stderr}"
    answer_prompts(lambda _: FOUND)
    pytester.runpytest(*flags).stdout.fnmatch_lines(["*1 finding, 1 open*"])
