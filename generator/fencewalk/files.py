"""Files as a git tree has them, safe writes, and temporary folders that clean up after a kill."""

import contextlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "fencewalk-"
# Locked for as long as the folder's process lives. The kernel unlocks it, however that ends.
_LOCK = "in-use.lock"


class Regular(bytes):
    """A file that is not executable."""


class Executable(bytes):
    """A file with the executable bit."""


class Symlink(bytes):
    """The path that a link points to."""


def is_same_file(one: bytes | None, other: bytes | None) -> bool:
    return type(one) is type(other) and one == other


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        draft.write_bytes(data)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    _remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    with open(folder / "new.lock", "wb") as lock:
        try:
            # Named only once it is held, so that nobody takes a new folder for an abandoned one.
            if _take(lock.fileno()):
                os.rename(lock.name, folder / _LOCK)
            yield folder
        finally:
            _remove(folder)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if not folder.is_symlink() and folder.stat().st_uid == os.getuid():
                with open(folder / _LOCK, "r+b") as lock:
                    if _take(lock.fileno()):
                        _remove(folder)


def _take(lock: int) -> bool:
    # Not at the top: Windows has no fcntl, and must get as far as being pointed to WSL.
    import fcntl

    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _remove(folder: Path) -> None:
    """Also where a job took away the right to enter. The lock goes last, in case we are killed."""
    for parent, names, _ in os.walk(folder):
        for name in names:
            if not os.path.islink(path := os.path.join(parent, name)):
                with contextlib.suppress(OSError):
                    os.chmod(path, 0o700)
    for entry in folder.glob("*/"):
        shutil.rmtree(entry, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)
