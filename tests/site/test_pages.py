"""What the pages say, read as a visitor with no script would."""

import os
import re
from functools import cache
from urllib.parse import urlsplit

import pytest

from fencewalk.record import load
from fencewalk.record.differences import Difference
from fencewalk.record.inputs import ModelCall, Story
from fencewalk.site import generate, write_page
from tests.support import records
from tests.support.pages import Page, hostile


def text_of(record, folder):
    return Page(write_page(record, folder)).text


def broken_links(folder):
    read = cache(Page)
    ids = cache(lambda path: set(read(path).values("id")))
    broken = []
    for path in folder.rglob("*.html"):
        assert len(ids(path)) == len(read(path).values("id")), f"{path} repeats an id"
        for link in set(read(path).values("href", "src")):
            url = urlsplit(link)
            target = (path.parent / url.path).resolve() if url.path else path
            found = not url.scheme and not os.path.isabs(url.path) and target.is_file()
            if not found or (url.fragment and url.fragment not in ids(target)):
                broken.append((path.name, link))
    return broken


def test_every_link_is_relative_and_leads_somewhere(site):
    assert broken_links(site) == []


def test_a_lone_review_links_to_nothing_outside_its_folder(tmp_path):
    assert write_page(records.gap_record(), tmp_path) == tmp_path / "index.html"
    assert broken_links(tmp_path) == []


def test_script_and_style_fit_in_60_kb(site):
    assert sum(path.stat().st_size for path in (site / "assets").iterdir()) <= 60_000


def test_the_record_can_be_downloaded_whole(site, runs):
    assert load(site / "runs/gap/record.json") == load(runs / "gap.json")


@pytest.mark.parametrize(
    ("page", "phrases"),
    [
        ("index", ["All 8 tests still pass", "Staged example", "1 of 2", "1 of 4"]),
        ("results", ["25%", "interval 5–70%", "In a sample of 292", "The samples differ"]),
        ("results", ["A made-up case", "projects ran", "<b id=planted>", "no record"]),
        ("runs/gap/review", [
            "The tests leave 2 gaps", "real gap in behaviour, 3 of 3", "is it what you meant?",
            "Holds on the correct fix", "now crashes", "1 of 4 missed", "README.md: Not code",
            "fencewalk apply gap gap-1", "Model: sample/model-1", "1 failed, 7 passed",
            records.TEST_ID,
        ]),
        ("runs/gap/finding-gap-2", ["split: 2 behaviour, 1 false alarm", "never differed"]),
        ("runs/gap/tour", ["real gap in behaviour", "is it what you meant?", "now crashes"]),
        ("runs/proven/review", ["failed 3 of 3", "passed 3 of 3", "never the change. sample/"]),
        ("runs/refuted/tour", ["Refuted", records.RULES["refuted"], "python -m pytest tests"]),
        ("runs/regression/review", ["Passed before, failed after", "from execution"]),
        ("runs/no_checkable_claim/review", ["No checkable claim. No claim was given"]),
        ("runs/board/review", ["Confirmed gap: 1", "does not mention empty", "Verified fix"]),
        ("runs/board/tour", ["Broken test", "fencewalk apply board probe-1"]),
        ("runs/partial/review", ["A partial review", "7 not run", "The budget ran out"]),
        ("runs/failed/review", ["could not be reviewed", "No test passes on the unchanged"]),
    ],
)  # fmt: skip
def test_a_page_says(site, page, phrases):
    text = Page(site / f"{page}.html").text
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_the_answer_comes_before_the_evidence(site):
    text = Page(site / "runs/gap/review.html").text
    order = ["The tests leave 2 gaps", "What got through", "line by line", "Every run"]
    assert sorted(order, key=text.index) == order


def test_a_finding_has_its_own_title_and_preview(site):
    previews = Page(site / "runs/gap/finding-gap-1.html").values("content")
    assert any(text.startswith("shipping.py:6: shipping(50) returns 0") for text in previews)
    assert any(text.startswith("shipping(50) returns 0") for text in previews)


def test_a_partial_scope_is_not_called_all_the_tests(tmp_path):
    record = records.gap_record()
    record.suites[0].scope = "nearest"
    text = text_of(record, tmp_path)
    assert "All 8 tests checked still pass" in text
    assert "only the tests nearest the change" in text


