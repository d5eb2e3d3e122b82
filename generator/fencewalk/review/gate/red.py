"""The gate for a test that does not pass on the change: whose doing is that?"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fencewalk.record.red import Cause
from fencewalk.record.runs import Report, TestResult
from fencewalk.review.gate.offer import REPEATS
from fencewalk.review.gate.outcomes import align, has_failed, has_passed, is_complete, result_of

# A new test has no earlier time to go by. One that runs for less than this may only be slow.
NEW_TEST_PATIENCE = 30
_NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|name or service not known|nodename nor servname"
    r"|could not translate host name|\b(gaierror|ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b",
    re.IGNORECASE,
)
_NO_SERVICE = re.compile(
    r"connection (refused|failed|to server)|could not connect|can't connect|ConnectionRefused"
    r"|\bECONNREFUSED\b|^(ConnectionError|ConnectError)\b",
    re.IGNORECASE,
)
_NO_ROOT = re.compile(
    r"(be|as|needs?|requires?) (root|superuser)\b|root privileges|Operation not permitted"
    r"|Read-only file system|\bE(PERM|ROFS)\b",
    re.IGNORECASE,
)
_NO_TERMINAL = re.compile(
    r"(not|no|needs?|requires?) (an? )?(real |interactive )?(tty|terminal)\b|/dev/tty"
    r"|Inappropriate ioctl|\bENOTTY\b",
    re.IGNORECASE,
)
_SKIPS_OFFLINE = re.compile(
    r"\b(network|internet|offline|connect\w*|unreachable|not (running|reachable))\b", re.IGNORECASE
)
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]+\b")
_NETWORK_REMEDY = "Add `--allow-network`."


@dataclass(frozen=True)
class Lack:
    """Something that a test needs and does not get here."""

    # Completes "It needs ...".
    need: str
    remedy: str = ""
    # It is known to be kept from the tests. That excuses even one that passes on the base.
    is_certain: bool = False


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A test that failed in the baseline, with the runs made to explain that."""

    result: TestResult
    # The baseline comes first.
    on_change: Sequence[Report]
    on_base: Sequence[Report] = ()
    # The change adds its file, or edits its text.
    is_own: bool = False
    lack: Lack | None = None


@dataclass(frozen=True, kw_only=True)
class Stall:
    """A run of the change that reached its time limit long after a test had last ended."""

    # The test that was running; None if the tests were still loading, or were over.
    test: str | None
    seconds: float
    is_own: bool = False
    # That test alone, or else the scope. On the change it gets several times what the base took.
    on_base: Sequence[Report] = ()
    on_change: Sequence[Report] = ()


def cause_of_failure(failure: Failure) -> Cause:
    """`unsettled` asks for more runs."""
    test = failure.result.id
    reports = align([*failure.on_change, *failure.on_base], test)
    results = [result_of(report, test) for report in reports]
    after, before = results[: len(failure.on_change)], results[len(failure.on_change) :]
    passes = sum(map(has_passed, before))
    if failure.lack and failure.lack.is_certain:
        return "environment"
    if any(map(has_passed, after)) or (passes and any(map(has_failed, before))):
        return "flaky"
    if not (any(before) or any(map(is_complete, failure.on_base))):
        return "unsettled"
    if failure.lack and not passes:
        return "environment"
    old = next(filter(has_failed, before), None)
    if old and (not failure.is_own or _fails_alike(old, failure.result)):
        return "already"
    if sum(map(has_failed, after)) < REPEATS:
        return "unsettled"
    if failure.is_own or not passes:
        return "new"
    return "broken" if passes >= REPEATS else "unsettled"


def cause_of_stall(stall: Stall) -> Cause | None:
    """None where nothing says that the change is at fault: the tests may simply be slow."""
    if not stall.on_base or not all(report.finished for report in stall.on_base):
        return None
    if stall.test and not any(report.tests for report in stall.on_base):
        return "new" if stall.seconds >= NEW_TEST_PATIENCE else "unsettled"
    if any(map(is_complete, stall.on_change)):
        return None
    timeouts = 1 + sum(report.timed_out for report in stall.on_change)
    if timeouts < REPEATS:
        return "unsettled"
    return "new" if stall.is_own else "hangs"


def _fails_alike(old: TestResult, new: TestResult) -> bool:
    return (old.exception, old.message) == (new.exception, new.message)


@dataclass(frozen=True, kw_only=True)
class Withheld:
    """What the user has and one test was not given."""

    network: bool = False
    # Variables that the user has set, and that the project reads.
    variables: Collection[str] = ()
    # Those of them that the test or the changed lines read.
    nearby_variables: Collection[str] = ()
    # Variables that the project reads, and that nobody has set.
    unset_variables: Collection[str] = ()
    # A file that the failure names, and that the checkout has and the copy does not.
    file: str = ""
    # A package that the failure misses, and that the project declares.
    package: str = ""


def lack_of(result: TestResult, withheld: Withheld) -> Lack | None:
    said = f"{result.exception} {result.message}"
    skipped = result.outcome == "skipped"
    # The text of a failed check quotes what the test expects, which may well be such an error.
    is_error = result.outcome != "failed"
    named = _VARIABLE.findall(said)
    if variables := [name for name in named if name in withheld.variables]:
        return _lack_of_variables(variables, is_certain=is_error)
    if withheld.file:
        remedy = "Add it with `git add -f`, or have the test make it."
        return Lack(f"`{withheld.file}`, which is not copied", remedy, is_error)
    if withheld.package:
        return Lack(f"the package `{withheld.package}`", "Install it.", is_certain=True)
    if is_error and (lack := _lack_of_machine(said, skipped, withheld.network)):
        return lack
    if is_error and (variables := [name for name in named if name in withheld.unset_variables]):
        return _lack_of_variables(variables)
    if withheld.nearby_variables and not skipped:
        return _lack_of_variables(withheld.nearby_variables)
    return None


def how_to_pass(variables: Collection[str]) -> str:
    flags = " ".join(f"--pass-env {name}" for name in sorted(set(variables)))
    return f"Export {'them' if len(set(variables)) > 1 else 'it'}, and add `{flags}`."


def _lack_of_variables(variables: Collection[str], *, is_certain: bool = False) -> Lack:
    names = " and ".join(f"`{name}`" for name in sorted(set(variables)))
    return Lack(f"{names} in the environment", how_to_pass(variables), is_certain)


def _lack_of_machine(said: str, skipped: bool, no_network: bool) -> Lack | None:
    if no_network and _NO_NETWORK.search(said):
        return Lack("the network", _NETWORK_REMEDY, is_certain=True)
    if no_network and (_NO_SERVICE.search(said) or (skipped and _SKIPS_OFFLINE.search(said))):
        return Lack("the network or a service", _NETWORK_REMEDY)
    if _NO_ROOT.search(said):
        return Lack("root, or rights outside its copy")
    return Lack("a terminal") if _NO_TERMINAL.search(said) else None
