from fencewalk.live.answers import find_topic
from fencewalk.record import save
from tests.support.records import gap_record


def test_a_run_goes_by_its_id_whatever_the_files_are_called(runs):
    (runs / "gap.json").rename(runs / "renamed.json")
    (runs / "board.json").rename(runs / "gap.json")
    assert find_topic(runs, "gap", "gap-1").evidence["place"] == "shop/shipping.py:6"
    assert find_topic(runs, "renamed", "gap-1") is None


def test_only_top_level_files_are_records(runs):
    save(gap_record(id="inner"), runs / "folder.json" / "inner.json")
    assert find_topic(runs, "inner", "gap-1") is None
    assert find_topic(runs / "nowhere", "gap", "gap-1") is None


def test_a_bad_record_is_named_and_spoils_no_other(runs, caplog):
    (runs / "gap.json").rename(runs / "last.json")
    (runs / "cut.json").write_text("{")
    assert find_topic(runs, "gap", "gap-1")
    assert "cut.json" in caplog.text


def test_a_record_made_again_is_read_again(runs):
    find_topic(runs, "gap", "gap-1")
    save(gap_record(title="Another title"), runs / "gap.json")
    assert find_topic(runs, "gap", "gap-1").evidence["change"] == "Another title"


def test_each_kind_of_finding_brings_its_evidence_but_no_earlier_opinion(runs):
    gap = find_topic(runs, "gap", "gap-1")
    assert "+    if total > 50:" in gap.evidence["deliberate_mistake"]
    assert gap.evidence["with_the_mistake_it"] == "returns `5`"
    assert gap.recorded_answer not in str(gap.evidence)
    assert "never differed" in find_topic(runs, "gap", "gap-2").evidence["search_for_an_example"]
    probe = find_topic(runs, "board", "probe-1").evidence
    assert probe["expected_behaviour"] == "An empty order costs nothing."
    assert "passed before" in find_topic(runs, "regression", "regression-1").evidence["kind"]


def test_a_huge_record_makes_no_huge_prompt(runs):
    save(gap_record(title="x" * 100_000), runs / "gap.json")
    assert len(find_topic(runs, "gap", "gap-1").evidence["change"]) == 2000
