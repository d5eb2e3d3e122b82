"""A loopback of a job's own, with no namespace: it reaches the servers that it started, only.

The warden makes each connection itself, from its own copy of the address. If it only approved,
another thread of the job could change the address afterwards.
"""

import contextlib
import errno
import os
import socket
from collections.abc import Sequence

from . import family
from .call import Call, as_int, refusal

_TYPE_MASK = 0xF
_LISTENING = "0A"
# With the "any" addresses, which also lead to this machine.
_LOCAL_V6 = (bytes(16), bytes(15) + b"\1")
_V4_IN_V6 = bytes(10) + b"\xff\xff"


def create(call: Call) -> int | None:
    domain, kind, protocol = map(as_int, call.arguments[:3])
    if domain == socket.AF_UNIX and kind & _TYPE_MASK == socket.SOCK_STREAM:
        return None
    is_tcp = kind & _TYPE_MASK == socket.SOCK_STREAM and protocol in (0, socket.IPPROTO_TCP)
    if domain not in (socket.AF_INET, socket.AF_INET6) or not is_tcp:
        raise refusal(errno.EACCES)
    with _on_loopback(domain) as made:
        made.setblocking(not kind & socket.SOCK_NONBLOCK)
        return call.give(made.fileno(), kind)


def connect(call: Call, folders: Sequence[str]) -> int:
    """Puts a connected socket in the place of the caller's."""
    descriptor, address = as_int(call.arguments[0]), call.read(*call.arguments[1:3])
    with open(f"/proc/{call.thread}/fdinfo/{descriptor}") as facts:
        flags = int(facts.read().partition("flags:")[2].split()[0], 8)
    domain = memoryview(address[:2]).cast("H")[0]
    target: bytes | str | tuple[str, int]
    with contextlib.ExitStack() as stack:
        if domain == socket.AF_UNIX:
            target = address[2:]
            if target.startswith(b"\0"):
                _require_own(_abstract_listeners(target))
            else:
                held = call.open_inside(folders, target.partition(b"\0")[0])
                stack.callback(os.close, held)
                target = f"/proc/self/fd/{held}"
            made = stack.enter_context(socket.socket(domain))
        else:
            target = local_address(domain, address)
            _require_own(_tcp_listeners(target[1]))
            made = stack.enter_context(_on_loopback(domain))
        made.setblocking(not flags & os.O_NONBLOCK)
        error = made.connect_ex(target)
        if error in (0, errno.EINPROGRESS):
            call.give(made.fileno(), flags, replacing=descriptor)
    if error:
        raise refusal(error)
    return 0


def local_address(domain: int, address: bytes) -> tuple[str, int]:
    """The host and port in a `sockaddr`, if that is on this machine's loopback."""
    host = {int(socket.AF_INET): address[4:8], int(socket.AF_INET6): address[8:24]}.get(domain, b"")
    short = host.removeprefix(_V4_IN_V6)
    if host in _LOCAL_V6 or (len(short) == 4 and (short[0] == 127 or not any(short))):
        return socket.inet_ntop(domain, host), int.from_bytes(address[2:4], "big")
    raise refusal(errno.ENETUNREACH)


def _on_loopback(domain: int) -> socket.socket:
    """No other machine reaches it, even on 0.0.0.0. Undoing that takes a capability."""
    made = socket.socket(domain)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    return made


def _require_own(listeners: set[str]) -> None:
    """Another program's server reads as none, as it does in a network namespace."""
    own = set()
    for process in family.members() if listeners else ():
        with contextlib.suppress(OSError):
            for name in os.listdir(f"/proc/{process}/fd"):
                with contextlib.suppress(OSError):
                    own.add(os.readlink(f"/proc/{process}/fd/{name}"))
    if not listeners or not {f"socket:[{inode}]" for inode in listeners} <= own:
        raise refusal(errno.ECONNREFUSED)


def _tcp_listeners(port: int) -> set[str]:
    rows = [*_table("tcp"), *_table("tcp6")]
    return {row[9] for row in rows if row[3] == _LISTENING and row[1].endswith(f":{port:04X}")}


def _abstract_listeners(name: bytes) -> set[str]:
    # The table would show a name with white space or an @ as it shows some other name.
    if b"@" in name or name.split() != [name]:
        return set()
    shown = os.fsdecode(name.replace(b"\0", b"@"))
    return {row[6] for row in _table("unix") if row[7:] == [shown] and int(row[3], 16)}


def _table(name: str) -> list[list[str]]:
    with contextlib.suppress(FileNotFoundError), open(f"/proc/net/{name}", "rb") as table:
        return [os.fsdecode(line).split() for line in table][1:]
    return []
