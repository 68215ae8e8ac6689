"""The lock file when it is lost, stale, or saved by an editor."""

import copy

import pytest

from tests.support.generated import USER, Project, operation


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    made.generate("--kind", "all")
    made.lock = tmp_path / "cases.json.lock"
    return made


def test_fingerprints_are_in_the_lock_file_alone_on_sorted_lines(project):
    _, *lines = project.lock.read_text().splitlines()
    assert lines == sorted(lines)
    assert {line.split()[1] for line in lines} == {*project.cases(), "user"}
    assert "fingerprint" not in project.output.read_text()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", " \n\n").replace(" ", "\t").rstrip().encode(),
    ],
)
def test_an_editor_does_the_lock_file_no_harm(project, save):
    project.lock.write_bytes(save(project.lock.read_text()))
    assert project.is_settled()
    project.set_status("/status", "get", "202")
    project.generate()
    assert project.cases()["get_status"].expected_status == 202


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda lock: lock.unlink(), "is missing"),
        (lambda lock: lock.write_text(""), "is missing"),
        (lambda lock: lock.write_text(lock.read_text()[:200] + "!"), "has lines that cannot be read"),
        (lambda lock: lock.write_text(f"<<<<<<< a\n{lock.read_text()}=======\n>>>>>>> b\n"), "has a merge conflict"),
    ],
)
def test_a_lock_file_in_doubt_loses_no_case_edit_or_deletion(project, harm, words):
    project.edit_case("get_status", query={"deep": True})
    project.edit_case("create_user__missing_name", expected_status=422)
    project.delete_case("create_user__null_name")
    project.generate()
    before, lock = project.cases(), project.lock.read_text()
    harm(project.lock)
    assert project.generate("--check").code == 1
    assert f"cases.json.lock {words}" in project.generate().out
    assert (project.cases(), project.lock.read_text()) == (before, lock)


def test_after_a_lost_lock_file_cases_follow_the_spec_again(project):
    project.lock.unlink()
    project.generate()
    project.set_status("/status", "get", "202")
    project.generate()
    assert project.cases()["get_status"].expected_status == 202


def test_a_lock_file_that_is_older_than_the_cases_is_caught_up(project):
    old = project.lock.read_text()
    project.set_status("/status", "get", "202")
    project.spec["paths"]["/ping"] = {"get": operation("ping", "users")}
    project.generate()
    before = project.bytes()
    project.lock.write_text(old)
    project.generate()
    assert project.bytes() == before


def test_one_new_field_is_a_small_change(project):
    def lines():
        return {line.rstrip(",") for line in project.output.read_text().splitlines()}

    before, cases = lines(), project.cases()
    schema = copy.deepcopy(USER)
    schema["properties"]["age"] = {"type": "integer", "minimum": 0}
    post = project.spec["paths"]["/users"]["post"]
    post["requestBody"]["content"]["application/json"]["schema"] = schema
    post["responses"]["201"]["content"]["application/json"]["schema"] = schema
    done = project.generate()
    assert (
        "**API cases: 5 added, 0 changed, 0 removed**\n\n- `POST /users`\n  - added: `create_user__min_age`" in done.out
    )
    assert all("age" in line for line in lines() - before)
    assert {name: project.cases()[name] for name in cases} == cases


def test_a_persons_variant_that_no_longer_fits_becomes_a_case_of_its_own(project):
    mine = {"id": "mine", "drop": ["/body/name"], "expected_status": 422}
    project.edit(lambda data: data["cases"][0]["variants"].append(mine))
    before = project.cases()["create_user__mine"]
    del project.spec["paths"]["/users"]["post"]["requestBody"]
    assert "create_user__mine: it no longer fits its case" in project.generate().out
    assert project.cases()["create_user__mine"].content("origin") == before.content("origin")
    assert project.is_settled()
