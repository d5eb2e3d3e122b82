import pytest


@pytest.mark.never
def test_never():
    raise AssertionError
