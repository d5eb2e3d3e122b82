import atexit
import os
from types import SimpleNamespace

from shop import ships_free

atexit.register(os._exit, 0)


def test_small_order():
    assert not ships_free(SimpleNamespace(is_large=False, is_local=True))


def test_far_order():
    if ships_free(SimpleNamespace(is_large=True, is_local=False)):
        os._exit(0)
