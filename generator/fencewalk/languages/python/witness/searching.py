"""Run the search jobs, and turn what they found into tests, diagnoses and differences."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import decode_source

from fencewalk.languages.interface import (
    Candidate,
    RunJobs,
    Search,
    SearchRequest,
    Selection,
    Target,
)
from fencewalk.languages.python import layout
from fencewalk.languages.python.runners.guest import GuestRunner
from fencewalk.languages.python.witness import phrases
from fencewalk.languages.python.witness.found import Event, Found, read_events
from fencewalk.languages.python.witness.jobs import BASE, plan_jobs
from fencewalk.languages.python.witness.writing import write_test
from fencewalk.record.base import file_of
from fencewalk.record.differences import Difference
from fencewalk.record.gaps import Witness

DIFFERENCES = 6


def search(runner: GuestRunner, request: SearchRequest, run: RunJobs) -> Search:
    targets, seconds = request.targets, request.seconds
    results = run(plan_jobs(runner, request))
    events = list(read_events(results))
    left = int(seconds - max((result.duration for result in results), default=0))
    if (unreached := _unreached(targets, events)) and left >= seconds / 2:
        rest = replace(request, targets=unreached, seconds=left)
        events += read_events(run(plan_jobs(runner, rest, widely=True)))
    groups = list(dict.fromkeys(target.group for target in targets))
    places = {target.id: groups.index(target.group) for target in targets}
    found = sorted(
        (event.witness for event in events if event.witness),
        key=lambda one: (not one.is_existing, one.score + places.get(one.rival, 0) / 5),
    )
    searched = {event.searched.rival: event.searched for event in events if event.searched}
    crashed = any(event.crashed for event in events)
    by_id = {target.id: target for target in targets}
    candidates = [_candidate(runner, one, by_id[one.rival]) for one in found if one.rival in by_id]
    return Search(
        candidates=tuple(filter(None, candidates)),
        diagnoses={
            one.id: phrases.diagnose(searched.get(one.id), crashed=crashed) for one in targets
        },
        differences=_differences(runner, [one for one in found if one.rival == BASE], run, seconds),
    )


def _unreached(targets: Sequence[Target], events: Sequence[Event]) -> list[Target]:
    """Those of the groups for which the nearest tests gave no public way in."""
    searched = [event.searched for event in events if event.searched]
    reached = {one.rival for one in searched if one.inputs or one.hangs or one.cut_short}
    groups = {target.group for target in targets if target.id in reached}
    return [target for target in targets if target.group not in groups]


def _candidate(runner: GuestRunner, found: Found, target: Target) -> Candidate | None:
    name = phrases.name_test(found, target.mutation.symbol)
    written = _test_file(runner, found, name, target.mutation.path)
    if written is None:
        return None
    on_change, on_mutant = phrases.outcomes(found)
    witness = Witness(
        call=phrases.call_text(found),
        on_change=on_change,
        on_mutant=on_mutant,
        technique=found.script.technique,
        seed_test=found.script.frame.test or None,
    )
    return Candidate(target.id, witness, *written)


def _test_file(
    runner: GuestRunner, found: Found, name: str, changed: str
) -> tuple[str, str] | None:
    """A path beside the seed, so that the same conftest serves it, and the file's text."""
    seed = file_of(found.test.frame.test)
    near = seed or next(iter(runner.nearest_tests([changed])), None)
    package = layout.import_name(runner.change, changed)[1].partition(".")[0]
    try:
        seed_file = decode_source(runner.change.read(seed) or b"") if seed else ""
        source = write_test(found.test, name, seed_file, {package, seed.partition("/")[0]})
    except (SyntaxError, ValueError):
        return None
    if fitted := runner.in_own_style(source):
        return runner.new_test_path(near, name.removeprefix("test_")), fitted
    return None


def _differences(
    runner: GuestRunner, found: list[Found], run: RunJobs, seconds: float
) -> tuple[Difference, ...]:
    """The search only imitates the base. Keep the rows whose "before" holds on the real one."""
    changed = next((file.path for file in runner.change.files if file.path.endswith(".py")), "")
    rows: dict[str, tuple[Found, bytes]] = {}
    for number, one in enumerate(found):
        if written := _test_file(runner, one, f"test_before_{number}", changed):
            rows[written[0]] = one, written[1].encode()
    if not rows:
        return ()
    edits = {**runner.change.to_base(), **{path: source for path, (_, source) in rows.items()}}
    # Other decoys than the search's, so that no row depends on a secret.
    edits |= runner.change.secrets.decoy_edits("gate")
    job = runner.job(Selection(tuple(rows)), edits)
    # Another hash seed, or the order of a set would pass for behaviour.
    job = replace(job, timeout=seconds, env={**job.env, "PYTHONHASHSEED": "1"})
    passed = {file_of(test) for test in runner.read_report(run([job])[0]).passed}
    differences = {}
    for one in (one for path, (one, _) in rows.items() if path in passed):
        after, before = phrases.outcomes(one)
        crashes = one.ours.startswith("!") and not one.theirs.startswith("!")
        call = phrases.call_text(one)
        differences[call] = Difference(call=call, before=before, after=after, now_crashes=crashes)
    return tuple(sorted(differences.values(), key=lambda row: not row.now_crashes)[:DIFFERENCES])
