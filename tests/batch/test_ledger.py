from dataclasses import replace

import pytest

from fencewalk.batch.entry import Entry, failure
from fencewalk.batch.ledger import Ledger
from fencewalk.errors import CannotReview
from fencewalk.record import load, save
from fencewalk.record.inputs import Story
from fencewalk.review.options import Options
from tests.support.projects import commit, make_repo, write_files
from tests.support.records import gap_record


@pytest.fixture
def entry(tmp_path):
    repo = make_repo(tmp_path, {"a.py": "x = 1\n"}, {"a.py": "x = 2\n"})
    write_files(tmp_path, {"issue.md": "It is wrong."})
    return Entry("one", Options(repo=repo, base="main", head="change", issue=tmp_path / "issue.md"))


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "out", tmp_path)


def finish(ledger, entry, record=None):
    ledger.resume(entry)
    return ledger.keep(entry, record or gap_record())


def having(entry, **options):
    return replace(entry, options=replace(entry.options, **options))


def test_a_record_is_finished_until_its_entry_or_an_input_changes(ledger, entry):
    assert ledger.resume(entry) is None
    assert finish(ledger, entry) == ledger.resume(having(entry, jobs=7))
    assert ledger.resume(having(entry, skip=("probes",))) is None
    for change in (
        lambda: entry.options.issue.write_text("It is very wrong."),
        lambda: commit(entry.options.repo, {"a.py": "x = 3\n"}),
        lambda: save(gap_record(id="one", duration=1234), ledger.out / "one.json"),
        lambda: (ledger.out / "one.json").write_text("{"),
        lambda: (ledger.out / "one.json").unlink(),
    ):
        assert finish(ledger, entry) == ledger.resume(entry)
        change()
        assert ledger.resume(entry) is None


def test_uncommitted_work_is_an_input(ledger, entry):
    entry = having(entry, head=None)
    assert finish(ledger, entry) == ledger.resume(entry)
    write_files(entry.options.repo, {"a.py": "x = 30\n"})
    assert ledger.resume(entry) is None


def test_a_new_story_needs_no_new_review(ledger, entry):
    title = finish(ledger, entry).title
    ledger.resume(replace(entry, title="Better", story=Story(note="Look.")))
    saved = load(ledger.out / "one.json")
    assert (saved.id, saved.title, saved.story.note) == ("one", "Better", "Look.")
    assert ledger.resume(entry).title == title


@pytest.mark.parametrize("name", ["fresh", "exchange"])
def test_a_better_record_serves_a_plainer_batch_only(ledger, entry, name):
    better = having(entry, **{name: name == "fresh" or ledger.out})
    finish(ledger, entry)
    assert ledger.resume(better) is None
    assert finish(ledger, better) == ledger.resume(entry)


def test_a_failure_is_not_finished_and_names_no_path(ledger, entry):
    error = f"Cannot read {entry.options.issue} in {entry.options.repo}."
    finish(ledger, entry, failure(entry, error).record)
    assert ledger.resume(entry) is None
    assert ledger.latest(entry).error == "Cannot read issue.md in project."


def test_one_batch_at_a_time_and_it_sweeps_up_after_a_killed_one(ledger, tmp_path):
    write_files(ledger.out, {f".{'a' * 32}.draft": "{", ".mine.draft": "kept"})
    with ledger.locked():
        assert [path.name for path in ledger.out.iterdir()] == [".mine.draft"]
        with pytest.raises(CannotReview, match="Another batch"):
            Ledger(ledger.out, tmp_path).locked().__enter__()
