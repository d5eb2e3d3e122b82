"""Plain copies with a scrubbed environment. No isolation: Landlock and Seatbelt add that."""

import marshal
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from fencewalk.languages.conventions import NO_BYTECODE
from fencewalk.sandbox.copy import Copy, Plan, plan_mirror
from fencewalk.sandbox.interface import SCRATCH, Job, JobResult
from fencewalk.sandbox.local import LocalSandbox
from fencewalk.sandbox.process import Launch

# With no site-packages and without the fencewalk package, it starts several times sooner.
_WARDEN = (
    sys.executable,
    "-ISc",
    "import sys; sys.path.append(sys.argv[1]); from warden.main import main; main()",
    str(Path(__file__).parent),
)


class PlainSandbox(LocalSandbox):
    name = "copy"
    isolated = False

    def plan_mount(self, mount: Path, path: str) -> Plan:
        return plan_mirror(mount, path, mount, self.checkpoint.caches)

    def launch(self, job: Job, copy: Copy) -> Launch:
        return self.under_warden(job, copy)

    def under_warden(self, job: Job, copy: Copy, **orders: Any) -> Launch:
        own = {name: value.replace(SCRATCH, str(copy.scratch)) for name, value in job.env.items()}
        # The user's environment must stay as it is, even where it is not read-only.
        own |= NO_BYTECODE
        # Git stops at a system file that it can see and may not read.
        own |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        orders["env"] = self.environment(own, home=str(copy.home), tmp=str(copy.tmp))
        orders["argv"] = [argument.replace(SCRATCH, str(copy.scratch)) for argument in job.argv]
        loader = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        return Launch(_WARDEN, loader, orders=marshal.dumps(orders))

    def finish(self, result: JobResult, copy: Copy) -> JobResult:
        output, report = result.output, copy.read_report()
        # The same text from every slot, as prompts and records quote it.
        for place, name in (
            (copy.tree, str(self.checkpoint.checkout)),
            (copy.scratch, SCRATCH),
            (copy.root, ""),
        ):
            output = output.replace(os.fsencode(place), os.fsencode(name))
            report = report.replace(os.fsencode(place), os.fsencode(name))
        return replace(result, output=output, report=report)
