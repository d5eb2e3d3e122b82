"""Keeps each job's result under what it read, so that an edit to another file leaves it valid.

A result holds while the job, the conditions, the names and modes of all files, and the content of
the files that were read are the same. Where the reads are in doubt, every file counts as read.
"""

import functools
import hashlib
import json
import os
from collections.abc import Mapping

from fencewalk.cache import Cache, key_of
from fencewalk.change.change import Change
from fencewalk.languages.conventions import ASKS_FOR_SIZE, CODE_SUFFIXES
from fencewalk.sandbox.interface import Job, JobResult

# How many sets of read files are remembered. A review adds a few.
KEPT_SETS = 32

# Paths from the git root. None stands for every file.
Reads = frozenset[str] | None


class Results:
    def __init__(self, cache: Cache, change: Change, conditions: str) -> None:
        """`conditions` names all that a run depends on, beside its job and the change's files."""
        self._cache, self._change, self._conditions = cache, change, conditions
        self._sets_key = key_of("reads", conditions)
        self._sets = self._remembered_sets()
        # What this review's jobs have read so far. One growing set keeps the sets few.
        self._read: Reads = frozenset()
        self._digests: dict[Reads, str] = {None: change.tree_hash}
        self._entries: dict[str, str | None] = {}
        self._new_keys: list[str] = []

    def get(self, job: Job) -> JobResult | None:
        command = _command_of(job)
        for reads in (*self._sets, None):
            if data := self._cache.get(self._key(command, job, reads)):
                head, _, body = data.partition(b"\n")
                exit_code, timed_out, duration, size = json.loads(head)
                if not (timed_out and duration < job.timeout):
                    return JobResult(exit_code, timed_out, body[:size], body[size:], duration)
        return None

    def put(self, job: Job, result: JobResult) -> None:
        if result.cut_short:
            return
        self._note(result.read)
        key = self._key(_command_of(job), job, self._read)
        head = [result.exit_code, result.timed_out, result.duration, len(result.output)]
        self._cache.put(key, f"{json.dumps(head)}\n".encode() + result.output + result.report)
        self._new_keys.append(key)

    def forget_new(self) -> None:
        for key in self._new_keys:
            self._cache.drop(key)

    def _note(self, read: Reads) -> None:
        if self._read is None or read is None or any(map(self._hides_reads, read - self._read)):
            self._read = None
            return
        self._read |= read
        if self._sets[:1] != [self._read]:
            self._sets = list(dict.fromkeys([self._read, *self._sets]))[:KEPT_SETS]
            self._cache.put(self._sets_key, json.dumps(list(map(sorted, self._sets))).encode())

    def _hides_reads(self, path: str) -> bool:
        """git knows every file's content, and asking for a file's size leaves no trace."""
        if path.endswith(CODE_SUFFIXES):
            return bool(ASKS_FOR_SIZE.search(self._change.read(path) or b""))
        return path.startswith(".git/")

    def _remembered_sets(self) -> list[frozenset[str]]:
        return list(map(frozenset, json.loads(self._cache.get(self._sets_key) or "[]")))

    def _key(self, command: str, job: Job, reads: Reads) -> str:
        if reads not in self._digests:
            contents = [(path, self._entry(path)) for path in sorted(reads or ())]
            self._digests[reads] = key_of("tree", self._layout, contents)
        edits = {
            path: data
            for path, data in job.edits.items()
            if reads is None or path in reads or not self._is_only_content(path, data)
        }
        return key_of("runs", self._conditions, command, self._digests[reads], _digests(edits))

    def _is_only_content(self, path: str, data: bytes | None) -> bool:
        """Whether an edit, as of a README on the base, is unseen by whatever does not read it."""
        kind = type(data).__name__
        is_alike = (self._entry(path) or "").startswith(kind) and kind != "Symlink"
        return is_alike and not path.endswith(CODE_SUFFIXES)

    def _entry(self, path: str) -> str | None:
        if path not in self._entries:
            self._entries[path] = _digest(self._change.entry(path))
        return self._entries[path]

    @functools.cached_property
    def _layout(self) -> str:
        """All that a job can learn of the tree without reading a file, but for sizes."""
        entries = []
        for path in self._change.paths:
            file = f"{self._change.tree}/{path}"
            is_link = os.path.islink(file)
            entries.append((path, os.readlink(file) if is_link else os.access(file, os.X_OK)))
        return key_of("layout", entries)


def identity_of(job: Job) -> str:
    """Equal for jobs that do the same, whatever their time limits."""
    return key_of("job", _command_of(job), _digests(job.edits))


def _command_of(job: Job) -> str:
    return key_of("command", job.argv, job.cwd, dict(job.env), job.repeat, _digests(job.inputs))


def _digests(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {path: _digest(data) for path, data in files.items()}


def _digest(data: bytes | None) -> str | None:
    """The type of the bytes carries the file's mode."""
    return None if data is None else f"{type(data).__name__} {hashlib.sha256(data).hexdigest()}"
