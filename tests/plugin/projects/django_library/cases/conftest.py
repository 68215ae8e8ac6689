import pytest
from rest_framework.test import APIClient


@pytest.fixture
def lingtest_client(user):
    client = APIClient()
    client.force_authenticate(user)
    return client
