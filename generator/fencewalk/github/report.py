"""A record as Markdown: for the check, the comment, the job summary and other forges."""

from collections.abc import Collection, Iterable, Iterator

from fencewalk.change.diffs import make_patch
from fencewalk.github.markup import code, fence, fit, folded, prose
from fencewalk.record import Record
from fencewalk.record.claim import Claim
from fencewalk.record.gaps import Finding, Mutant, OfferedTest
from fencewalk.render import wording
from fencewalk.text import count, printable, split_lines

# GitHub takes 65,535 characters in a check and one more in a comment. This counts bytes, to be
# safe, and leaves room for a marker.
LIMIT = 65_000
MAX_LISTED = 30
MAX_DIFF_LINES = 12
_SIGNS = {"bad": "❌", "warning": "⚠️", "good": "✅", "unknown": "⚪"}


def report(record: Record, *, page_url: str | None = None, suggested: Collection[str] = ()) -> str:
    """`suggested` holds the findings whose test is on the pull request as a suggested change."""
    return _closed([*_overview(record, page_url), *_details(record, suggested)], record)


def overview(record: Record, page_url: str | None) -> str:
    return fit(_overview(record, page_url), LIMIT)


def details(record: Record) -> str:
    return _closed(_details(record, ()), record)


def grid(test: OfferedTest) -> str:
    """What the test did when it ran, such as "passed on the change, failed on the mutant"."""
    results = ((test.result_on(tree), where) for tree, where in wording.TREES.items())
    return ", ".join(f"{result} {where}" for result, where in results if result) or "has no runs"


def _overview(record: Record, page_url: str | None) -> Iterator[str]:
    answer = wording.answer(record)
    yield f"### {_SIGNS[answer.tone]} fencewalk: {answer.text}"
    yield prose(record.error, 2000)
    if record.claim:
        yield _claim(record.claim)
    facts = [wording.tally(record)] if record.mutants else []
    if record.change and record.change.head:
        facts.append(f"commit {code(record.change.head[:10])}")
    if record.setup and not record.setup.isolated:
        facts.append("run without isolation")
    if page_url:
        facts.append(f"[the full page](<{page_url}>)")
    yield " · ".join(facts)


def _claim(claim: Claim) -> str:
    basis = f" Checked with {wording.BASES[claim.basis]}." if claim.basis else ""
    return f"**Claim: {wording.VERDICTS[claim.verdict]}.** {prose(claim.rule)}{basis}"


def _closed(blocks: Iterable[str], record: Record) -> str:
    """Ends with what was not checked, which long findings must not crowd out."""
    notes = [
        f"{code(note.path)}: {prose(note.text)}" if note.path else prose(note.text)
        for note in record.not_checked[:MAX_LISTED]
    ]
    total = len(record.not_checked)
    ending = fit([_listed(f"Not checked ({total:,})", notes, total)], LIMIT // 3)
    return f"{fit(blocks, LIMIT - len(ending.encode()))}\n{ending}".rstrip() + "\n"


def _details(record: Record, suggested: Collection[str]) -> Iterator[str]:
    if record.claim and record.claim.verdict == "refuted":
        for test in record.claim.tests[:3]:
            yield folded("The test of the claim", _patch(test.path, test.source))
    for finding in record.headlines[:MAX_LISTED]:
        yield from _finding(record, finding, finding.id in suggested)
    rest = record.headlines[MAX_LISTED:] + [one for one in record.findings if not one.headline]
    lines = [f"{_place(one)} {prose(f'{one.summary} {one.caveat}')}" for one in rest[:MAX_LISTED]]
    yield _listed(count(len(rest), "other finding"), lines, len(rest))


def _finding(record: Record, finding: Finding, is_suggested: bool) -> Iterator[str]:
    yield f"#### {_place(finding)}\n\n{prose(finding.summary)}"
    if mutant := record.mutant(finding.mutant):
        yield fence(_edit(mutant), "diff")
    if (seen := finding.witness) and seen.call not in finding.summary:
        outcomes = f"{seen.on_change} on the change, and {seen.on_mutant} on the mutant."
        yield f"{code(seen.call)} {prose(outcomes)}"
    yield prose(finding.caveat)
    if triage := finding.triage:
        opinion = f"{wording.triage_caption(triage)}. {triage.explanation}"
        yield f"A model's opinion: {prose(opinion)}"
    if test := finding.test:
        yield f"**A test for it** {grid(test)}. {wording.pins_caption(test)}"
        if is_suggested:
            yield "It is on this pull request as a suggested change."
        else:
            yield _patch(test.path, test.source)
    for probe in record.board.probes if record.board else ():
        if probe.id == finding.probe:
            if not finding.test:
                yield folded("The test that fails", _patch(probe.path, probe.source))
            if probe.fix:
                yield folded("A fix that makes it pass", fence(probe.fix.patch, "diff"))
            break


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
    patch = make_patch(path, None, source.encode())
    return f"Copy this into `git apply`:\n\n{fence(patch, 'diff')}"


def _listed(title: str, lines: list[str], total: int) -> str:
    more = [f"and {total - len(lines):,} more"] if total > len(lines) else []
    return folded(title, "\n".join(f"- {line}" for line in lines + more)) if lines else ""
