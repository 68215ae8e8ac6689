import shlex
import sys
from pathlib import Path

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import SafetyError
from pytest_lingtest.workflows.drafts import save_draft
from pytest_lingtest.workflows.review import open_review
from tests.support.cli import lingtest
from tests.support.proposals import analysis, case, finding, load, request, save
from tests.support.provider import scripted_provider

PLAN = "ai-cases.json"


@pytest.fixture(autouse=True)
def proposed(workspace):
    cases = [case(name, "at most 20 lines", request("GET /cart")) for name in ("One", "Two", "Three [bold]\x1b[2J")]
    with scripted_provider({"cases": cases}, analysis(ambiguities=[finding("a suitable discount")])) as provider:
        lingtest("ai-generate", "prd.md", *provider.flags)
        lingtest("analyze", "prd.md", *provider.flags)


def states():
    return [each["review"]["status"] for each in load(PLAN)["cases"]]


def editor(monkeypatch, old, new):
    code = f"import pathlib,sys; p=pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace({old!r},{new!r}))"
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-S", "-c", code]))


def test_a_walk_shows_a_requirement_with_its_cases():
    done = lingtest("review", PLAN, "--by", "ann", input="a 1\n?\nr 7\nr 2\ns\n")
    assert (done.code, states()) == (0, ["approved", "rejected", "pending"])
    assert all(text in done.out for text in ("GET /cart -> 200", "prd.md:4  at most 20 lines", "[bold]"))
    assert "\x1b[2J" not in done.out
    assert done.out.endswith("1 approved, 1 rejected, 1 skipped\n")
    review = load(PLAN)["cases"][0]["review"]
    assert (review["by"], review["at"][-1], len(review["digest"])) == ("ann", "Z", 12)
    assert "1 of 1" in lingtest("review", PLAN, input="q\n").out


def test_decisions_made_before_the_input_ends_are_kept():
    done = lingtest("review", PLAN, input="a 1\n")
    assert (done.code, states()) == (2, ["approved", "pending", "pending"])
    assert "use --approve ID" in done.err


@pytest.mark.skipif(sys.platform == "win32", reason="the editor's command is quoted for POSIX")
def test_an_edit_is_shown_again_and_approved_as_edited(monkeypatch):
    editor(monkeypatch, "/cart", "/basket")
    assert "GET /basket" in lingtest("review", PLAN, input="e 1\na 1\nq\n").out
    assert lingtest("review", PLAN, "--list").out.startswith("one  approved")

    before = load(PLAN)
    editor(monkeypatch, '"high"', '"urgent"')
    assert "priority" in lingtest("review", PLAN, input="e 1\nd\nq\n").err
    assert load(PLAN) == before


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--approve", "twoo"], "Did you mean two?"),
        (["--reject", "one"], "two different decisions"),
        (["--resolve", "two"], "only findings"),
    ],
)
def test_a_script_with_one_bad_decision_changes_nothing(flags, said):
    done = lingtest("review", PLAN, "--approve", "one", *flags)
    assert (done.code, states()) == (2, ["pending"] * 3)
    assert said in done.err


@pytest.mark.parametrize(
    ("key", "status", "columns"), [("a", "accepted", "80"), ("o", "resolved", "160"), ("r", "rejected", "80")]
)
def test_findings_are_marked(key, status, columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", columns)
    assert "Loyal customers" in lingtest("review", "analysis.json", input=f"{key}\n").out
    assert load("analysis.json")["ambiguities"][0]["status"] == status


def test_a_file_that_changes_during_a_review_is_not_overwritten():
    review = open_review(Path(PLAN), Settings())
    save(PLAN, load(PLAN) | {"risks": ["Typed meanwhile"]})
    with pytest.raises(SafetyError, match="changed while it was being reviewed"):
        review.decide([("one", "approve")], "ann")
    assert load(PLAN)["risks"] == ["Typed meanwhile"]


def test_drafts_of_code_are_reviewed_too():
    for name in ("test_good", "test_poor"):
        save_draft(Path(f"drafts/{name}.py.draft"), "def test_it():\n    assert 1 + 1 == 2\n", ["It passed."])
    assert "assert 1 + 1 == 2" in lingtest("review", "drafts", "--by", "ann", input="a\nr\n").out
    assert [path.name for path in Path("drafts").glob("*.py")] == ["test_good.py"]
    assert "accepted by ann" in Path("drafts/test_good.py").read_text()


def test_another_file_is_refused():
    save("other.json", {"a": 1})
    assert "nothing to review" in lingtest("review", "other.json").err
