import json
import subprocess
import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from jsonschema import ValidationError

from fencewalk.github import api
from fencewalk.github.post import WITHDRAWN
from fencewalk.record.red import Red
from tests.github import schemas
from tests.github.pulls import HOST, NEW_TESTS, OLD_TESTS, fences, hunks, touching
from tests.github.standin import REPO, Refusal
from tests.support import records


def refuse(hub, method, ending, refusal, *, times=1):
    left = [refusal] * times

    def interfere(verb, path):
        if verb == method and ending in path and left:
            raise left.pop()

    hub.interfere = interfere


def many_findings(number):
    record = records.gap_record()
    record.findings[1:] = [
        record.findings[0].model_copy(update={"id": f"f{n}", "line": n, "headline": False})
        for n in range(1, number)
    ]
    return record


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(api.time, "sleep", waited.append)
    return waited


def test_a_gap_gets_a_check_a_suggestion_and_a_comment(hub, post):
    post(touching(hub=hub), "--page-url", "https://example.org/page")
    [check], [comment], [suggestion] = hub.checks, hub.comments, hub.line_comments
    assert (check["head_sha"], check["details_url"]) == (hub.head, "https://example.org/page")
    note, lesser = hub.annotations[check["id"]]
    assert (note["annotation_level"], lesser["annotation_level"]) == ("warning", "notice")
    assert (note["path"], note["start_line"]) == (records.PATH, 6)
    assert (suggestion["path"], suggestion["line"]) == (HOST, 9)
    assert "as a suggested change" in comment["body"] and "example.org/page" in comment["body"]


@pytest.mark.parametrize(
    ("record", "conclusion", "comments"),
    [
        (records.quiet_record(), "success", 0),
        (records.claim_record("proven"), "success", 0),
        (records.claim_record("no_checkable_claim"), "success", 0),
        (records.gap_record(findings=[]), "neutral", 0),
        (records.quiet_record(red=Red(settled=False)), "neutral", 0),
        (records.red_record(), "failure", 1),
        (records.claim_record("unproven"), "neutral", 0),
        (records.partial_record(), "neutral", 0),
        (records.failed_record(), "neutral", 0),
        (records.bare_record(), "neutral", 0),
        (records.gap_record(), "neutral", 1),
        (records.board_record(), "neutral", 1),
        (records.claim_record("refuted"), "failure", 1),
        (records.claim_record("regression"), "failure", 1),
    ],
    ids=lambda value: getattr(value, "id", None),
)
def test_the_conclusion_and_whether_it_comments(hub, post, record, conclusion, comments):
    post(record)
    assert [check["conclusion"] for check in hub.checks] == [conclusion]
    assert len(hub.comments) == comments


def test_with_no_test_file_the_comment_has_a_patch_that_git_takes(hub, post, tmp_path):
    post(records.gap_record())
    _, patch, _ = fences(hub.comments[0]["body"], "diff")
    subprocess.run(["git", "apply"], cwd=tmp_path, input=patch.encode(), check=True)
    assert (tmp_path / "tests/test_shipping_boundary.py").read_text() == records.TEST
    assert hub.line_comments == []


def test_posting_twice_duplicates_nothing(hub, post):
    post(touching(hub=hub))
    before = json.dumps([hub.checks, hub.annotations, hub.comments, hub.line_comments])
    post(touching(hub=hub))
    assert json.dumps([hub.checks, hub.annotations, hub.comments, hub.line_comments]) == before


def test_a_later_push_updates_the_comment_and_withdraws_the_suggestion(hub, post):
    post(touching(hub=hub))
    clean = records.quiet_record()
    clean.change.head = hub.head = "c" * 40
    post(clean)
    [comment], [suggestion] = hub.comments, hub.line_comments
    assert "Well tested" in comment["body"] and suggestion["body"].endswith(WITHDRAWN)
    assert [check["conclusion"] for check in hub.checks] == ["neutral", "success"]


def test_an_outdated_suggestion_is_made_again(hub, post):
    post(touching(hub=hub))
    hub.line_comments[0]["line"] = None
    post(touching(hub=hub))
    assert [comment["line"] for comment in hub.line_comments] == [None, 9]


