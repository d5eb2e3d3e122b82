"""The project's configuration and suite."""

import itertools
import socketserver
import threading

import pytest

from fencewalk.errors import CannotReview
from tests.support.projects import review_repo
from tests.support.shop import EXPECTED, IMPORTS, ORDER, killers, make_shop, statuses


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
