import pytest


@pytest.fixture
def lingtest_client(client, token):
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    return client
