import pytest

from tests.support.model_server import ModelServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0)
    with ModelServer() as stand_in:
        stand_in.use(monkeypatch)
        yield stand_in
