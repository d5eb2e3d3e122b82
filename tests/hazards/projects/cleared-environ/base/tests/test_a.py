import os

os.environ.clear()


def test_clear():
    os.environ.clear()
    os.environ["PYTEST_CURRENT_TEST"] = ""
