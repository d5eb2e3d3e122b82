from types import SimpleNamespace

import native
from shop import ships_free


def test_native():
    native.use()
    assert not ships_free(SimpleNamespace(is_large=False, is_local=True))
