"""Choose, from all that a search hit on, the few witnesses worth showing."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, Sequence

from .hunt import Hit
from .lab import HEAD, Lab
from .shrink import Proof, fails, prove
from .syntax import IMPORTS, statement

DIFFERENCES = 3
PROOFS_TRIED = 6


def pick_witnesses(lab: Lab, hits: Sequence[Hit]) -> Iterator[tuple[Hit, Proof]]:
    """The best that holds up; then one from another test, in case the gate refuses the first."""

    def score(hit: Hit) -> float:
        key = (hit.script, hit.contrast.code)
        killed = {one.rival.id for one in hits if (one.script, one.contrast.code) == key}
        return hit.score - 0.2 * len(killed)

    ranked = sorted(hits, key=score)
    first = _first_proven(lab, ranked)
    if first is None:
        return
    yield _widened(lab, *first, ranked)
    others = [hit for hit in ranked if hit.script.frame.test != first[0].script.frame.test]
    second = None if lab.out_of_time else _first_proven(lab, others[:1])
    if second:
        yield second


def _first_proven(lab: Lab, hits: Sequence[Hit]) -> tuple[Hit, Proof] | None:
    for hit in hits[:PROOFS_TRIED]:
        proof = prove(lab, hit)
        if proof or lab.out_of_time:
            return (hit, proof) if proof else None
    return None


def _widened(lab: Lab, hit: Hit, proof: Proof, ranked: Sequence[Hit]) -> tuple[Hit, Proof]:
    """Go on from the test's last line, if that closes another of the group's mutants."""
    for other in ranked:
        goes_on = other.script.steps[: len(hit.script.steps)] == hit.script.steps
        as_good = other.is_existing >= hit.is_existing and other.score < hit.score + 1.5
        if not goes_on or not as_good or other.script.frame != hit.script.frame:
            continue
        if other.rival is hit.rival or fails(lab, other.rival.id, proof.test):
            continue
        longer = prove(lab, other)
        if longer is None:
            break
        (imports, steps), (more_imports, more) = _split(proof), _split(longer)
        if not steps[:-1] or more[: len(steps) - 1] != steps[:-1]:
            break
        joined = [*dict.fromkeys([*imports, *more_imports]), *steps, *more[len(steps) - 1 :]]
        test = proof.test.with_steps(joined)
        if fails(lab, other.rival.id, test) and not fails(lab, HEAD, test):
            return replace(other, score=hit.score - 0.2), replace(longer, test=test)
        break
    return hit, proof


def _split(proof: Proof) -> tuple[list[str], list[str]]:
    imports = [step for step in proof.test.steps if isinstance(statement(step), IMPORTS)]
    return imports, [step for step in proof.test.steps if step not in imports]


def pick_differences(lab: Lab, hits: Sequence[Hit]) -> Iterator[tuple[Hit, Proof]]:
    """One for each path through the changed code, and new crashes first."""
    kinds: dict[object, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (bool(hit.contrast.code), hit.score)):
        ours = lab.run(HEAD, hit.script)
        path = frozenset(ours.trace.lines if ours else ())
        kinds.setdefault((path, bool(hit.contrast.code)), hit)
    for hit in list(kinds.values())[:DIFFERENCES]:
        proof = None if lab.out_of_time else prove(lab, hit)
        if proof:
            yield hit, proof
