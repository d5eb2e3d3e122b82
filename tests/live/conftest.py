import pytest

from tests.support.model_server import ModelServer
from tests.support.records import board_record, claim_record, gap_record, save_all
from tests.support.upstash import redis_server, upstash_server


@pytest.fixture(scope="session")
def database():
    with redis_server() as database:
        yield database


@pytest.fixture
def upstash(database):
    with upstash_server(database) as server:
        yield server


@pytest.fixture
def model():
    with ModelServer() as server:
        server.on(None, "It matters.")
        yield server


@pytest.fixture
def runs(tmp_path):
    records = [gap_record(), board_record(), claim_record("regression")]
    return save_all(records, tmp_path / "recorded_runs")
