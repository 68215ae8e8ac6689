import pytest
from boards import create_app


@pytest.fixture
def app():
    app = create_app()
    app.testing = True
    yield app
    app.extensions["db"].close()


@pytest.fixture
def client(app):
    return app.test_client()


@pytest.fixture
def token(client):
    login = {"name": "ann", "password": "sesame-ann"}
    client.post("/users", json=login)
    return client.post("/login", json=login).json["token"]


@pytest.fixture
def full_board(client, token):
    headers = {"Authorization": f"Bearer {token}"}
    board = client.post("/boards", json={"title": "Chores"}, headers=headers).json
    for text in ("wash", "dry", "fold"):
        client.post(f"/boards/{board['id']}/cards", json={"text": text}, headers=headers)
    return board
