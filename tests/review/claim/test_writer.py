import pytest

from fencewalk.errors import WaitingForReplies
from fencewalk.review.prompting import steady
from tests.support.claims import CLAIM_TEST, FIXED, HALF_FIXED, ISSUE, TESTS, review_change
from tests.support.model_server import ModelServer, error

# It has a bug of its own, whose message holds an address and a temporary path.
CLUMSY = "def test_it(tmp_path):\n    raise ValueError(f'{object()} {tmp_path}')\n"
GREEDY = CLAIM_TEST + '    assert slug("é") == "e"\n'


def draft(source):
    return {"checkable": bool(source), "reason": "It only renames.", "source": source}


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        server.use(monkeypatch)
        server.on("scope", {"unsupported": []})
        server.on("match", {"matches": True, "doubt": ""})
        yield server


def test_every_patch_gets_the_same_requests_and_none_shows_the_change(tmp_path, server):
    server.on("claim", draft(CLUMSY))
    server.on("claim", draft(CLAIM_TEST), containing="Attempt 1")
    revealing = {
        "words.py": HALF_FIXED + "\n\ndef giveaway(): pass\n",
        "slug_spaces.py": "def slug(giveaway): pass\n",
        "tests/test_words.py": TESTS + "# giveaway\n",
    }
    asked = []
    for name, head in {"empty": {}, "half": revealing}.items():
        claim = review_change(tmp_path / name, head, issue=ISSUE, message="giveaway").claim
        assert (claim.verdict, claim.basis, claim.tests[0].attempts) == ("refuted", "model", 2)
        asked.append([(request.role, request.body) for request in server.requests])
        assert "def slug" in server.requests[0].prompt
        assert not any("giveaway" in request.prompt for request in server.requests)
        server.requests.clear()
    assert asked[0] == asked[1]
    assert [role for role, _ in asked[0]] == ["claim", "claim", "scope", "match"]


def test_the_scope_check_drops_what_the_issue_does_not_ask(tmp_path, server):
    server.on("claim", draft(GREEDY))
    server.on(
        "scope", {"unsupported": [{"first_line": 10, "last_line": 10, "reason": "Not asked."}]}
    )
    claim = review_change(tmp_path, {"words.py": FIXED}, message=ISSUE).claim
    assert (claim.verdict, claim.source, claim.tests[0].source) == (
        "proven",
        "description",
        CLAIM_TEST,
    )
    assert claim.tests[0].dropped == ['`assert slug("é") == "e"`: Not asked.']
    assert not server.asked("match")


@pytest.mark.parametrize(
    "reply", [{"matches": True, "doubt": "Accents?"}, error(400)], ids=["doubt", "no answer"]
)
def test_any_doubt_turns_refuted_into_unproven(tmp_path, server, reply):
    server.on("claim", draft(GREEDY))
    server.on("match", reply)
    claim = review_change(tmp_path, {"words.py": FIXED}, issue=ISSUE).claim
    assert claim.verdict == "unproven"
    assert claim.tests[0].doubt in claim.rule != ""


def test_a_refactor_has_no_checkable_claim(tmp_path, server):
    server.on("claim", draft(""))
    claim = review_change(tmp_path, {"words.py": FIXED}, message="Tidy up").claim
    assert (claim.verdict, claim.tests) == ("no_checkable_claim", [])
    assert "It only renames." in claim.rule


def test_a_failed_call_counts_as_no_model(tmp_path, server):
    server.on("claim", error(400))
    issue = "`slug(' a')` should return `'a'`."
    claim = review_change(tmp_path, {"words.py": FIXED}, issue=issue).claim
    assert (claim.verdict, claim.basis) == ("proven", "issue_example")


def test_the_exchange_gets_the_request(tmp_path):
    with pytest.raises(WaitingForReplies):
        review_change(tmp_path, {}, issue=ISSUE, exchange=tmp_path / "batch")
    assert "slug keeps stray spaces" in (tmp_path / "batch/requests.jsonl").read_text()


@pytest.mark.parametrize(
    "form",
    [
        "<A object at 0x7f{}b0>",
        "<a.B...7f{}b0>",
        "No such file: '<tmp>/pytest-{}/a.txt'",
        "at 2026-01-01T10:00:{}.5",
        "took 0.{}s",
        "id 123e45{}-e89b-12d3-a456-426614174000",
    ],
)
def test_what_varies_between_runs_stays_out_of_prompts(form):
    assert steady(form.format(11)) == steady(form.format(22))
    assert steady("assert 11 == 22.5") == "assert 11 == 22.5"
