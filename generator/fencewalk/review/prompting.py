"""Words what a test did for a prompt, in the same way on every run and every machine."""

import re
from collections.abc import Sequence

from fencewalk.record.runs import Report
from fencewalk.review.gate.outcomes import Ending, ids_in, is_complete, result_of, steady_ending

MESSAGE_CHARACTERS = 700
LISTED_CASES = 60
_WORDS: dict[Ending, str] = {
    "passed": "passes",
    "wrong": "fails",
    "new_name": "uses a name that does not exist",
    "own_bug": "throws in the test's own code",
    "unloaded": "can't be loaded or set up",
    "skipped": "is skipped",
    "flaky": "ends differently from run to run",
}
_VARYING = re.compile(
    r"""(?:<tmp>|<scratch>|/tmp\b)[^\s'"]*
    | \b0x[0-9a-fA-F]+ | (?<=\.\.\.)\w+(?=>)
    | \b(?=[a-f-]*\d)[0-9a-f]{8,}(?:-[0-9a-f]{4,})*\b
    | \b\d{4}-\d\d-\d\d[T\ ][\d:.]+ | \b\d\d:\d\d:\d\d[\d.]* | \bdatetime\([\d,\ ]+
    | \b\d+\.\d+\ ?(?:s|ms|seconds)\b
    """,
    re.VERBOSE,
)


def outcomes(reports: Sequence[Report]) -> str:
    if not all(map(is_complete, reports)):
        return "The run did not finish: it timed out, or the process died."
    lines = []
    for test in ids_in(reports)[:LISTED_CASES]:
        ending = steady_ending(reports, test)
        lines.append(f"{steady(test.partition('::')[2] or 'The file')} {_WORDS[ending]}")
        results = [result for report in reports if (result := result_of(report, test))]
        if ending != "flaky" and results and results[0].is_failure:
            messages = {steady(result.message)[:MESSAGE_CHARACTERS] for result in results}
            message = messages.pop() if len(messages) == 1 else "(its message varies)"
            lines.append(f"  {results[0].exception} | {message}".replace("\n", "\n  "))
    return "\n".join(lines) or "The file holds no test that ran."


def steady(text: str) -> str:
    return _VARYING.sub("…", text)
