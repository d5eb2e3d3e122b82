"""A system call of a job, which seccomp holds until the warden answers (seccomp_unotify(2))."""

import errno
import fcntl
import os
import struct
from collections.abc import Sequence

AT_FDCWD = -100
_RECEIVE, _SEND, _ADD_FD = 0xC0502100, 0xC0182101, 0x40182103
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_CONTINUE = _REPLACE_FD = 1
_PATH_MAX = 4096


def refusal(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def as_int(argument: int) -> int:
    """A register as C's `int`: the kernel ignores the upper half, so we must."""
    return (argument + 2**31) % 2**32 - 2**31


class Call:
    def __init__(self, listener: int) -> None:
        """Waits for the next one."""
        notification = bytearray(_NOTIFICATION.size)
        fcntl.ioctl(listener, _RECEIVE, notification)
        self._listener = listener
        self._id, self.thread, _, self.number, _, _, *arguments = _NOTIFICATION.unpack(notification)
        self.arguments: list[int] = arguments

    def answer(self, result: int | None = 0, error: int = 0) -> None:
        """None lets the kernel carry it out: safe only if no pointer in it was judged."""
        flags = _CONTINUE if result is None else 0
        fcntl.ioctl(
            self._listener, _SEND, struct.pack("QqiI", self._id, result or 0, -error, flags)
        )

    def give(self, descriptor: int, flags: int, replacing: int | None = None) -> int:
        """Hands the caller an open file, and returns its number there."""
        how = 0 if replacing is None else _REPLACE_FD
        request = struct.pack(
            "QIIII", self._id, how, descriptor, replacing or 0, flags & os.O_CLOEXEC
        )
        return int(fcntl.ioctl(self._listener, _ADD_FD, bytearray(request)))

    def read(self, address: int, size: int) -> bytes:
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), min(size, _PATH_MAX), address)

    def read_path(self, address: int) -> bytes:
        return self.read(address, _PATH_MAX).partition(b"\0")[0] if address else b""

    def open_inside(
        self, folders: Sequence[str], path: bytes, start: int = AT_FDCWD, follow: bool = True
    ) -> int:
        """What the caller means by `path`, held so that it can't be swapped once it is judged."""
        own = f"/proc/{self.thread}/".encode()
        base = own + (b"cwd" if start == AT_FDCWD else b"fd/%d" % start)
        if path.startswith(b"/proc/self/"):
            path = own + path.removeprefix(b"/proc/self/")
        flags = os.O_PATH | (os.O_NOFOLLOW if path and not follow else 0)
        held = os.open(os.path.join(base, path) if path else base, flags)
        if not os.readlink(f"/proc/self/fd/{held}").startswith(tuple(f"{f}/" for f in folders)):
            os.close(held)
            raise refusal(errno.EACCES)
        return held
