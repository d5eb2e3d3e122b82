"""Sets a review up: the change, its settings, its projects, the sandbox and the models."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from fencewalk import __version__
from fencewalk.cache import Cache
from fencewalk.change import edits_to, open_change
from fencewalk.change.change import Change, ChangedFile
from fencewalk.change.metadata import metadata_beside
from fencewalk.errors import BadInput, CannotReview
from fencewalk.languages.interface import Hints, Project
from fencewalk.languages.registry import find_projects, language_of, role_of
from fencewalk.models import open_models
from fencewalk.record import Record
from fencewalk.record.inputs import ChangeInfo, FileInfo, Note, Setup
from fencewalk.review.bench import Bench
from fencewalk.review.options import Options, load_settings
from fencewalk.review.progress import Progress
from fencewalk.review.results import Results
from fencewalk.review.scrub import Scrubber
from fencewalk.review.state import Review
from fencewalk.review.store import cache_folder
from fencewalk.review.suite import Suite, Versions, suite_for
from fencewalk.sandbox import is_remote, open_sandbox, require_posix
from fencewalk.sandbox.interface import Checkpoint, Edits, Sandbox
from fencewalk.sandbox.local import local_slots
from fencewalk.text import decode, read_input, read_text, shorten

DEFAULT_BUDGET = 300
REMOTE_JOBS = 24
MAX_ISSUE_BYTES = 1_000_000
MAX_KEPT_TEXT = 400_000


@contextlib.contextmanager
def open_review(options: Options, progress: Progress) -> Iterator[Review]:
    """Nothing has run yet when it yields."""
    require_posix()
    _check(options)
    issue = ""
    if options.issue:
        issue = read_text(options.issue, what="an issue", limit=MAX_ISSUE_BYTES)
    claim_test = b""
    if options.claim_test:
        claim_test = read_input(options.claim_test, what="a claim test", limit=MAX_ISSUE_BYTES)
    with contextlib.ExitStack() as stack:
        change = stack.enter_context(
            open_change(
                options.repo,
                base=options.base,
                head=options.head,
                patch=options.patch,
                diff=options.diff,
            )
        )
        record = new_record(change, issue + decode(claim_test))
        settings, notes = load_settings(change, options.config)
        options = replace(
            options,
            budget=options.budget or settings.budget or DEFAULT_BUDGET,
            skip=tuple(dict.fromkeys([*options.skip, *settings.skip])),
            test_command=options.test_command or settings.test_command,
            runner_args=options.runner_args or tuple(settings.test_args),
        )
        reference, to_reference = _reference(options, change)
        found = find_projects(
            change,
            Hints(
                options.python,
                options.runner_args,
                is_remote(options.sandbox),
                options.test_command,
            ),
            has_claim=bool(options.issue or options.claim_test),
            claim_test=options.claim_test.name if options.claim_test else "",
        )
        notes += [Note(topic="tests", text=str(problem)) for problem in found.problems]
        cache = Cache(None if options.fresh else cache_folder(change.checkout))
        checkpoint = _checkpoint(options, change, found.projects)
        scrubber = Scrubber.of(change, checkpoint)
        models = open_models(
            record,
            redact=scrubber.redact,
            cache=cache,
            say=progress.say,
            offline=options.offline,
            exchange=options.exchange,
            model_tokens=options.model_tokens,
            model_dollars=options.model_dollars,
        )
        sandbox = stack.enter_context(contextlib.closing(_sandbox(options, checkpoint)))
        record.setup = _setup(options, sandbox, reference)
        record.not_checked += notes + _isolation_notes(options, sandbox)
        # A service's state is in no hash. Only an exchange, which must resume, trusts such runs.
        is_cached = options.exchange or not options.allow_network
        conditions = _conditions(options, change, found.projects, sandbox, checkpoint)
        bench = Bench(
            sandbox,
            Results(cache if is_cached else Cache(), change, conditions),
            scrubber,
            record.runs,
            budget=record.setup.budget,
            hints=cache,
            progress=progress,
        )
        try:
            yield Review(
                options=options,
                change=change,
                suites=_suites(change, found.projects, record.not_checked),
                bench=bench,
                record=record,
                issue=issue,
                models=models,
                reference=to_reference,
                settings=settings,
                cache=cache,
            )
        except CannotReview:
            bench.forget_new_runs()
            raise


def _check(options: Options) -> None:
    if options.head and options.patch:
        raise BadInput("Give --head or --patch, not both.")
    if not is_remote(options.sandbox) and (options.image or options.setup):
        raise BadInput("--image and --setup build a remote sandbox. Add --sandbox nebius.")
    if is_remote(options.sandbox) and options.offline:
        raise BadInput(
            f"--sandbox {options.sandbox} needs the network. "
            "Drop --offline, or use a local sandbox."
        )
    if unset := [name.partition("=")[0] for name in options.pass_env if name not in os.environ]:
        raise BadInput(
            f"--pass-env takes the name of a variable that is set. Run `export {unset[0]}=...`, "
            f"then give `--pass-env {unset[0]}`."
        )


def _reference(options: Options, change: Change) -> tuple[str | None, Edits | None]:
    if options.reference_patch:
        with open_change(change.checkout, base=change.base, patch=options.reference_patch) as fix:
            paths = {*change.to_base(), *fix.to_base()}
            return None, change.real_edits({path: fix.entry(path) for path in sorted(paths)})
    return edits_to(change, options.reference) if options.reference else (None, None)


def _checkpoint(options: Options, change: Change, projects: Sequence[Project]) -> Checkpoint:
    environments = [project.environment for project in projects]
    return Checkpoint(
        tree=change.tree,
        checkout=change.checkout,
        mounts=tuple(dict.fromkeys(path for one in environments for path in one.mounts)),
        caches=tuple(dict.fromkeys(path for one in environments for path in one.caches)),
        network=options.allow_network,
        passed_env={name: os.environ[name] for name in options.pass_env},
        git=metadata_beside(change.tree),
    )


def _sandbox(options: Options, checkpoint: Checkpoint) -> Sandbox:
    slots = options.jobs or _default_jobs(options)
    return open_sandbox(
        options.sandbox, checkpoint, slots=slots, image=options.image, setup=options.setup
    )


def _default_jobs(options: Options) -> int:
    if options.shares_a_service:
        return 1
    return REMOTE_JOBS if is_remote(options.sandbox) else local_slots()


def _setup(options: Options, sandbox: Sandbox, reference: str | None) -> Setup:
    return Setup(
        sandbox=sandbox.name,
        isolated=sandbox.isolated,
        network=options.allow_network,
        passed_env=list(options.pass_env),
        jobs=sandbox.slots,
        budget=options.budget or DEFAULT_BUDGET,
        offline=options.offline,
        skipped=list(options.skip),
        reference=reference,
        test_command=options.test_command,
    )


def _isolation_notes(options: Options, sandbox: Sandbox) -> list[Note]:
    texts = []
    if not sandbox.isolated:
        texts.append(
            "The tests ran in plain copies, as asked. They were not isolated: "
            "they could reach the network and this machine's files."
        )
    elif options.allow_network:
        texts.append("The tests could reach the network (--allow-network).")
    if not options.may_invent_inputs:
        texts.append(
            "No search and no model's test was run: a call that nobody wrote could do harm "
            "outside the sandbox. Add --allow-invented-inputs to run them."
        )
    if options.pass_env:
        texts.append(
            f"The tests were given {', '.join(options.pass_env)}; the values are redacted."
        )
    return [Note(topic="isolation", text=text) for text in texts]


def _conditions(
    options: Options,
    change: Change,
    projects: Sequence[Project],
    sandbox: Sandbox,
    checkpoint: Checkpoint,
) -> str:
    """All that a run depends on, beside its job and the change's files."""
    parts = [
        [__version__, str(change.checkout)],
        [project.environment.fingerprint for project in projects],
        [sandbox.name, options.image, options.setup, checkpoint.network, checkpoint.passed_env],
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _suites(change: Change, projects: Sequence[Project], notes: list[Note]) -> list[Suite]:
    """Each changed file goes to the innermost project of its language."""
    versions = Versions(change)
    suites = [Suite(project, versions) for project in projects]
    for file in versions.files("source"):
        able = [suite for suite in suites if suite.project.speaks(file.path)]
        if able and file.after is not None:
            suite = max(able, key=lambda suite: suite.project.depth_over(file.path))
            if refusal := suite.runner.refusal(file.path):
                notes.append(Note(topic="unmeasured", text=refusal, path=file.path))
            else:
                suite.sources.append(file)
        elif file.after is not None:
            notes.append(Note(topic="unmeasured", text="No runner tests it.", path=file.path))
    for file in versions.files("test", "harness"):
        owner = suite_for(suites, file.path)
        for suite in [owner] if owner else suites:
            suite.test_files.append(file)
    return suites


def new_record(change: Change, claim: str) -> Record:
    """The same change and claim get the same id, so a second review replaces the first."""
    digest = hashlib.sha256(f"{change.base}{change.diff}{claim}".encode(errors="replace"))
    slug = "-".join(re.findall(r"[a-z0-9]+", change.head_label.lower()))[:40].strip("-")
    subject = change.description.strip().partition("\n")[0]
    files = [_describe(change, file) for file in change.files]
    return Record(
        id=f"{slug or 'change'}-{digest.hexdigest()[:8]}",
        title=shorten(subject or change.head_label, 120),
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        change=ChangeInfo(
            repository=change.checkout.name,
            base=change.base,
            base_label=change.base_label,
            head=change.head,
            head_label=change.head_label,
            description=change.description,
            diff=change.diff,
            files=files,
        ),
        not_checked=[*change.notes, *_left_out(files, {note.path for note in change.notes})],
    )


def _describe(change: Change, file: ChangedFile) -> FileInfo:
    role, language = role_of(change, file), language_of(file.path)
    return FileInfo(
        path=file.path,
        old_path=file.old_path,
        status=file.status,
        role=role,
        language=language.name if language else None,
        lines=sorted(file.lines),
        head_text=_text(file.after) if role in ("source", "test") else None,
    )


def _text(content: bytes | None) -> str | None:
    try:
        return content.decode() if content and len(content) <= MAX_KEPT_TEXT else None
    except UnicodeDecodeError:
        return None


def _left_out(files: list[FileInfo], noted: set[str | None]) -> list[Note]:
    reasons = {file.path: _reason(file) for file in files if file.path not in noted}
    return [Note(topic="file", text=text, path=path) for path, text in reasons.items() if text]


def _reason(file: FileInfo) -> str:
    if file.role in ("test", "harness"):
        return ""
    if file.status == "deleted":
        return "Deleted, so there is nothing to mutate."
    if file.role == "generated":
        return "A generated file."
    if file.role == "other":
        return "Not product code." if file.language else "Not in a language that fencewalk knows."
    return ""
