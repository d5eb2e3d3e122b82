"""Finished runs, kept by content, so that running a review again resumes it."""

import hashlib
import json
import zlib
from pathlib import Path

from fencewalk.files import write_atomically
from fencewalk.sandbox.interface import Job, Result


class RunCache:
    def __init__(self, folder: Path | None, world: str) -> None:
        """`world` names all that a run depends on beside its job. With no folder, nothing lasts."""
        self._folder = folder
        self._world = world
        self._held: dict[str, Result] = {}
        self._written: list[Path] = []

    def key(self, job: Job) -> str:
        contents = [
            {path: _digest(data) for path, data in files}
            for files in (job.edits.items(), job.inputs.items())
        ]
        parts = [self._world, job.argv, job.cwd, dict(job.env), job.repeat, contents]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def get(self, key: str, timeout: float) -> Result | None:
        result = self._read(self._folder / key) if self._folder else self._held.get(key)
        if result and result.timed_out and result.duration < timeout:
            return None
        return result

    def put(self, key: str, result: Result) -> None:
        if result.cut_short:
            return
        if not self._folder:
            self._held[key] = result
            return
        head = json.dumps([result.exit_code, result.timed_out, result.duration, len(result.output)])
        self._written.append(self._folder / key)
        data = b"%s\n%s%s" % (head.encode(), result.output, result.report)
        write_atomically(self._written[-1], zlib.compress(data, 1))

    def forget_new(self) -> None:
        """A review that could not start must start afresh once its cause is mended."""
        for path in self._written:
            path.unlink(missing_ok=True)

    @staticmethod
    def _read(path: Path) -> Result | None:
        try:
            head, _, body = zlib.decompress(path.read_bytes()).partition(b"\n")
            exit_code, timed_out, duration, size = json.loads(head)
        except (OSError, ValueError, zlib.error):
            return None
        return Result(exit_code, timed_out, body[:size], body[size:], duration)


def _digest(data: bytes | None) -> str | None:
    """The type of the bytes carries the file's mode."""
    return None if data is None else f"{type(data).__name__} {hashlib.sha256(data).hexdigest()}"
