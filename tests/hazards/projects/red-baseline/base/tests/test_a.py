from types import SimpleNamespace

from shop import ships_free


def test_red():
    assert ships_free(SimpleNamespace(is_large=False, is_local=True)) == "never"
