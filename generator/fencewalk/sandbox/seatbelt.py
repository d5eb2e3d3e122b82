"""The sandbox for macOS: a Seatbelt profile, applied by the system's `sandbox-exec`."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fencewalk.sandbox.copy import Copy
from fencewalk.sandbox.interface import Checkpoint, Job
from fencewalk.sandbox.plain import PlainSandbox
from fencewalk.sandbox.process import Launch

PROGRAM = "/usr/bin/sandbox-exec"
# Of the rules that match, the last one wins.
_BASE = """(version 1)
(deny default)
(allow process-exec process-copy sysctl-read ipc-posix-sem ipc-posix-shm file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* file-map-executable
  (literal "/") (subpath "/usr") (subpath "/bin") (subpath "/sbin")
  (subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/System/Volumes/Preboot")
  (subpath "/Library/Apple") (subpath "/Library/Frameworks") (subpath "/Library/Developer")
  (subpath "/Applications/Xcode.app") (subpath "/opt/homebrew") (subpath "/opt/local")
  (subpath "/nix/store") (subpath "/private/var/db/timezone") (subpath "/private/var/db/dyld")
  (subpath "/private/var/select") (subpath "/private/etc/ssl") (literal "/private/etc/hosts")
  (literal "/private/etc/services") (literal "/private/etc/protocols")
  (literal "/private/etc/apache2/mime.types") (literal "/dev/random") (literal "/dev/urandom"))
(deny file-read-data (subpath "/opt/homebrew/var") (subpath "/usr/local/var")
  (subpath (param "CHECKOUT")))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-read* file-write* file-map-executable (subpath (param "FORK")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local unix-socket (subpath (param "FORK"))))
(allow network-outbound (remote unix-socket (subpath (param "FORK"))))
"""
_READ = "file-read* file-read-data file-map-executable"
_NETWORK = """(allow network* system-socket)
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd"))
(allow file-read* (literal "/private/var/run/resolv.conf"))
"""


class SeatbeltSandbox(PlainSandbox):
    name = "seatbelt"
    isolated = True

    @staticmethod
    def problem() -> str | None:
        if sys.platform == "darwin":
            return None if os.path.exists(PROGRAM) else f"{PROGRAM} is missing"
        return "it runs only on macOS"

    def launch(self, job: Job, copy: Copy) -> Launch:
        argv = (*seatbelt_command(self.checkpoint, copy.root), *job.argv)
        return self.under_warden(replace(job, argv=argv), copy)


def seatbelt_command(checkpoint: Checkpoint, copy: Path) -> Sequence[str]:
    """Paths go in as parameters, so that no name is ever read as a rule."""
    mounts = {f"MOUNT{number}": mount for number, mount in enumerate(checkpoint.mounts)}
    profile = _BASE + (_NETWORK if checkpoint.network else "")
    for name in mounts:
        profile += f'(allow {_READ} (subpath (param "{name}")))\n'
    places = {"FORK": copy, "CHECKOUT": checkpoint.checkout, **mounts}
    parameters = [f"-D{name}={place.resolve()}" for name, place in places.items()]
    return [PROGRAM, "-p", profile, *parameters, "--"]