def test_a_cost_is_unknown_unless_every_answer_has_one(tmp_path):
    record = records.gap_record()
    assert "Model costNot known: the replies gave no token counts." in text_of(record, tmp_path)
    record.model_calls[1] = ModelCall(id="c2", role="write", model="down", prompt="", error="404")
    text = text_of(record, tmp_path)
    assert "Model cost$0.0004" in text
    assert "Model: sample/model-1 " in text


def test_a_new_crash_is_the_first_difference(tmp_path):
    record = records.gap_record()
    record.differences.insert(0, Difference(call="harmless()", before="1", after="2"))
    text = text_of(record, tmp_path)
    assert text.index("shipping(None)") < text.index("harmless()")


def test_references_that_lead_nowhere_are_left_out(tmp_path):
    text = text_of(records.gap_record(mutants=[], runs=[], suites=[]), tmp_path)
    assert "shipping(50) returns 0" in text


@pytest.mark.parametrize("record", records.every_record(), ids=lambda record: record.id)
def test_text_from_a_record_stays_text(record, tmp_path):
    write_page(hostile(record), tmp_path)
    for path in tmp_path.glob("*.html"):
        page = Page(path)
        assert page.values("src") == ["assets/site.js"]
        assert [tag for tag, _ in page.tags].count("script") == 1
        assert page.values("onerror", "style") == []
        assert "planted" not in page.values("id")
        assert not any(":" in link for link in page.values("href"))
        assert not re.search("[\x1b\u202e]", path.read_text(encoding="utf-8"))
        assert "<script>alert(1)</script>" in page.text


def test_a_long_review_is_paged_and_leaves_no_mutant_out(tmp_path):
    record = records.large_record(420)
    home = write_page(record, tmp_path)
    pages = [home, *tmp_path.glob("mutants-*.html")]
    shown = {name for path in pages for name in Page(path).values("id")}
    assert {f"mutants-{mutant.id}" for mutant in record.mutants} <= shown
    assert max(path.stat().st_size for path in tmp_path.glob("*.html")) < 500_000
    assert "The first 400 of 421 runs" in Page(home).text
    assert broken_links(tmp_path) == []


def front_page(tmp_path, *reviews):
    return generate(records.save_all(reviews, tmp_path / "runs"), tmp_path / "site")


def test_the_front_page_leads_with_the_best_finding_unless_one_is_featured(tmp_path):
    board, gap = records.board_record(), records.gap_record()
    assert "runs/gap/tour.html" in Page(front_page(tmp_path, board, gap)).values("href")
    board.story = Story(featured=True)
    assert "runs/board/tour.html" in Page(front_page(tmp_path, board, gap)).values("href")


def test_a_story_may_choose_the_finding_that_the_front_page_shows(tmp_path):
    record = records.undone_record()
    record.story = Story(lead="gap-2")
    links = Page(front_page(tmp_path, record)).values("href")
    assert [link for link in links if "finding-" in link] == ["runs/undone/finding-gap-2.html"]


def test_the_leading_tour_goes_on_to_a_receipt_and_a_board(tmp_path):
    claim = records.claim_record()
    front = front_page(tmp_path, records.board_record(), claim, records.gap_record())
    onward = {f"runs/{claim.id}/tour.html#claim", "runs/board/tour.html#board"}
    assert onward <= set(Page(front).values("href"))
    tour = Page(front.parent / "runs/gap/tour.html")
    assert {f"../../{link}" for link in onward} <= set(tour.values("href"))
    assert broken_links(front.parent) == []


def test_without_results_there_is_no_trace_of_them(tmp_path):
    front = front_page(tmp_path, records.failed_record())
    assert "Results" not in Page(front).text
    assert not (front.parent / "results.html").exists()
    assert broken_links(front.parent) == []


def test_a_group_stands_together_and_many_reviews_are_paged(tmp_path):
    reviews = [
        records.failed_record(id=f"r{n}", story=Story(order=n, group="Pair" * (n in (1, 41))))
        for n in range(42)
    ]
    front = front_page(tmp_path, *reviews)
    links = [
        link
        for path in (front, front.parent / "reviews-2.html")
        for link in Page(path).values("href")
    ]
    listed = list(dict.fromkeys(re.findall(r"runs/r(\d+)/review", " ".join(links))))
    assert listed == [str(n) for n in (0, 1, 41, *range(2, 41))]
