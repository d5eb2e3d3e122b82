"""Accepted suggestions give exactly the file that the gate ran; otherwise none is made."""

import pytest

from fencewalk.github.suggestions import suggest
from fencewalk.languages.host import files_with
from tests.github.pulls import HOST, NEW_TESTS, OLD_TESTS, accept, touching
from tests.support import records
from tests.support.hosts import place

LONG = "".join(f"\n\ndef test_{number}():\n    assert shipping({number})\n" for number in range(4))
NEEDS_AN_IMPORT = "from shop.shipping import FREE\ndef test_free():\n    assert FREE\n"


def accepted(record):
    text = record.change.files[-1].head_text
    for one in sorted(suggest(record), key=lambda one: -one.line):
        text = accept(text, one.line, one.body)
    return text


@pytest.mark.parametrize(
    ("before", "after", "offers"),
    [
        (OLD_TESTS, NEW_TESTS, [records.TEST]),
        (OLD_TESTS + LONG, NEW_TESTS + LONG, [records.TEST]),
        (OLD_TESTS, NEW_TESTS.rstrip(), [records.TEST]),
        ("", NEW_TESTS, [NEEDS_AN_IMPORT]),
        ("", NEW_TESTS, [NEEDS_AN_IMPORT] * 2 + [records.TEST] * 2),
    ],
    ids=["at the end", "in the middle", "no last newline", "an import", "several"],
)
def test_accepting_them_gives_the_file_that_ran(before, after, offers):
    record = touching(after, before=before)
    placed = place(f"{HOST}::test_large_orders_ship_free", after, *offers)
    first = record.findings[0]
    tests = [first.test.model_copy(update={"patch": one.patch(None)}) for one in placed]
    record.findings = [
        first.model_copy(update={"id": f"gap-{number}", "test": test})
        for number, test in enumerate(tests)
    ]
    assert accepted(record) == files_with(placed)[HOST].decode()
    assert len({one.line for one in suggest(record)}) == len(suggest(record))


def test_no_suggestion_without_a_place_for_all_of_it():
    far = touching(OLD_TESTS + LONG, beside="test_3")
    far.change.files[-1].lines = [1]
    import_is_far = touching(NEW_TESTS + LONG, before=NEW_TESTS, offer=NEEDS_AN_IMPORT)
    reordering = touching(offer="def test_new():\n    assert '\u202e'\n")
    failing, dismissed = touching(), touching()
    failing.findings[0].test.grid[1].result = "failed"
    dismissed.findings[0].harmless = "Dismissed."
    cases = far, import_is_far, reordering, failing, dismissed, records.gap_record()
    assert [suggest(one) for one in cases] == [[]] * len(cases)
