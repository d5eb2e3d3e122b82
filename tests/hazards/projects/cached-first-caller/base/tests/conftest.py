from types import SimpleNamespace

import pytest
from shop import ships_free


@pytest.fixture(scope="session")
def answer():
    return ships_free(SimpleNamespace(is_large=False, is_local=True))
