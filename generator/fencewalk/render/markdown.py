"""A record as Markdown: for the check, the comment, the job summary and other forges."""

import json
from collections.abc import Collection, Iterable, Iterator

from fencewalk.record.gaps import Finding, Mutant
from fencewalk.render import wording
from fencewalk.render.markup import code, fence, fit, folded, prose
from fencewalk.render.view import FindingView, View
from fencewalk.text import count, printable, split_lines

# GitHub takes 65,535 characters in a check and one more in a comment. This counts bytes, to be
# safe, and leaves room for a marker.
LIMIT = 65_000
MAX_LISTED = 30
MAX_DIFF_LINES = 12
_SIGNS = {"bad": "❌", "warning": "⚠️", "good": "✅", "unknown": "⚪"}


def report(view: View, *, page_url: str | None = None, suggested: Collection[str] = ()) -> str:
    """`suggested` holds the findings whose test is on the pull request as a suggested change."""
    return _closed([*_overview(view, page_url), *_details(view, suggested)], view)


def overview(view: View, page_url: str | None) -> str:
    return fit(_overview(view, page_url), LIMIT)


def details(view: View) -> str:
    return _closed(_details(view, ()), view)


def _overview(view: View, page_url: str | None) -> Iterator[str]:
    record = view.record
    yield f"### {_SIGNS[view.answer.tone]} fencewalk: {view.answer.text}"
    yield prose(record.error, 2000)
    if claim := view.claim:
        yield f"**Claim: {claim.label}.** {prose(claim.rule)} {claim.basis}".rstrip()
    facts = [view.tally] if record.mutants else []
    if record.change and record.change.head:
        facts.append(f"commit {code(record.change.head[:10])}")
    if record.setup and not record.setup.isolated:
        facts.append("run without isolation")
    if page_url:
        facts.append(f"[the full page](<{page_url}>)")
    yield " · ".join(facts)


def _closed(blocks: Iterable[str], view: View) -> str:
    """Ends with what was not checked, which long findings must not crowd out."""
    notes = [
        (f"{code(note.path)}: " if note.path else "") + prose(wording.note_caption(note))
        for note in view.notes[:MAX_LISTED]
    ]
    total = len(view.notes)
    ending = fit([_listed(f"Not checked ({total:,})", notes, total)], LIMIT // 3)
    return f"{fit(blocks, LIMIT - len(ending.encode()))}\n{ending}".rstrip() + "\n"


def _details(view: View, suggested: Collection[str]) -> Iterator[str]:
    claim = view.record.claim
    if claim and claim.verdict == "refuted":
        for test in claim.tests[:3]:
            yield folded("The test of the claim", _patch(test.path, test.source))
    for finding in view.leading[:MAX_LISTED]:
        yield from _finding(view.describe(finding), finding.id in suggested)
    failing = [
        f"{code(test.id)}: {prose(wording.failing_caption(test))}"
        for test in view.failing_tests[:MAX_LISTED]
    ]
    total = len(view.failing_tests)
    yield _listed(f"Tests that do not pass ({total:,})", failing, total)
    rest = view.leading[MAX_LISTED:] + view.others
    lines = [
        f"{_place(one.finding)} {prose(f'{one.summary} {one.caveat}')}"
        for one in map(view.describe, rest[:MAX_LISTED])
    ]
    yield _listed(view.others_tally or count(len(rest), "more finding"), lines, len(rest))


def _finding(shown: FindingView, is_suggested: bool) -> Iterator[str]:
    finding = shown.finding
    yield f"#### {_place(finding)}\n\n{prose(shown.summary)}"
    if shown.source:
        lines = [line[:300] for _, line in shown.source] + ["…"] * bool(shown.lines_left_out)
        yield fence("\n".join(lines), "")
    if shown.edit:
        yield fence(_edit(shown.edit), "diff")
    yield prose(shown.witness, 1000)
    yield prose(shown.caveat)
    if triage := finding.triage:
        opinion = f"{wording.triage_caption(triage)}. {triage.explanation}"
        yield f"A model's opinion: {prose(opinion)}"
    if test := finding.test:
        yield f"**A test for it** {wording.grid_caption(test)}. {wording.pins_caption(test)}"
        if is_suggested:
            yield "It is on this pull request as a suggested change."
        else:
            yield _patch(test.path, test.source)
    if probe := shown.probe:
        if not finding.test:
            yield folded("The test that fails", _patch(probe.path, probe.source))
        if probe.fix:
            yield folded("A fix that makes it pass", fence(probe.fix.patch, "diff"))


def _place(finding: Finding) -> str:
    return code(f"{finding.path}:{finding.line}")


def _edit(mutant: Mutant) -> str:
    lines = []
    for sign, text in (("-", mutant.before), ("+", mutant.after)):
        whole = split_lines(text)
        lines += [sign + line.rstrip("\r\n")[:300] for line in whole[:MAX_DIFF_LINES]]
        lines += [f"{sign}…"] * (len(whole) > MAX_DIFF_LINES)
    return "\n".join(lines)


def _patch(path: str, source: str) -> str:
    if len(source) > LIMIT // 2 or printable(path + source) != path + source:
        return "The test cannot be shown here as it is. `fencewalk apply` takes it from the record."
    return f"Copy this into `git apply`:\n\n{fence(_new_file(path, source), 'diff')}"


def _new_file(path: str, source: str) -> str:
    """The patch that adds a text file. For a printable path, JSON's quoting is also git's."""
    old, new = (json.dumps(f"{side}/{path}", ensure_ascii=False) for side in "ab")
    lines = split_lines(source)
    header = f"diff --git {old} {new}\nnew file mode 100644\n--- /dev/null\n+++ {new}\n"
    ending = "" if source.endswith("\n") else "\n\\ No newline at end of file\n"
    return f"{header}@@ -0,0 +1,{len(lines)} @@\n{''.join(f'+{line}' for line in lines)}{ending}"


def _listed(title: str, lines: list[str], total: int) -> str:
    more = [f"and {total - len(lines):,} more"] if total > len(lines) else []
    return folded(title, "\n".join(f"- {line}" for line in lines + more)) if lines else ""
