from cart import Cart


def test_empty():
    assert Cart().items == 0
