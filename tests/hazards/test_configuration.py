"""The project's configuration and suite."""

import itertools
import socketserver
import threading

import pytest

from fencewalk.errors import CannotReview
from tests.support.environments import PYTEST, make_environment
from tests.support.projects import review_repo
from tests.support.shop import EXPECTED, IMPORTS, ORDER, killers, make_shop, notes, statuses

NEVER = "import pytest\n\n@pytest.mark.never\ndef test_never():\n    assert False\n"


def test_addopts_cov(tmp_path, review):
    settings = "[pytest]\nmarkers = never\naddopts = --cov=. --cov-fail-under=100 -m 'not never'"
    repo = make_shop(tmp_path, {"pytest.ini": settings, "tests/test_never.py": NEVER})
    python = make_environment(tmp_path / "venv", [*PYTEST, "pytest-cov", "coverage"])
    record = review(repo, python)
    assert statuses(record) == EXPECTED
    assert not record.suites[0].failing


def test_addopts_xdist(tmp_path, review):
    repo = make_shop(tmp_path, {"pytest.ini": "[pytest]\naddopts = -n auto"})
    python = make_environment(tmp_path / "venv", [*PYTEST, "pytest-xdist", "execnet"])
    assert statuses(review(repo, python, oracle_arguments=["-n0"])) == EXPECTED


def test_warnings_as_errors(tmp_path, review):
    warns = "import warnings\n\ndef test_warns():\n    warnings.warn('kept as an error')\n"
    files = {"pytest.ini": "[pytest]\nfilterwarnings = error", "tests/test_warns.py": warns}
    record = review(make_shop(tmp_path, files))
    assert statuses(record) == EXPECTED
    assert record.suites[0].failing == ["tests/test_warns.py::test_warns"]


def test_red_baseline(tmp_path, review):
    red = f"{IMPORTS}def test_red():\n    assert ships_free({ORDER}) == 'never'\n"
    record = review(make_shop(tmp_path, {"tests/test_a.py": red}))
    assert statuses(record) == EXPECTED
    assert killers(record) == {"test_small_order"}
    assert "tests/test_a.py::test_red" in notes(record)


def test_red_baseline_with_nothing_usable(tmp_path, plain_python):
    repo = make_shop(tmp_path, {"tests/test_shop.py": "def test_red():\n    assert False\n"})
    with pytest.raises(CannotReview, match="No test passes"):
        review_repo(repo, python=str(plain_python))


def test_flaky_test(tmp_path, review):
    """It fails at random, as far as a review can tell: a server tells it when."""
    with Coin() as coin:
        flaky = f"""import socket
{IMPORTS}def test_flaky():
    ships_free({ORDER})
    with socket.create_connection({coin.server_address!r}) as line:
        assert line.recv(1) == b"y"
"""
        repo = make_shop(tmp_path, {"tests/test_a.py": flaky})
        record = review(repo, allow_network=True)
    assert statuses(record) == EXPECTED
    assert killers(record) == {"test_small_order"}
    assert record.suites[0].flaky == ["tests/test_a.py::test_flaky"]


def test_order_dependent(tmp_path, review):
    test = f"""{IMPORTS}SEEN = []

def test_prepare():
    SEEN.append(1)

def test_needs_its_neighbour():
    ships_free({ORDER})
    assert SEEN
"""
    python = make_environment(tmp_path / "venv", [*PYTEST, "pytest-randomly"])
    repo = make_shop(tmp_path, {"tests/test_a.py": test})
    record = review(repo, python, oracle_arguments=["-p", "no:randomly"])
    assert statuses(record) == EXPECTED
    assert killers(record) == {"test_small_order"}


class Coin(socketserver.TCPServer):
    """Says yes to the baseline and its trace, then no and yes by turns."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.answers = itertools.chain([b"y", b"y"], itertools.cycle([b"n", b"y"]))
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def finish_request(self, request, address):
        request.sendall(next(self.answers))

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)
