"""The probes lens: what else should hold?"""

from fencewalk.record.probes import Board
from fencewalk.review.context import Context
from fencewalk.review.probes.board import run_on_base, sort_probes
from fencewalk.review.probes.findings import probe_findings
from fencewalk.review.probes.fixes import audit_and_fix
from fencewalk.review.probes.proposer import Proposer


def run_probes(context: Context) -> None:
    proposer = Proposer.open(context)
    shapes = proposer.list_shapes() if proposer else []
    if not proposer or not shapes:
        return

    context.step("Trying each shape of input")
    probes = sort_probes(context, proposer.write(shapes))
    # A broken test has not tried its shape, so that shape is asked for once more.
    untried = [one.probe for one in probes if one.probe.status == "broken_test"]
    if untried and not context.bench.ran_out:
        probes += sort_probes(context, proposer.write([probe.shape for probe in untried], untried))

    gaps = [one for one in probes if one.probe.status == "confirmed_gap"]
    run_on_base(context, gaps)
    causes = audit_and_fix(context, proposer, gaps, probes)

    context.record.board = Board(shapes=shapes, probes=[one.probe for one in probes])
    context.record.findings += probe_findings(context, causes)
