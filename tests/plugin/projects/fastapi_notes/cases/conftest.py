import pytest


@pytest.fixture
def lingtest_client(client, token):
    client.headers["Authorization"] = f"Bearer {token}"
    return client
