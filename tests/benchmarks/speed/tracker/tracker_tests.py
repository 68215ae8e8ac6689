"""500 tests of one to three requests, 850 in all. The benchmark names this file, so our own suite leaves it out."""

import pytest
from fastapi.testclient import TestClient
from tracker_app import Store, app

pytestmark = pytest.mark.parametrize("number", range(50))


@pytest.fixture(scope="session")
def client():
    with TestClient(app, "http://testserver/api/v1", headers={"Authorization": "Bearer open-sesame"}) as client:
        yield client


@pytest.fixture(autouse=True)
def store():
    app.state.store = store = Store()
    store.add("projects", name="Garden")
    for number in range(10):
        store.add("tasks", project_id=1, title=f"Task {number}", status="todo", priority=2, due="2030-01-31")
    yield
    store.db.close()


def test_create_project(client, number):
    made = client.post("/projects", json={"name": f"Project {number}"}).json()
    assert client.get(f"/projects/{made['id']}").json() == made


def test_rename_project(client, number):
    assert client.put("/projects/1", json={"name": f"Name {number}"}).status_code == 200
    assert client.get("/projects").json()[0]["name"] == f"Name {number}"


def test_delete_project(client, number):
    made = client.post("/projects", json={"name": f"Project {number}"}).json()
    assert client.delete(f"/projects/{made['id']}").status_code == 204
    assert client.get(f"/projects/{made['id']}").status_code == 404


def test_list_tasks(client, number):
    assert len(client.get("/projects/1/tasks", params={"limit": number + 1}).json()["items"]) == min(number + 1, 10)


def test_create_task(client, number):
    made = client.post("/projects/1/tasks", json={"title": f"Task {number}", "due": "2030-02-01"}).json()
    assert client.get(f"/tasks/{made['id']}").json() == made


def test_finish_task(client, number):
    assert client.put("/tasks/1", json={"title": f"Task {number}", "status": "done"}).json()["status"] == "done"


def test_delete_task(client, number):
    assert client.delete(f"/tasks/{number % 10 + 1}").status_code == 204
    assert client.get("/projects/1/tasks").json()["total"] == 9


def test_comment(client, number):
    assert client.post("/tasks/1/comments", json={"text": f"Note {number}"}).status_code == 201
    assert len(client.get("/tasks/1/comments").json()) == 1


def test_priority_out_of_range(client, number):
    assert client.post("/projects/1/tasks", json={"title": "Task", "priority": number + 6}).status_code == 422


def test_unknown_token(client, number):
    assert client.get("/projects", headers={"Authorization": f"Bearer wrong-{number}"}).status_code == 401
