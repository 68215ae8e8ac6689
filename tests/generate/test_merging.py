"""After a git merge, `generate` gives what the two changes give one after the other."""

import copy
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_lingtest.cases.suite import format_case_file, parse_case_file
from tests.support.generated import Project, operation

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

NULL, WRONG, CODE = (f"create_user__{name}" for name in ("null_name", "wrong_type_name", "wrong_type_code"))


class Repository(Project):
    """The spec is not committed: a merge is given the spec with the changes of both branches."""

    def __init__(self, folder, output):
        folder.mkdir()
        super().__init__(folder, output)
        self.spec = json.loads(json.dumps(self.spec))
        self.users = self.output / "users.json" if output == "cases" else self.output
        self.git("init", "-b", "ours")
        self.fields["code"] = {"type": "string"}
        assert self.generate("--kind", "all").code == 0

    @property
    def fields(self):
        return self.spec["paths"]["/users"]["post"]["requestBody"]["content"]["application/json"]["schema"][
            "properties"
        ]

    def edit(self, change, path=None):
        """In the layout that `generate` writes, so that git's conflicts are the usual ones."""
        super().edit(change, path := path or self.users)
        path.write_text(format_case_file(parse_case_file(path.read_text(), path)[0]))

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
        return subprocess.run(["git", *identity, *arguments], cwd=self.folder, capture_output=True).returncode

    def commit(self, *changes):
        for change in changes:
            change(self)
        assert (self.git("add", "--all", "cases*"), self.git("commit", "--allow-empty", "-m", "cases")) == (0, 0)

    def branch(self, base, ours, theirs):
        self.commit(*base)
        before = copy.deepcopy(self.spec)
        self.git("checkout", "-b", "theirs")
        self.commit(*theirs)
        self.git("checkout", "ours")
        self.spec = before
        self.commit(*ours)
        for change in theirs:
            getattr(change, "to_spec", lambda _: None)(self)

    def outcome(self):
        """What runs, and what regeneration remembers."""
        cases = {name: case.content() for name, case in self.cases().items()}
        main = self.output / "resources.json" if self.output.is_dir() else self.output
        lock = main.with_name(f"{main.name}.lock").read_text()
        return cases, json.loads(main.read_text())["generated"], lock, self.names()


def spec(to_spec):
    def change(project):
        to_spec(project)
        generate(project)

    change.to_spec = to_spec
    return change


def generate(project):
    done = project.generate()
    assert done.code == 0, done.text


def add_field(name):
    return spec(lambda it: it.fields.update({name: {"type": "string"}}))


def add_operation(name):
    return spec(lambda it: it.spec["paths"].update({f"/{name}": {"get": operation(name, "users")}}))


def edit(case_id, **keys):
    return lambda it: it.edit_case(case_id, **keys)


def delete(case_id):
    return lambda it: it.delete_case(case_id)


def unmark(project):
    project.edit(lambda data: [it.pop("xfail", None) for it in data["cases"][0]["variants"]])


def calibrate(project):
    project.calibrate("create_user", body={"name": "ann", "code": "x"})


def add_variant(project):
    mine = {"id": "mine", "drop": ["/body/name"], "expected_status": 422}
    project.edit(lambda data: data["cases"][0]["variants"].insert(1, mine))


def edit_status(project):
    project.edit(lambda data: data["cases"][0].update(title="Mine"), project.output / "system-status.json")


COLOR, SIZE = add_field("color"), add_field("size")
NO_CODE = spec(lambda it: it.fields.pop("code"))
NO_BODY = spec(lambda it: it.spec["paths"]["/users"]["post"].pop("requestBody"))
NO_STATUS = spec(lambda it: it.spec["paths"].pop("/status"))
SUMMARY = spec(lambda it: it.spec["paths"]["/users"]["post"].update(summary="Sign up"))
NUMERIC = spec(lambda it: it.fields["code"].update(type="integer"))
STATUS_202 = spec(lambda it: it.set_status("/status", "get", "202"))

# What the base has, the change that comes first, and the other.
HISTORIES = {
    "two operations": ([], [add_operation("teams")], [add_operation("tasks")]),
    "a mark is taken off": ([edit(CODE, xfail="API-1")], [unmark], [COLOR]),
    "a variant is deleted": ([], [delete(CODE)], [COLOR]),
    "a deletion is listed": ([], [delete(CODE), generate], [delete(NULL), COLOR]),
    "a variant is edited again": ([edit(CODE, expected_status=400)], [edit(CODE, expected_status=422)], [COLOR]),
    "two keys of one variant": ([], [edit(CODE, expected_status=400)], [edit(CODE, title="Mine", xfail="API-1")]),
    "a field goes and another comes": ([], [NO_CODE], [COLOR]),
    "an edited variant's field goes": ([], [edit(CODE, expected_status=400)], [NO_CODE]),
    "a deleted variant is updated": ([], [delete(CODE)], [NUMERIC]),
    "calibrated and regenerated": ([], [calibrate, COLOR], [SIZE]),
    "git mixes the work of two tools": ([], [calibrate], [SUMMARY]),
    "a deleted case gains variants": ([], [delete("create_user"), generate], [COLOR]),
    "a variant no longer fits": ([], [add_variant], [NO_BODY]),
    "a marked variant no longer fits": ([], [edit(NULL, xfail="API-1")], [NO_BODY]),
    "an edited file is removed": ([], [edit_status], [NO_STATUS]),
    "an updated file is removed": ([], [STATUS_202], [NO_STATUS]),
}


