import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fencewalk.cache import Cache
from fencewalk.review.claim.blind_test import api_names, search_documentation
from tests.support.claims import FIXED, review_change
from tests.support.model_server import ModelServer

ISSUE = "Our secret plan fails in `text.casefold` and `setup.py`; see https://example.com/a.b(c)"
RESULTS = [
    {"url": "https://raw.githubusercontent.com/a/b", "content": "the fix itself"},
    {"url": "https://docs.example.org/_modules/a.html", "content": "the fix itself"},
    {
        "url": "https://docs.example.org/a",
        "content": "[Folds](https://a.org) case. https://b.org/c",
    },
]


class Tavily(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        allowed = self.path == "/search" and self.headers["Authorization"] == "Bearer tvly-key"
        self.send_response(200 if allowed else 401)
        self.end_headers()
        refusal = b'{"detail": {"error": "Unauthorized"}}'
        self.wfile.write(self.server.reply if allowed else refusal)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def tavily(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Tavily) as server:
        server.bodies, server.reply = [], json.dumps({"results": RESULTS}).encode()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("FENCEWALK_TAVILY_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TAVILY_API_KEY", "tvly-key")
        yield server
        server.shutdown()


def search(cache, issue=ISSUE):
    return search_documentation(issue, Cache(cache))


def test_notes_reach_the_writer_without_code_hosts_or_links(tmp_path, tavily, monkeypatch):
    with ModelServer() as models:
        models.use(monkeypatch)
        claim = review_change(tmp_path, {"words.py": FIXED}, issue=ISSUE).claim
        assert "Folds case." in models.asked("claim")[0].prompt
    assert claim.search.notes == ["Folds case."]
    (body,) = tavily.bodies
    assert body["query"] == "text.casefold API documentation"
    assert "github.com" in body["exclude_domains"]


def test_a_resumed_review_does_not_search_again(tmp_path, tavily):
    assert search(tmp_path) == search(tmp_path)
    assert len(tavily.bodies) == 1


def test_no_names_no_key_or_offline_means_no_search(tmp_path, tavily, monkeypatch):
    assert search(tmp_path, "It is slow.") is None
    with ModelServer() as models:
        models.use(monkeypatch)
        assert not review_change(
            tmp_path, {"words.py": FIXED}, issue=ISSUE, offline=True
        ).claim.search
    monkeypatch.delenv("TAVILY_API_KEY")
    assert search(tmp_path) is None
    assert tavily.bodies == []


def test_a_failed_search_is_recorded(tmp_path, tavily, monkeypatch):
    tavily.reply = b"<html>"
    assert "could not be read" in search(tmp_path).error
    monkeypatch.setenv("TAVILY_API_KEY", "wrong")
    assert search(tmp_path).error == "Tavily answered 401. Check TAVILY_API_KEY."


def test_names_are_called_quoted_or_imported():
    issue = "from a.b import c\nnp.polyfit(x); self.own(); `pd.merge`, e.g. this"
    assert api_names(issue) == ["a.b.c", "np.polyfit", "pd.merge"]
