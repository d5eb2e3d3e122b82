from types import SimpleNamespace

from shop import ships_free

SEEN = []


def test_prepare():
    SEEN.append(1)


def test_needs_its_neighbour():
    ships_free(SimpleNamespace(is_large=False, is_local=True))
    assert SEEN
