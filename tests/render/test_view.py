import pytest

from fencewalk.render import wording
from tests.support.records import claim_record, failed_record, gap_record, quiet_record


def with_statuses(*statuses):
    record = quiet_record()
    record.claim = None
    record.mutants = [record.mutants[0].model_copy(update={"status": one}) for one in statuses]
    return record


@pytest.mark.parametrize(
    ("record", "tone", "words"),
    [
        (with_statuses("caught", "timeout", "invalid"), "good", "caught 2 of 2"),
        (with_statuses("caught", "missed"), "unknown", "caught 1 of 2"),
        (with_statuses("caught", "not_run"), "unknown", "Partly checked"),
        (with_statuses("not_run", "invalid"), "unknown", "Could not look"),
        (with_statuses(), "unknown", "no changed code"),
        (failed_record(), "unknown", "could not be reviewed"),
        (gap_record(), "warning", "The tests leave"),
        (claim_record("refuted"), "bad", "does not do what it claims"),
        (claim_record("regression"), "bad", "breaks a test"),
    ],
)
def test_nothing_found_and_could_not_look_never_read_the_same(record, tone, words):
    answer = wording.answer(record)
    assert answer.tone == tone
    assert words in answer.text
