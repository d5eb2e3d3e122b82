"""Why a written test is there: its input, or what the run that fails it does instead."""

import re

from fencewalk.languages.variants import IT, Check, Observation, Sight
from fencewalk.search.cases import Case
from fencewalk.search.contrast import telling_piece
from fencewalk.search.leads import Lead

MAX_QUOTED = 44
# Only its type is known, or what looking at it throws.
_UNSPELLED = re.compile(r"[<!].*|\[[A-Z]\w*\]")
# A look that is a question about the result, to which the other run just says no.
_ASKS = re.compile(rf"isinstance\(|{IT} is ")


def refuses(seen: Observation) -> bool:
    """It throws, or it returns an error."""
    result = seen.seen.get(IT)
    return bool(seen.thrown or (result and re.fullmatch(r"<\w*(Error|Failure)>", result.spelled)))


def risk_of(lead: Lead, part: str, case: Case | None) -> str:
    """`part` is what the test checks, in words. It is empty for the whole result."""
    check, (one, other) = lead.contrast.check, lead.sides
    what = case.phrase if case else "this"
    if refuses(one) and check.kind != "runs":
        if check.thrown and check.look:
            return f"callers rely on the error's {part or 'details'}"
        if check.kind == "says":
            return "the error should say what is wrong"
        if check.thrown and other.thrown:
            return f"callers should get {check.thrown} here, not {other.thrown.name}"
        return f"{what} must not be silently accepted"
    if other.thrown and "Assertion" not in other.thrown.name:
        return f"{what} must not raise {other.thrown.name}"
    if refuses(other):
        return f"{what} must not be refused"
    if case and case.is_default:
        return f"callers who leave it out rely on {what}"
    if case:
        return f"passing {what} should take effect" if case.option else f"edge case: {what}"
    # With no words for the input, only the wrong result can show a reader the point.
    wrong = _wrong_value(check, one.seen.get(check.look), other.seen.get(check.look), part)
    # A mutant's own constant is nothing that a reader would recognise.
    if lead.target and lead.target.mutation.family == "constant":
        wrong *= lead.target.mutation.replacement.decode(errors="replace").strip("'\"") not in wrong
    return f"guards against {wrong}" if wrong else f"callers rely on the {part or 'result'}"


def _wrong_value(check: Check, sight: Sight | None, rival: Sight | None, part: str) -> str:
    if check.kind in ("contains", "lacks") and len(check.value) <= MAX_QUOTED:
        return f"{'losing' if check.kind == 'contains' else 'a stray'} {check.value}"
    if not (sight and rival) or _UNSPELLED.fullmatch(rival.spelled) or _ASKS.match(check.look):
        return ""
    if re.fullmatch(r"len\(.*|.*\.length", check.look):
        return f"a length of {rival.spelled}"
    # The one goes without saying, and a test does not show a mock's calls as they are kept.
    if rival.spelled.lower() in ("true", "false") or ".mock.calls" in check.look:
        return ""
    if len(rival.spelled) <= MAX_QUOTED:
        return f"{f'the {part} being' if part else 'getting'} {rival.spelled}"
    piece = telling_piece(rival.spelled, sight.spelled)
    return f"getting `{piece}` in it" * (0 < len(piece) <= MAX_QUOTED)
