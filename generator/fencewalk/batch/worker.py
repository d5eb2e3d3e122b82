"""Each review gets a process of its own, so that whatever ends it ends nothing else."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable

from fencewalk.batch.entry import Entry, Outcome, failure
from fencewalk.cache import Cache
from fencewalk.errors import FencewalkError, WaitingForReplies
from fencewalk.models import open_models
from fencewalk.record import Record
from fencewalk.review.scrub import Scrubber
from fencewalk.review.store import cache_folder
from fencewalk.text import shorten, utf8

POLL_SECONDS = 0.2
SECONDS_TO_CLEAN_UP = 30
# As for the command line: imports and reports make many objects and little garbage.
_START = f"import gc; gc.set_threshold(50_000); from {__name__} import main; main(); gc.freeze()"
_COMMAND = (sys.executable, "-P", "-c", _START)


def review_apart(entry: Entry, is_cancelled: Callable[[], bool]) -> Outcome:
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as log:
        # In a session of its own it hears Ctrl-C once, through the end of its input.
        process = subprocess.Popen(
            _COMMAND, stdin=subprocess.PIPE, stdout=answer, stderr=log, start_new_session=True
        )
        assert process.stdin
        with contextlib.suppress(BrokenPipeError), process.stdin as lifeline:
            pickle.dump(entry, lifeline)
            lifeline.flush()
            while not _ends(process, POLL_SECONDS) and not is_cancelled():
                pass
        if not _ends(process, SECONDS_TO_CLEAN_UP):
            process.kill()
        status = process.wait()
        answer.seek(0)
        log.seek(0)
        if status == 0:
            outcome: Outcome = pickle.load(answer)
            return outcome
        last_words = shorten(utf8(log.read()).strip().rpartition("\n")[2], 300)
    cause = f"signal {-status}" if status < 0 else f"status {status}"
    return failure(entry, f"The review's process ended with {cause}. {last_words}".strip())


def _ends(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def ask_question(entry: Entry, record: Record, cache: Cache | None = None) -> None:
    if not entry.question:
        return
    options = entry.options
    passed = {name: os.environ.get(name, "") for name in options.pass_env}
    redact = Scrubber(options.repo, (), passed).redact
    if models := open_models(
        record, redact=redact, cache=cache, offline=options.offline, exchange=options.exchange
    ):
        models.ask([entry.question])


def main() -> None:
    entry = pickle.load(sys.stdin.buffer)
    lifeline, answer = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    threading.Thread(target=_stop_with_batch, args=(lifeline,), daemon=True).start()
    with os.fdopen(answer, "wb") as file:
        pickle.dump(_attempt(entry), file)


def _stop_with_batch(lifeline: int) -> None:
    """The pipe also closes when the batch is killed outright."""
    os.read(lifeline, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _attempt(entry: Entry) -> Outcome:
    from fencewalk.review.pipeline import run_review

    options = entry.options
    try:
        _check_interpreter(entry)
        record = run_review(options)
        if record.status == "interrupted":
            return failure(entry, "The review was interrupted.")
        if entry.question:
            cache = None if options.fresh else cache_folder(options.repo)
            ask_question(entry, record, Cache(cache))
    except WaitingForReplies:
        return Outcome("waiting")
    except FencewalkError as error:
        return failure(entry, str(error))
    return Outcome("recorded", record)


def _check_interpreter(entry: Entry) -> None:
    """An interpreter starts outside the sandbox, so a manifest may not bring its own."""
    from fencewalk.languages.python.interpreter import find_interpreter

    python, home = entry.options.python, entry.home
    if python and python != sys.executable and home and (home / ".git").exists():
        find_interpreter(home, "", python)
