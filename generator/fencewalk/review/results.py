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

# How many sets of read files are remembered for a job.
KEPT_SETS = 4

# Paths from the git root. None stands for every file.
Reads = frozenset[str] | None


class Results:
    def __init__(self, cache: Cache, change: Change, conditions: str) -> None:
        """`conditions` names all that a run depends on, beside its job and the change's files."""
        self._cache, self._change, self._conditions = cache, change, conditions
        self._entries: dict[str, str | None] = {}
        self._hiding: dict[str, bool] = {}
        self._new_keys: list[str] = []

    def get(self, job: Job) -> JobResult | None:
        name = self._name_of(job)
        for reads in (*self._remembered_sets(name), None):
            if data := self._cache.get(self._key(name, job, reads)):
                head, _, body = data.partition(b"\n")
                exit_code, timed_out, duration, size = json.loads(head)
                if not (timed_out and duration < job.timeout):
                    return JobResult(exit_code, timed_out, body[:size], body[size:], duration)
        return None

    def put(self, job: Job, result: JobResult) -> None:
        if result.cut_short:
            return
        name, reads = self._name_of(job), result.read
        edits_hide = any(_asks_for_size(path, data) for path, data in job.edits.items())
        if reads is None or edits_hide or any(map(self._hides_reads, reads)):
            reads = None
        else:
            sets = list(dict.fromkeys([reads, *self._remembered_sets(name)]))[:KEPT_SETS]
            self._cache.put(name, json.dumps(list(map(sorted, sets))).encode())
        key = self._key(name, job, reads)
        head = [result.exit_code, result.timed_out, result.duration, len(result.output)]
        self._cache.put(key, f"{json.dumps(head)}\n".encode() + result.output + result.report)
        self._new_keys.append(key)

    def forget_new(self) -> None:
        for key in self._new_keys:
            self._cache.drop(key)

    def _hides_reads(self, path: str) -> bool:
        """git knows every file's content, and asking for a file's size leaves no trace."""
        if path.endswith(CODE_SUFFIXES) and path not in self._hiding:
            self._hiding[path] = _asks_for_size(path, self._change.read(path))
        return self._hiding.get(path, path.startswith(".git/"))

    def _remembered_sets(self, name: str) -> list[frozenset[str]]:
        return list(map(frozenset, json.loads(self._cache.get(name) or "[]")))

    def _name_of(self, job: Job) -> str:
        """All that decides its result, whatever it reads. Its sets of reads are kept under this."""
        edits = {p: data for p, data in job.edits.items() if not self._is_only_content(p, data)}
        return key_of("reads", self._conditions, _command_of(job), _digests(edits))

    def _key(self, name: str, job: Job, reads: Reads) -> str:
        """A file counts as the job sees it: a run on the base outlasts edits to the change."""
        edits = _digests(job.edits)
        if reads is None:
            return key_of("runs", name, self._change.tree_hash, edits)
        seen = {path: edits[path] if path in edits else self._entry(path) for path in reads}
        return key_of("runs", name, self._layout, seen)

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


def _asks_for_size(path: str, data: bytes | None) -> bool:
    return path.endswith(CODE_SUFFIXES) and bool(ASKS_FOR_SIZE.search(data or b""))


def _command_of(job: Job) -> str:
    return key_of("command", job.argv, job.cwd, dict(job.env), job.repeat, _digests(job.inputs))


def _digests(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {path: _digest(data) for path, data in files.items()}


def _digest(data: bytes | None) -> str | None:
    """The type of the bytes carries the file's mode."""
    return None if data is None else f"{type(data).__name__} {hashlib.sha256(data).hexdigest()}"
