"""Temporary folders that don't outlive a killed process for long: the next one removes them."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "fencewalk-"
# Locked for as long as the folder's process lives. The kernel unlocks it, however that ends.
_LOCK = "in-use.lock"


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
