"""Plain copies with a scrubbed environment, for machines without bubblewrap. No isolation."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fencewalk.sandbox.environment import job_environment
from fencewalk.sandbox.fork import Fork, Plan, plan_mirror
from fencewalk.sandbox.interface import SCRATCH, Job, Result
from fencewalk.sandbox.local import LocalSandbox
from fencewalk.sandbox.process import end_strays


class CopySandbox(LocalSandbox):
    name = "copy"
    isolated = False

    def plan_mount(self, mount: Path, path: str) -> Plan:
        return plan_mirror(mount, path, mount, self.checkpoint.caches)

    def launch(self, job: Job, fork: Fork) -> tuple[Sequence[str], Mapping[str, str]]:
        own = {name: value.replace(SCRATCH, str(fork.scratch)) for name, value in job.env.items()}
        # Nothing is read-only here, and the user's environment must stay as it is.
        own["PYTHONDONTWRITEBYTECODE"] = "1"
        env = job_environment(
            own, self.checkpoint.passed_env, home=str(fork.home), tmp=str(fork.tmp)
        )
        return [argument.replace(SCRATCH, str(fork.scratch)) for argument in job.argv], env

    def finish(self, result: Result, fork: Fork) -> Result:
        end_strays("HOME", fork.home)
        output, report = result.output, fork.read_report()
        # The same text from every slot, as prompts and records quote it.
        for place, name in (
            (fork.tree, str(self.checkpoint.checkout)),
            (fork.scratch, SCRATCH),
            (fork.root, ""),
        ):
            output = output.replace(os.fsencode(place), os.fsencode(name))
            report = report.replace(os.fsencode(place), os.fsencode(name))
        return replace(result, output=output, report=report)
