import json
import runpy
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from fencewalk.live.app import create_app
from fencewalk.live.local import SECURITY_HEADERS
from tests.support.visitors import QUESTION, serving

ROOT = Path(__file__).parents[2]


@pytest.fixture
def site(tmp_path):
    for name in ("index.html", "a b/é.css", "runs/index.html", ".hidden", "../outside.txt"):
        (tmp_path / "public" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "public" / name).write_text(name, encoding="utf-8")
    (tmp_path / "public/link.txt").symlink_to(tmp_path / "outside.txt")
    return tmp_path / "public"


@pytest.fixture
def fetch(site, runs):
    def fetch(path, method="GET", body=None, **headers):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, dict(response.headers), response.read().decode()

    with serving(site, create_app(runs, {})) as port:
        yield fetch


@pytest.mark.parametrize(
    ("path", "name", "kind"),
    [
        ("/?demo", "index.html", "text/html"),
        ("/runs/", "runs/index.html", "text/html"),
        ("/a%20b/%C3%A9.css", "a b/é.css", "text/css"),
    ],
)
def test_pages_are_served_with_their_type_and_the_headers(fetch, path, name, kind):
    status, headers, body = fetch(path)
    assert (status, headers["Content-Type"], body) == (200, kind, name)
    assert SECURITY_HEADERS.items() <= headers.items()
    assert fetch(path, "HEAD")[::2] == (200, "")


def test_a_folder_gets_its_slash_so_that_relative_links_hold(fetch):
    status, headers, _ = fetch("/runs")
    assert (status, headers["Location"]) == (302, "/runs/")


@pytest.mark.parametrize(
    "path",
    ["/no", "/a%20b/", "/.hidden", "/../outside.txt", "/%2e%2e/outside.txt", "/link.txt", "/%00"],
)
def test_nothing_else_is_served(fetch, site, path):
    assert fetch(path)[::2] == (404, "There is no such page.\n")
    (site / "404.html").write_text("Lost?")
    assert fetch(path)[::2] == (404, "Lost?")


def test_only_local_names_and_reading_methods_are_answered(fetch):
    assert fetch("/", Host="localhost:8000")[0] == 200
    assert fetch("/", Host="elsewhere.example")[0] == 403
    assert fetch("/", "DELETE")[0] == 405


def test_the_function_answers_beside_the_pages(fetch):
    status, headers, body = fetch("/api/ask", "POST", json.dumps(QUESTION))
    assert (status, headers["Cache-Control"], json.loads(body)["live"]) == (200, "no-store", False)
    assert SECURITY_HEADERS.items() <= headers.items()


def test_vercel_is_set_up_to_serve_the_same():
    config = json.loads((ROOT / "vercel.json").read_text())
    [rule] = config["headers"]
    assert {header["key"]: header["value"] for header in rule["headers"]} == SECURITY_HEADERS
    assert config["framework"] is None
    [(path, function)] = config["functions"].items()
    app = runpy.run_path(str(ROOT / path))["app"]
    assert app.runs == ROOT / "recorded_runs"
    assert app.answerer.patience < function["maxDuration"]
