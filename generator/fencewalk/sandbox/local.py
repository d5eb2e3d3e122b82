"""What the sandboxes on this machine share: slots, each with a fork and a thread."""

import contextlib
import os
import queue
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fencewalk.errors import CannotReview
from fencewalk.sandbox.environment import job_environment
from fencewalk.sandbox.fork import Fork, Plan, plan_copy, plan_tree
from fencewalk.sandbox.interface import Checkpoint, Job, Result, Sandbox
from fencewalk.sandbox.pool import run_side_by_side
from fencewalk.sandbox.process import Launch, run_process
from fencewalk.temporary import temporary_folder


class LocalSandbox(Sandbox):
    def __init__(self, checkpoint: Checkpoint, slots: int) -> None:
        self.checkpoint = checkpoint
        self.slots = slots
        plan = plan_tree(checkpoint.tree)
        if checkpoint.git:
            plan |= plan_copy(checkpoint.git, "tree/.git")
        for mount in checkpoint.mounts:
            if mount.is_relative_to(checkpoint.checkout) and mount.is_dir():
                plan |= self.plan_mount(mount, f"tree/{mount.relative_to(checkpoint.checkout)}")
        # What `close` releases.
        self.resources = contextlib.ExitStack()
        self.folder = self.resources.enter_context(temporary_folder())
        self.forks = [Fork(self.folder / str(slot), plan) for slot in range(slots)]
        # Last in, first out: a lone job gets the fork with the warmest caches.
        self._idle: queue.LifoQueue[Fork] = queue.LifoQueue()
        for fork in self.forks:
            self._idle.put(fork)
        self.set_up()

    @staticmethod
    def problem() -> str | None:
        """Why it can't run on this machine, or None."""
        return None

    def set_up(self) -> None:
        """Makes what all its jobs share."""

    @abstractmethod
    def plan_mount(self, mount: Path, path: str) -> Plan:
        """What a fork needs at `path` for a mount that lies inside the checkout."""

    @abstractmethod
    def launch(self, job: Job, fork: Fork) -> Launch:
        """How to start the job."""

    def environment(self, own: Mapping[str, str], *, home: str, tmp: str) -> dict[str, str]:
        # An interpreter that was moved after it was built, as on CI runners, finds its library so.
        libraries = ":".join(
            folder
            for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":")
            if any(map(Path(folder).is_relative_to, self.checkpoint.mounts))
        )
        loader = {"LD_LIBRARY_PATH": libraries} if libraries else {}
        return job_environment({**loader, **own}, self.checkpoint.passed_env, home=home, tmp=tmp)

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
        self.resources.close()

    def _run_one(self, job: Job, deadline: float, stop: threading.Event) -> Result:
        if stop.is_set() or time.monotonic() >= deadline:
            return Result(cut_short=True)
        fork = self._idle.get()
        try:
            fork.prepare(job)
            (cwd := fork.tree / job.cwd).mkdir(parents=True, exist_ok=True)
            launch = self.launch(job, fork)
            result = run_process(launch, cwd=cwd, timeout=job.timeout, deadline=deadline, stop=stop)
            return self.finish(result, fork)
        except OSError as error:
            raise CannotReview(
                f"A sandbox could not be prepared: {error}. Check that the temporary folder "
                "has room, or point TMPDIR at one that has."
            ) from None
        finally:
            self._idle.put(fork)
