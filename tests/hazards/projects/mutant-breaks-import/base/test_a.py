import rates


def test_a():
    assert rates
