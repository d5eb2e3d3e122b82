import uuid
from types import SimpleNamespace

import pytest
from shop import ships_free


@pytest.mark.parametrize("key", [uuid.uuid4().hex])
def test_keyed(key):
    assert not ships_free(SimpleNamespace(is_large=False, is_local=True))
