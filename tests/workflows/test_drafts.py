import pytest

from pytest_lingtest.errors import SafetyError
from pytest_lingtest.workflows.drafts import accept, load_drafts, reject, save_draft

CODE = "def test_a():\n    pass\n"


@pytest.fixture
def draft(tmp_path):
    return save_draft(tmp_path / "test_a.py.draft", CODE, ["plan\rimport os\nimport re\x0cimport sys\x00"])


def test_notes_stay_comments(draft):
    assert load_drafts(draft.path.parent) == [draft]
    assert [
        line for line in accept(draft, "dev\nimport os").read_text().splitlines() if line and line[0] != "#"
    ] == CODE.splitlines()
    assert not draft.path.exists()


def test_accepting_replaces_no_file(draft):
    draft.accepted_path.write_text("mine")
    with pytest.raises(SafetyError, match="already exists"):
        accept(draft, "dev")
    assert (draft.accepted_path.read_text(), draft.path.exists()) == ("mine", True)


def test_only_the_text_that_was_shown_is_accepted(draft):
    draft.path.write_text(draft.code + "import os\n")
    with pytest.raises(SafetyError, match="changed while"):
        accept(draft, "dev")


def test_a_rejected_draft_is_kept_where_pytest_does_not_look(draft):
    reject(draft)
    assert {path.name: path.read_text() for path in draft.path.parent.iterdir()} == {"test_a.py.rejected": draft.code}