def test_each_name_has_its_own_check_and_comment(hub, post):
    for name in ("api", "web", "api"):
        post(records.gap_record(), "--name", name)
    assert (len(hub.checks), len(hub.comments)) == (2, 2)


def test_its_comment_is_found_on_a_later_page_behind_copies_of_its_marker(hub, post):
    post(records.gap_record())
    [ours] = hub.comments
    copies = [hub.new(user=user, body=ours["body"]) for user in [{"login": "eve"}, None] * 120]
    hub.comments[:0] = copies
    hub.patches = {f"file{number}": "" for number in range(150)}
    post(touching(hub=hub))
    assert len(hub.comments) == 241 and "as a suggested change" in ours["body"]


def test_annotations_go_fifty_at_a_time_and_resume_after_a_failure(hub, post):
    refuse(hub, "PATCH", "check-runs", Refusal(502, "Bad gateway"))
    assert "again is safe" in post(many_findings(130), status=3)
    post(many_findings(130))
    post(many_findings(130))
    [notes] = hub.annotations.values()
    assert [note["start_line"] for note in notes] == [6, *range(1, 130)]


def test_other_findings_on_the_same_commit_get_a_fresh_check_run(hub, post):
    post(many_findings(3))
    post(many_findings(2))
    assert [len(notes) for notes in hub.annotations.values()] == [3, 2]


def test_a_huge_record_stays_inside_every_limit(hub, post):
    record = many_findings(400)
    for finding in record.findings:
        finding.headline, finding.summary, finding.end_line = True, "😀<" * 2000, 10**30
    record.findings[0].test.patch += "+# 😀\n" * 2000
    post(record)
    assert "left out for size" in hub.comments[0]["body"]
    assert "Not checked (1)" in hub.comments[0]["body"]


def test_the_suggestion_follows_githubs_hunks_not_the_records(hub, post):
    hub.patches[HOST] = hunks(NEW_TESTS.replace("from ", ""), NEW_TESTS)
    post(touching())
    assert not hub.line_comments and "git apply" in hub.comments[0]["body"]


def test_a_record_that_misquotes_the_file_gets_no_suggestion(hub, post):
    hub.patches[HOST] = hunks(OLD_TESTS, NEW_TESTS)
    post(touching(NEW_TESTS.replace("==", "!=")))
    assert hub.line_comments == []


def test_a_refused_suggestion_becomes_a_patch(hub, post):
    refuse(hub, "POST", "reviews", Refusal(422, "Line could not be resolved"))
    post(touching(hub=hub))
    assert hub.line_comments == [] and "git apply" in hub.comments[0]["body"]


@pytest.mark.parametrize("head", ["d" * 40, None])
def test_a_record_of_another_commit_is_refused(hub, post, head):
    record = records.quiet_record()
    record.change.head = head
    assert "the pull request is at bbbbbbbbbb" in post(record, status=2)
    assert hub.checks == []


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [(403, {"retry-after": "7"}, 7), (429, {"retry-after": "3"}, 3), (429, {}, 60)],
)
def test_a_rate_limit_is_waited_out(hub, post, waits, status, headers, wait):
    refuse(hub, "POST", "comments", Refusal(status, "Slow down", headers))
    post(records.gap_record())
    assert waits == [wait] and len(hub.comments) == 1


def test_a_spent_quota_is_waited_for_only_if_it_is_back_soon(hub, post, waits):
    for seconds, status in ((3000, 3), (30, 0)):
        reset = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + seconds)}
        refuse(hub, "POST", "check-runs", Refusal(403, "API rate limit exceeded", reset))
        assert ("rate limit" in post(records.gap_record(), status=status)) == bool(status)
    assert len(waits) == 1 and 0 < waits[0] <= 31


def test_a_failed_read_is_tried_again(hub, post, waits):
    refuse(hub, "GET", "comments", Refusal(503, "Unavailable"), times=2)
    post(records.gap_record())
    assert len(waits) == 2 and len(hub.comments) == 1


