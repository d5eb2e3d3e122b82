import pytest

from fencewalk.errors import BadInput, CannotReview
from fencewalk.github.api import Refused
from fencewalk.github.pull import closed_issues, open_pull
from fencewalk.review.options import Options
from tests.github.clones import clone_with_pull, git
from tests.github.standin import URL


@pytest.fixture
def clone(tmp_path, hub):
    return clone_with_pull(tmp_path, hub)


def everything_but_objects(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and "objects" not in path.parts]
    return {path: path.read_bytes() for path in files}


def test_what_is_a_pull_requests_url():
    def is_understood(text):
        with pytest.raises(BadInput) as refusal, open_pull(text, Options(offline=True)):
            pass
        return "is not like" not in str(refusal.value)

    endings = ("", "/", "/files", "#issuecomment-1", "?w=1", "\n")
    assert all(is_understood(URL + ending) for ending in endings)
    assert is_understood("github.com/a/.github/pull/1")
    others = (".", "a/b/c/pull/1", f"{URL}x", URL.replace("pull", "issues"), "http://h/a/../pull/1")
    assert not any(map(is_understood, others))


def test_the_commits_are_fetched_and_nothing_else_changes(hub, clone):
    before = everything_but_objects(clone)
    with open_pull(URL, Options(repo=clone, budget=9)) as options:
        assert (options.base, options.head, options.budget) == (hub.base, hub.head, 9)
    assert git(clone, "cat-file", "-t", hub.head) == "commit"
    assert everything_but_objects(clone) == before


def test_the_claim_is_the_closed_issues_and_the_description(hub, clone):
    hub.description = "Fixes #1, closes acme/public#2, fixes acme/private#3, fixes #4. See #5."
    hub.issues = {
        ("acme/shop", 1): "Ours.",
        ("acme/public", 2): "Theirs.",
        ("acme/private", 3): "A secret.",
        ("acme/shop", 5): "Only mentioned.",
    }
    with open_pull(URL, Options(repo=clone)) as options:
        assert options.issue.read_text() == (
            "# Issue 1\n\nOurs.\n\n# Issue 2\n\nTheirs.\n\n(acme/private#3 could not be read.)\n\n"
            f"(acme/shop#4 could not be read.)\n\n# A change\n\n{hub.description}\n"
        )


@pytest.mark.parametrize(
    ("description", "numbers"),
    [
        ("CLOSED: #1\r\nresolve #2 and #3, fix #1", [1, 2]),
        ("**Fixes** https://github.com/Acme/Shop/issues/4.", [4]),
        ("Fixes https://codeberg.org/acme/shop/issues/3", []),
        ("Fixes https://www.GitHub.com/acme/shop/issues/3", [3]),
        ("- Fixes [#5](https://example.org)", [5]),
        ("<!-- Fixes #1 -->\n\n`fixes #2`\n\n```\nfixes #3\n```\nprefixes #4, fixes #5x", []),
    ],
)
def test_closing_keywords(description, numbers):
    found = closed_issues(description, "acme/shop", "github.com")
    assert found == [("acme/shop", one) for one in numbers]


@pytest.mark.parametrize("address", ["git@work:Acme/Shop.git", "https://github.com/acme/shop/"])
def test_any_remote_may_be_the_repository(hub, clone, address):
    git(clone, "fetch", "--quiet", "origin", hub.head)
    git(clone, "remote", "set-url", "origin", "https://github.com/not-acme/shop")
    with (
        pytest.raises(BadInput, match="not a clone of acme/shop"),
        open_pull(URL, Options(repo=clone)),
    ):
        pass
    git(clone, "remote", "add", "up.stream", address)
    with open_pull(URL, Options(repo=clone / "shop")) as options:
        assert options.head == hub.head


def test_what_goes_wrong_is_named(hub, clone, monkeypatch):
    def fails(error, message, url=URL, **options):
        with pytest.raises(error, match=message), open_pull(url, Options(repo=clone, **options)):
            pass

    fails(BadInput, "--offline", offline=True)
    fails(BadInput, "--patch", patch=clone)
    fails(Refused, "Check the name and the number", f"{URL}0")
    hub.head = "e" * 40
    fails(CannotReview, "Cannot fetch")
    monkeypatch.delenv("GITHUB_API_URL")
    monkeypatch.setattr("fencewalk.github.pull.connect", None)
    fails(BadInput, "set GITHUB_API_URL", URL.replace("github.com", "git.example"))
