"""What the two sandboxes on this machine share: slots, each with a fork and a thread."""

import queue
import tempfile
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fencewalk.errors import CannotReview
from fencewalk.sandbox.fork import Fork, Plan, plan_tree, remove_folder
from fencewalk.sandbox.interface import Checkpoint, Job, Result, Sandbox
from fencewalk.sandbox.pool import run_side_by_side
from fencewalk.sandbox.process import run_process


class LocalSandbox(Sandbox):
    def __init__(self, checkpoint: Checkpoint, slots: int) -> None:
        self.checkpoint = checkpoint
        self.slots = slots
        self.folder = Path(tempfile.mkdtemp(prefix="fencewalk-")).resolve()
        plan = plan_tree(checkpoint.tree)
        for mount in checkpoint.mounts:
            if mount.is_relative_to(checkpoint.checkout) and mount.is_dir():
                plan |= self.plan_mount(mount, f"tree/{mount.relative_to(checkpoint.checkout)}")
        # Last in, first out: a lone job gets the fork with the warmest caches.
        self._idle: queue.LifoQueue[Fork] = queue.LifoQueue()
        for slot in range(slots):
            self._idle.put(Fork(self.folder / str(slot), plan))

    @abstractmethod
    def plan_mount(self, mount: Path, path: str) -> Plan:
        """What a fork needs at `path` for a mount that lies inside the checkout."""

    @abstractmethod
    def launch(self, job: Job, fork: Fork) -> tuple[Sequence[str], Mapping[str, str]]:
        """The command and the environment that run the job."""

    def finish(self, result: Result, fork: Fork) -> Result:
        return replace(result, report=fork.read_report())

    def run(
        self,
        jobs: Sequence[Job],
        *,
        deadline: float,
        on_result: Callable[[int, Result], None],
    ) -> None:
        stop = threading.Event()
        run_side_by_side(
            lambda job: self._run_one(job, deadline, stop), jobs, self.slots, stop, on_result
        )

    def close(self) -> None:
        remove_folder(self.folder)

    def _run_one(self, job: Job, deadline: float, stop: threading.Event) -> Result:
        if stop.is_set() or time.monotonic() >= deadline:
            return Result(cut_short=True)
        fork = self._idle.get()
        try:
            fork.prepare(job)
            (cwd := fork.tree / job.cwd).mkdir(parents=True, exist_ok=True)
            argv, env = self.launch(job, fork)
            result = run_process(
                argv, cwd=cwd, env=env, timeout=job.timeout, deadline=deadline, stop=stop
            )
            return self.finish(result, fork)
        except OSError as error:
            raise CannotReview(
                f"A sandbox could not be prepared: {error}. Check that the temporary folder "
                "has room, or point TMPDIR at one that has."
            ) from None
        finally:
            self._idle.put(fork)