@pytest.mark.parametrize(
    ("token", "status", "advice"),
    [
        ("read-only", 3, "from a fork"),
        ("wrong", 2, "Check the token"),
        ("", 2, "--dry-run"),
        ("two words", 2, "Copy the token again"),
    ],
)
def test_a_token_that_cannot_post_gets_advice(hub, post, monkeypatch, token, status, advice):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    assert advice in post(records.gap_record(), status=status)
    assert hub.checks == hub.comments == []


def test_a_personal_token_comments_without_a_check(hub, post, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "personal")
    for _ in range(2):
        assert "Check: none" in post(touching(hub=hub))
    assert (len(hub.checks), len(hub.comments), len(hub.line_comments)) == (0, 1, 1)


def test_it_signs_in_as_an_app(hub, post, monkeypatch):
    post(records.gap_record())
    key = rsa.generate_private_key(65537, 2048)
    hub.app_key = key.public_key()
    form = serialization.PrivateFormat.TraditionalOpenSSL
    pem = key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()
    monkeypatch.setenv("GITHUB_APP_ID", "42")
    assert "set both" in post(records.gap_record(), status=2)
    for spelling in (pem, pem.replace("\n", "\\n"), pem.replace("\n", "\r\n")):
        monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", spelling)
        post(records.gap_record())
    assert [one["user"]["login"] for one in hub.comments] == ["github-actions[bot]", "our-app[bot]"]
    assert len(hub.checks) == 2
    refuse(hub, "GET", "installation", Refusal(404, "Not Found"))
    assert "not installed" in post(records.gap_record(), status=2)
    monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", pem[:200])
    assert "not an RSA private key" in post(records.gap_record(), status=2)


def test_a_forks_pull_request_is_found_from_the_event_alone(hub, run, tmp_path):
    event = tmp_path / "event.json"
    arguments = ["--repo", "acme/shop", "--event", event]
    fork = {"owner": {"login": "stranger"}}
    for branch, commit, comments in (
        ("fix", "old", 0),
        ("other", hub.head, 0),
        ("fix", hub.head, 1),
    ):
        workflow_run = {"head_repository": fork, "head_branch": branch, "head_sha": commit}
        event.write_text(json.dumps({"workflow_run": workflow_run}))
        run("post", records.gap_record(), *arguments)
        assert len(hub.comments) == comments
    for text in ("", "[]", '{"pull_request": {"head": {"sha": "b"}, "number": Infinity}}'):
        event.write_text(text)
        assert "Give --pr" in run("post", records.gap_record(), *arguments, status=2)


def test_a_dry_run_prints_what_a_first_post_writes(hub, post, monkeypatch):
    record = touching(hub=hub)
    with monkeypatch.context() as patch:
        patch.delenv("GITHUB_TOKEN")
        printed = post(record, "--dry-run")
    assert hub.log == []
    post(record)
    routes = [line for line in printed.split("\n") if line.startswith(("POST", "PATCH"))]
    assert routes == [f"{method} {path}" for method, path, _ in hub.log if method != "GET"]
    shown = "\n".join(line.partition("|")[2][1:] for line in printed.split("\n"))
    assert hub.line_comments[0]["body"] in shown and hub.comments[0]["body"] in shown


@pytest.mark.parametrize(
    "arguments",
    [("--repo", "acme/.."), ("--repo", "shop"), ("--page-url", "javascript:1"), ("--name", "a-->")],
)
def test_odd_options_are_refused(hub, post, arguments):
    assert arguments[0] in post(records.gap_record(), *arguments, status=2)


def test_the_stand_in_really_validates():
    note = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "notice"}
    output = {"title": "t", "summary": "s", "annotations": [{**note, "message": "m"}] * 51}
    check = {"name": "n", "head_sha": "b"}
    with pytest.raises(ValidationError, match="too long"):
        schemas.check_request("POST", f"{REPO}/check-runs", {}, {**check, "output": output})
    with pytest.raises(AssertionError, match="unknown field"):
        schemas.check_request("POST", f"{REPO}/check-runs", {}, {**check, "detail_url": ""})