def in_sequence(folder, output, base, first, second):
    project = Repository(folder, output)
    for change in (*base, *first, *second, generate):
        change(project)
    return project.outcome()


@pytest.mark.parametrize("command", ["merge", "rebase"])
@pytest.mark.parametrize("name", HISTORIES)
def test_a_merge_gives_what_one_change_after_the_other_gives(tmp_path, name, command):
    project = Repository(tmp_path / "merged", "cases")
    project.branch(*HISTORIES[name])
    assert project.git(command, "theirs") == 1
    generate(project)
    assert project.outcome() == in_sequence(tmp_path / "plain", "cases", *HISTORIES[name])
    assert project.is_settled()


def without_git(project):
    project.git("-c", "merge.conflictStyle=diff3", "merge", "theirs")
    (project.folder / ".git").rename(project.folder / "moved")


@pytest.mark.parametrize(
    "merge",
    [
        without_git,
        lambda it: it.git("merge", "--squash", "theirs"),
        lambda it: it.git("cherry-pick", "theirs"),
        lambda it: (it.git("merge", "theirs"), it.git("add", "cases.json")),
    ],
)
def test_the_base_comes_from_the_markers_the_index_or_the_commits(tmp_path, merge):
    history = ([edit(WRONG, xfail="API-1")], [unmark, delete(CODE)], [COLOR])
    project = Repository(tmp_path / "merged", "cases.json")
    project.branch(*history)
    merge(project)
    assert "<<<<<<<" in project.output.read_text()
    generate(project)
    assert project.outcome() == in_sequence(tmp_path / "plain", "cases.json", *history)


def test_without_a_base_the_entries_of_both_sides_are_kept(tmp_path):
    project = Repository(tmp_path / "merged", "cases.json")
    project.branch([], [edit(CODE, expected_status=400), SIZE], [edit(CODE, xfail="API-1"), COLOR])
    assert project.git("-c", "merge.conflictStyle=merge", "merge", "theirs") == 1
    project.git("commit", "--all", "-m", "with markers")
    generate(project)
    cases = project.cases()
    assert (cases[CODE].expected_status, cases[CODE].xfail) == (400, "API-1")
    assert [name for name in cases if project.is_edited(name)] == [CODE]
    assert {"create_user__wrong_type_color", "create_user__wrong_type_size"} <= cases.keys()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (edit(CODE, expected_status=400), edit(CODE, expected_status=422)),
        (edit(CODE, xfail="API-1"), edit(CODE, xfail="API-2")),
        (delete(CODE), edit(CODE, expected_status=422)),
    ],
)
def test_two_peoples_changes_stop_it_at_their_line_until_one_is_chosen(tmp_path, ours, theirs):
    project = Repository(tmp_path / "merged", "cases.json")
    project.branch([], [ours, add_operation("teams")], [theirs, add_operation("tasks")])
    project.git("-c", "merge.conflictStyle=merge", "merge", "theirs")
    project.save_spec()
    before, done = project.bytes(), project.generate()
    assert (done.code, f"both sides have changed case {CODE}" in done.err) == (2, True)
    assert project.bytes() == before
    text = project.output.read_text()
    assert '"wrong_type_code"' in text.splitlines()[int(re.search(r"cases\.json:(\d+)", done.err)[1]) - 1]

    text = re.sub(r"(?s)<{7}.*?={7}\n(.*?)>{7}.*?\n", r"\1", text, count=1)
    assert "<<<<<<<" in text
    project.output.write_text(text.replace('"id": "get_user",', '"id": "get_user", "x-typed": "meanwhile",'))
    generate(project)
    expected = in_sequence(tmp_path / "plain", "cases.json", [], [theirs], [])[0][CODE]
    cases = project.cases()
    assert (cases[CODE].content(), cases["get_user"].annotations) == (expected, {"x-typed": "meanwhile"})
    assert {"teams", "tasks"} <= cases.keys()


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_a_branch_of_version_1_merges_with_a_migrated_one(tmp_path, command):
    sample, edited = Path(__file__).parents[1] / "compatibility/suite-v1", "post_categories__missing_name"

    def start(name):
        project = Repository(tmp_path / name, "cases.json")
        project.output.with_name("cases.json.lock").unlink()
        shutil.copy(sample / "shop.json", project.output)
        project.spec = json.loads((sample / "spec.json").read_text())
        return project

    changes = [edit(edited, expected_status=422), delete("post_products__null_name")]
    project, plain = start("merged"), start("plain")
    project.branch([], [generate], changes)
    assert project.git(command, "theirs") == 1
    generate(project)
    plain.commit(*changes, generate)
    (cases, *records), (plain_cases, *plain_records) = project.outcome(), plain.outcome()
    assert (cases.pop(edited)["expected_status"], plain_cases.pop(edited)["expected_status"]) == (422, 422)
    assert (cases, records) == (plain_cases, plain_records)
