"""A plain pytest test beside the case files, for what reads better as code. It shares their server and login."""

import uuid

import pytest


@pytest.fixture
def project(lingtest_client):
    response = lingtest_client.post("/projects", json={"name": f"Ordering {uuid.uuid4()}"})
    path = response.raise_for_status().headers["Location"]
    yield path
    lingtest_client.delete(path)


def test_tasks_are_listed_most_urgent_first(lingtest_client, project):
    for priority in (3, 5, 1, 4):
        lingtest_client.post(f"{project}/tasks", json={"title": "A task", "priority": priority}).raise_for_status()

    tasks = lingtest_client.get(f"{project}/tasks").json()

    assert [task["priority"] for task in tasks] == [1, 3, 4, 5]
