"""One finding for each root cause on the board."""

import re
from collections.abc import Sequence

from fencewalk.record.gaps import Finding
from fencewalk.record.probes import Probe
from fencewalk.review.context import Context
from fencewalk.review.probes.fixes import Cause
from fencewalk.review.suite import main_suite
from fencewalk.text import count, split_lines


def probe_findings(context: Context, causes: Sequence[Cause]) -> list[Finding]:
    findings = []
    for cause in causes:
        probe, *others = (gap.probe for gap in cause.gaps)
        path, line = _place_of_fix(context, probe) or _first_changed_line(context)
        caveats = [
            probe.flag and f"The auditor doubts the test: {probe.flag}",
            others and f"{count(len(others), 'more probe')} failed for the same cause.",
            cause.refusal and f"A proposed fix was refused. {cause.refusal}",
        ]
        findings.append(
            Finding(
                id=f"probe-{probe.id.split('-')[1]}",
                kind="probe",
                headline=not probe.flag,
                path=path,
                line=line,
                end_line=line,
                summary=f"This does not hold: {probe.behaviour}",
                caveat=" ".join(caveat for caveat in caveats if isinstance(caveat, str) and caveat),
                probe=probe.id,
                runs=probe.runs,
            )
        )
    return findings


def _place_of_fix(context: Context, probe: Probe) -> tuple[str, int] | None:
    patch = probe.fix.patch if probe.fix else ""
    hunk = re.search(r"(?m)^\+\+\+ b/(.*?)\t?\n@@ -(\d+).*\n((?: .*\n)*)", patch)
    source = context.change.read(hunk[1]) if hunk else None
    if not hunk or source is None:
        return None
    last = max(1, len(split_lines(source.decode(errors="replace"))))
    return hunk[1], min(last, int(hunk[2]) + hunk[3].count("\n"))


def _first_changed_line(context: Context) -> tuple[str, int]:
    file = max(main_suite(context.suites).sources, key=lambda file: len(file.lines))
    return file.path, min(file.lines, default=1)
