import warnings


def test_warns():
    warnings.warn("kept as an error", stacklevel=1)
