"""Which findings may be headlines."""

from fencewalk.record.gaps import Finding


def objection(finding: Finding, *, passed_over: bool) -> str | None:
    """Why a gap or an unreached block can't be a headline, or None if it can."""
    if finding.test:
        return None
    if finding.triage:
        return (
            None
            if finding.triage.verdict == "real_gap"
            else "Triage did not agree that it matters."
        )
    if passed_over:
        return "It ranked too low to be triaged."
    # That no test runs a line is a fact, with or without a witness.
    if finding.kind == "gap" and finding.diagnosis:
        if finding.diagnosis.kind == "cut_short":
            return "The search for a witness stopped early."
        return "No input was found on which it matters."
    return None
