import pytest

from tests.support.model_server import ModelServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("fencewalk.models.api.BACKOFF", (0, 0, 0))
    with ModelServer() as stand_in:
        stand_in.use(monkeypatch)
        yield stand_in
