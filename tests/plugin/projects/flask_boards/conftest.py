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
