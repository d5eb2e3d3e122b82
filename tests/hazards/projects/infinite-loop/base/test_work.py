from work import drain


def test_drain():
    drain([1])
