"""A record as Markdown: for the check, the comment, the job summary and other forges."""

import re
from collections.abc import Collection, Iterable, Iterator

from fencewalk.record.gaps import Finding, MutantInfo
from fencewalk.record.migrations import new_file_patch
from fencewalk.render import wording
from fencewalk.render.differences import HEADING, REWRITTEN, SORTS, opinion_on
from fencewalk.render.view import FindingView, View
from fencewalk.text import count, printable, shorten, split_lines

# GitHub takes 65,535 characters in a check and one more in a comment. This counts bytes, to be
# safe, and leaves room for a marker.
LIMIT = 65_000
MAX_LISTED = 30
MAX_OPEN = 5
MAX_DIFF_LINES = 12
_SIGNS = {"bad": "❌", "warning": "⚠️", "good": "✅", "unknown": "⚪"}
_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_SYNTAX = re.compile(r"[\\`*_\[\]<>&~|$#]|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds mentions, references and addresses after rendering, so a backslash does not stop it.
_LINKED = re.compile(r"@|#|:(?=//)|www(?=\.)|gh(?=-\d)", re.IGNORECASE)
_LEFT_OUT = "*Some of this review is left out for size. The full page has all of it.*"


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
            yield folded("The test of the claim", _patch(new_file_patch(test.path, test.source)))
    for finding in view.leading[:MAX_LISTED]:
        yield from _finding(view.describe(finding), finding.id in suggested)
    yield from _dismissed(view)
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
    yield from _differences(view)


def _finding(shown: FindingView, is_suggested: bool) -> Iterator[str]:
    finding = shown.finding
    yield f"#### {_place(finding)}\n\n{prose(shown.summary)}"
    if shown.source:
        lines = [line[:300] for _, line in shown.source] + ["…"] * bool(shown.lines_left_out)
        yield fence("\n".join(lines), "")
    if shown.edit:
        yield fence(_edit(shown.edit), "diff")
    yield prose(shown.witness, 1000)
    yield prose(shown.question)
    yield prose(shown.caveat)
    yield prose(shown.opinion, 1000)
    if test := finding.test:
        where, results = prose(wording.place_caption(test)), wording.grid_caption(test)
        yield f"**A test for it,** {where}, {results}. {wording.pins_caption(test)}"
        if is_suggested:
            yield "It is on this pull request as a suggested change."
        else:
            yield _patch(test.patch)
    elif probe := shown.probe:
        yield folded("The test that fails", _patch(new_file_patch(probe.path, probe.source)))
    if shown.fix:
        yield folded("A fix that makes it pass", fence(shown.fix.patch, "diff"))


def _differences(view: View) -> Iterator[str]:
    found = view.differences
    if found:
        yield f"#### {HEADING}"
    rows = [
        f"{code(row.call)} {prose(f'now {row.after}', 200)}; without the change it "
        + prose(f"{row.before}. {SORTS[row.sort]}. {row.reason} {opinion_on(row)}", 800)
        for row in found.rows[:MAX_LISTED]
    ]
    yield _listed(f"Other calls that differ ({len(found.rows):,})", rows, len(found.rows))
    if found.rewritten:
        yield REWRITTEN
        rows = [f"{code(one.test)}: {code(one.failure)}" for one in found.rewritten[:MAX_OPEN]]
        yield _list(rows, len(found.rewritten))
    yield prose(found.effort)


def _dismissed(view: View) -> Iterator[str]:
    if findings := view.self_dismissed:
        yield "#### Dismissed by this change itself"
        rows = [
            f"{_place(one)} {prose(one.summary)} Its reason: {prose(one.dismissal.reason)}"
            for one in findings[:MAX_LISTED]
            if one.dismissal
        ]
        yield _list(rows, len(findings))


def _place(finding: Finding) -> str:
    return code(f"{finding.path}:{finding.line}")


def _edit(mutant: MutantInfo) -> str:
    lines = []
    for sign, text in (("-", mutant.before), ("+", mutant.after)):
        whole = split_lines(text)
        lines += [sign + line.rstrip("\r\n")[:300] for line in whole[:MAX_DIFF_LINES]]
        lines += [f"{sign}…"] * (len(whole) > MAX_DIFF_LINES)
    return "\n".join(lines)


def _patch(patch: str) -> str:
    if (
        len(patch) > LIMIT // 2
        or "\nGIT binary patch\n" in patch
        or printable(patch) != patch.replace("\r\n", "\n")
    ):
        return "The test cannot be shown here as it is. `fencewalk apply` takes it from the record."
    if "\r\n" in patch:  # A comment would lose the file's line ends.
        return f"`fencewalk apply` adds it:\n\n{fence(patch, 'diff')}"
    return f"Copy this into `git apply`:\n\n{fence(patch, 'diff')}"


def _listed(title: str, lines: list[str], total: int) -> str:
    return folded(title, _list(lines, total)) if lines else ""


def _list(lines: list[str], total: int) -> str:
    more = [f"and {total - len(lines):,} more"] if total > len(lines) else []
    return "\n".join(f"- {line}" for line in lines + more)


def one_line(text: str, limit: int) -> str:
    return shorten(printable(text[: limit * 10]), limit)


def prose(text: str, limit: int = 600) -> str:
    """One line of text, in which only code in backticks keeps its meaning."""
    line = one_line(text, limit)
    parts, end = [], 0
    for span in _SPAN.finditer(line):
        parts += [_plain(line[end : span.start()]), code(span[2], limit)]
        end = span.end()
    return _LIST_NUMBER.sub(r"\1\\\2", "".join([*parts, _plain(line[end:])]))


def code(text: str, limit: int = 300) -> str:
    line = one_line(text, limit) or " "
    ticks = _ticks(line, at_least=1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def fence(text: str, language: str) -> str:
    body = printable(text).removesuffix("\n")
    ticks = _ticks(body, at_least=3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def folded(title: str, body: str) -> str:
    """`title` is HTML, so it must be our own words."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def fit(blocks: Iterable[str], limit: int) -> str:
    """As many whole blocks as `limit` bytes hold. A cut block could leave a fence open."""
    room = limit - len(_LEFT_OUT) - 1
    kept, complete = [], True
    for block in filter(None, blocks):
        size = len(block.encode()) + 2
        if size <= room:
            kept.append(block)
            room -= size
        else:
            complete = False
    return "\n\n".join(kept if complete else [*kept, _LEFT_OUT]) + "\n"


def _plain(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", _LINKED.sub("\\g<0>\u200b", text))


def _ticks(text: str, *, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)
