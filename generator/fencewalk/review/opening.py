"""Sets a review up: the change, its settings, its projects, the sandbox and the models."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fencewalk import __version__
from fencewalk.change import Change, edits_to, open_change
from fencewalk.change.metadata import metadata_beside
from fencewalk.errors import BadInput, CannotReview
from fencewalk.languages.interface import Hints, Project
from fencewalk.languages.registry import find_projects, role_of
from fencewalk.models import open_models
from fencewalk.paths import is_under
from fencewalk.record.setting import Note, Setup
from fencewalk.review.bench import Bench
from fencewalk.review.cache import RunCache
from fencewalk.review.context import Context
from fencewalk.review.describe import new_record
from fencewalk.review.options import Options, Progress
from fencewalk.review.scrub import Scrubber
from fencewalk.review.settings import load_settings
from fencewalk.review.suite import Suite
from fencewalk.review.workspace import cache_folder
from fencewalk.sandbox import open_sandbox, require_posix
from fencewalk.sandbox.interface import Checkpoint, Edits, Sandbox
from fencewalk.sandbox.pool import local_slots
from fencewalk.text import decode, read_input

DEFAULT_BUDGET = 300
REMOTE_JOBS = 24
MAX_ISSUE_BYTES = 1_000_000


@contextlib.contextmanager
def open_review(options: Options, progress: Progress) -> Iterator[Context]:
    """Nothing has run yet when it yields."""
    require_posix()
    _check(options)
    issue = ""
    if options.issue:
        issue = decode(read_input(options.issue, what="an issue", limit=MAX_ISSUE_BYTES))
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
            runner_args=options.runner_args or tuple(settings.test_args),
        )
        reference, to_reference = _reference(options, change)
        found = find_projects(
            change,
            Hints(options.python, options.runner_args, remote=options.sandbox == "nebius"),
            has_claim=bool(options.issue or options.claim_test),
            claim_test=options.claim_test.name if options.claim_test else "",
        )
        notes += [Note(topic="tests", text=str(problem)) for problem in found.problems]
        cache = None if options.fresh else cache_folder(change.checkout)
        checkpoint = _checkpoint(options, change, found.projects)
        scrubber = Scrubber.of(change, checkpoint)
        models = open_models(
            record,
            redact=scrubber.redact,
            cache=cache and cache / "replies",
            say=progress.say,
            offline=options.offline,
            exchange=options.exchange,
            model_tokens=options.model_tokens,
            model_dollars=options.model_dollars,
        )
        sandbox = stack.enter_context(contextlib.closing(_sandbox(options, checkpoint)))
        record.setup = _setup(options, sandbox, reference)
        record.suites = [project.info for project in found.projects]
        record.not_checked += notes + _isolation_notes(options, sandbox)
        # A service's state is in no hash. Only an exchange, which must resume, trusts such runs.
        lasting = cache if options.exchange or not options.allow_network else None
        runs = RunCache(
            lasting and lasting / "runs",
            _world(options, change, found.projects, sandbox, checkpoint),
        )
        bench = Bench(
            sandbox,
            runs,
            scrubber,
            record.runs,
            budget=record.setup.budget,
            on_progress=progress.advance,
        )
        try:
            yield Context(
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
                say=progress.say,
                step=progress.step,
            )
        except CannotReview:
            runs.forget_new()
            raise


def _check(options: Options) -> None:
    if options.head and options.patch:
        raise BadInput("Give --head or --patch, not both.")
    if options.sandbox != "nebius" and (options.image or options.setup):
        raise BadInput("--image and --setup build a remote sandbox. Add --sandbox nebius.")
    if options.sandbox == "nebius" and options.offline:
        raise BadInput(
            "--sandbox nebius needs the network. Drop --offline, or use a local sandbox."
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
    return REMOTE_JOBS if options.sandbox == "nebius" else local_slots()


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


def _world(
    options: Options,
    change: Change,
    projects: Sequence[Project],
    sandbox: Sandbox,
    checkpoint: Checkpoint,
) -> str:
    """All that a run depends on, beside its job."""
    parts = [
        [__version__, change.tree_hash, str(change.checkout)],
        [project.environment.fingerprint for project in projects],
        [sandbox.name, options.image, options.setup, checkpoint.network, checkpoint.passed_env],
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _suites(change: Change, projects: Sequence[Project], notes: list[Note]) -> list[Suite]:
    """Each changed source file goes to the innermost project of its language."""
    suites = [Suite(project) for project in projects]
    for file in change.files:
        able = [suite for suite in suites if file.path.endswith(suite.project.suffixes)]
        if able and file.after is not None and role_of(change, file) == "source":
            suite = max(able, key=lambda suite: _depth_over(suite, file.path))
            if refusal := suite.project.refusal(file.path):
                notes.append(Note(topic="file", text=refusal, path=file.path))
            else:
                suite.sources.append(file)
    return suites


def _depth_over(suite: Suite, path: str) -> int:
    root = suite.project.info.root
    return len(root) if is_under(path, root) else -1
