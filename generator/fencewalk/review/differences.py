"""What behaves differently now: a row for each difference, and a finding for each suspect."""

from collections.abc import Sequence

from fencewalk.languages.variants import Function
from fencewalk.record import Record
from fencewalk.record.differences import Compared, Difference
from fencewalk.record.gaps import Finding, OfferedTest
from fencewalk.render.wording import difference_summary
from fencewalk.review.bench import Bench
from fencewalk.review.gaps.mutants import lasting_id
from fencewalk.review.offer import DifferenceDraft, judge_differences
from fencewalk.review.suite import Suite
from fencewalk.search.differences import Shifted
from fencewalk.search.leads import Lead
from fencewalk.search.loop import Search
from fencewalk.search.naming import wording_of

MAX_SUSPECTS = 3
MAX_ROWS = 8
# Where the gate refuses a suspect's test, another suspect or its next best test gets a turn.
ATTEMPTS = 3


def enter_differences(
    bench: Bench, suite: Suite, search: Search, functions: Sequence[Function], record: Record
) -> None:
    rows = _enter_suspects(bench, suite, search, record)
    for one in search.differences():
        steady = [
            lead for lead in one.leads if search.notebook.is_steady(lead.entry, lead.contrast)
        ]
        if one.sort != "suspect" and steady:
            rows.append(_row(search, one, steady[0]))
    record.differences += list({row.call: row for row in rows[::-1]}.values())[::-1][:MAX_ROWS]
    _enter_effort(search, functions, record)


def _enter_suspects(bench: Bench, suite: Suite, search: Search, record: Record) -> list[Difference]:
    """A suspect whose test does not pass the gate is not shown: it may be luck."""
    suspects = [one for one in search.differences() if one.sort == "suspect"]
    waiting = _turns(suspects)
    proven: dict[int, tuple[Lead, OfferedTest]] = {}
    for _ in range(ATTEMPTS):
        tried: dict[int, tuple[Lead, DifferenceDraft]] = {}
        for turn in list(waiting):
            rank, lead = turn
            if rank not in {*proven, *tried} and len(proven) + len(tried) < MAX_SUSPECTS:
                waiting.remove(turn)
                if code := _test_for(search, suspects[rank], lead):
                    is_new = suspects[rank].shift == "new crash"
                    tried[rank] = lead, DifferenceDraft(code, lead.entry.script.test, is_new)
        drafts = [draft for _, draft in tried.values()]
        decisions = judge_differences(bench, suite, drafts) if drafts else []
        for (rank, (lead, _)), decision in zip(tried.items(), decisions, strict=True):
            if decision.test:
                proven[rank] = lead, decision.test
    rows = []
    for rank, (lead, test) in sorted(proven.items()):
        rows.append(_row(search, suspects[rank], lead))
        record.findings.append(_finding(suspects[rank], rows[-1], record))
        record.findings[-1].test = test
    return rows


def _turns(suspects: Sequence[Shifted]) -> list[tuple[int, Lead]]:
    """Each suspect's best scripts, with its rank. A second one waits for a few other suspects."""
    turns = [
        (rank + (MAX_SUSPECTS + 0.5) * place, rank, lead)
        for rank, one in enumerate(suspects)
        for place, lead in enumerate(one.leads[:ATTEMPTS])
    ]
    return [(rank, lead) for _, rank, lead in sorted(turns, key=lambda turn: turn[0])]


def _test_for(search: Search, shifted: Shifted, lead: Lead) -> str | None:
    name, why = wording_of(search, lead, shifted.function.name)
    return search.varier.write(lead.entry.script, lead.contrast.check, name, why)


def _row(search: Search, shifted: Shifted, lead: Lead) -> Difference:
    return Difference(
        call=search.varier.call(lead.entry.script, lead.contrast.look),
        before=lead.contrast.holds,
        after=lead.contrast.fails,
        now_crashes=shifted.shift in ("crashes", "new crash"),
        sort=shifted.sort,
        reason=shifted.reason,
    )


def _finding(shifted: Shifted, row: Difference, record: Record) -> Finding:
    path, line = shifted.cause
    taken = {finding.id for finding in record.findings}
    return Finding(
        id=lasting_id("difference", [path, shifted.function.name, shifted.shift], taken),
        kind="difference",
        headline=True,
        path=path,
        line=line,
        end_line=line,
        summary=difference_summary(row),
        difference=row,
    )


def _enter_effort(search: Search, functions: Sequence[Function], record: Record) -> None:
    compared = record.compared = record.compared or Compared()
    entries = [entry for entry in search.notebook.entries.values() if entry.on_base]
    reached = {function for entry in entries for function in entry.ran}
    compared.inputs += len(entries)
    for function in functions:
        if not function.is_new:
            (compared.functions if function in reached else compared.left_out).append(function.name)
    if compared.left_out:
        compared.reason = (
            "The budget ran out."
            if search.was_cut_short
            else "No call to them was found that runs on both versions."
        )
