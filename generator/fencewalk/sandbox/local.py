"""What the sandboxes on this machine share: slots, each with a copy and a thread."""

import contextlib
import os
import queue
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from fencewalk.errors import CannotReview
from fencewalk.files import temporary_folder
from fencewalk.sandbox.copy import Copy, Plan, plan_copy, plan_tree
from fencewalk.sandbox.interface import Checkpoint, Job, JobResult, Sandbox
from fencewalk.sandbox.process import Launch, job_environment, run_process

MAX_LOCAL_SLOTS = 8
# Between two looks at the running jobs. A long job's report is long, so it gets fewer.
LOOK_SECONDS = 0.5
LOOK_SHARE = 0.02
# A wait with no timeout can sleep through a Ctrl-C that just preceded it.
WAKE_SECONDS = 0.2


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
        plan |= self.plan_bytecode()
        self.copies = [Copy(self.folder / str(slot), plan) for slot in range(slots)]
        # Last in, first out: a lone job gets the copy with the warmest caches.
        self._idle: queue.LifoQueue[Copy] = queue.LifoQueue()
        for copy in self.copies:
            self._idle.put(copy)
        self._running: dict[Copy, Job] = {}
        self._early: list[tuple[Job, Future[JobResult]]] = []
        self._background = self.resources.enter_context(ThreadPoolExecutor(slots))
        self._closing = threading.Event()
        self.set_up()

    @staticmethod
    def problem() -> str | None:
        """Why it can't run on this machine, or None."""
        return None

    def set_up(self) -> None:
        """Makes what all its jobs share."""

    def plan_bytecode(self) -> Plan:
        """Bytecode names its source's path, so it suits only a copy in the checkout's place."""
        return {}

    @abstractmethod
    def plan_mount(self, mount: Path, path: str) -> Plan:
        """What a copy needs at `path` for a mount that lies inside the checkout."""

    @abstractmethod
    def launch(self, job: Job, copy: Copy) -> Launch:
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

    def finish(self, result: JobResult, copy: Copy) -> JobResult:
        return replace(result, report=copy.read_report())

    def run(
        self,
        jobs: Sequence[Job],
        *,
        deadline: float,
        on_result: Callable[[int, JobResult], None],
        on_report: Callable[[int, bytes], None] | None = None,
    ) -> None:
        stop = threading.Event()
        begun = {id(job): future for job in jobs if (future := self._take_early(job))}

        def look() -> None:
            for copy, job in list(self._running.items()):
                if on_report and job in jobs:
                    report = copy.read_report()
                    if self._running.get(copy) is job:
                        on_report(jobs.index(job), report)

        def run_one(job: Job) -> JobResult:
            if not (future := begun.get(id(job))):
                return self._run_one(job, deadline, stop)
            while not stop.is_set():
                if wait([future], WAKE_SECONDS).done:
                    return future.result()
            return JobResult(cut_short=True)

        run_side_by_side(run_one, jobs, self.slots, stop, on_result, look)

    def start_early(self, job: Job, deadline: float) -> bool:
        future = self._background.submit(self._run_one, job, deadline, self._closing)
        self._early.append((job, future))
        return True

    def close(self) -> None:
        self._closing.set()
        self.resources.close()

    def _take_early(self, job: Job) -> Future[JobResult] | None:
        place = next((at for at, (one, _) in enumerate(self._early) if one == job), None)
        return None if place is None else self._early.pop(place)[1]

    def _free_copy(self, deadline: float, stop: threading.Event) -> Copy | None:
        while not stop.is_set() and time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self._idle.get(timeout=WAKE_SECONDS)
        return None

    def _run_one(self, job: Job, deadline: float, stop: threading.Event) -> JobResult:
        if not (copy := self._free_copy(deadline, stop)):
            return JobResult(cut_short=True)
        try:
            copy.prepare(job)
            (cwd := copy.tree / job.cwd).mkdir(parents=True, exist_ok=True)
            launch, self._running[copy] = self.launch(job, copy), job
            result = run_process(launch, cwd=cwd, timeout=job.timeout, deadline=deadline, stop=stop)
            return replace(self.finish(result, copy), read=copy.files_read())
        except OSError as error:
            raise CannotReview(
                f"A sandbox could not be prepared: {error}. Check that the temporary folder "
                "has room, or point TMPDIR at one that has."
            ) from None
        finally:
            self._running.pop(copy, None)
            self._idle.put(copy)


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return usable or 1


def local_slots(reviews: int = 1) -> int:
    """How many jobs each review runs at once, when so many share this machine."""
    return max(1, min(cores() // reviews, MAX_LOCAL_SLOTS))


def run_side_by_side(
    run_one: Callable[[Job], JobResult],
    jobs: Sequence[Job],
    slots: int,
    stop: threading.Event,
    on_result: Callable[[int, JobResult], None],
    look: Callable[[], None] = lambda: None,
) -> None:
    """Sets `stop` on the way out, and waits for `run_one` to heed it."""
    finished: queue.Queue[Future[JobResult]] = queue.Queue()
    # The pool loses track of a thread that Ctrl-C catches it starting, so none works yet.
    begin = threading.Event()
    with ThreadPoolExecutor(slots, initializer=begin.wait) as pool:
        try:
            waiting = {pool.submit(run_one, job): index for index, job in enumerate(jobs)}
            begin.set()
            for future in waiting:
                future.add_done_callback(finished.put)
            started = looked = time.monotonic()
            while waiting:
                if (now := time.monotonic()) - looked > LOOK_SECONDS + LOOK_SHARE * (now - started):
                    looked = now
                    look()
                try:
                    future = finished.get(timeout=WAKE_SECONDS)
                except queue.Empty:
                    continue
                on_result(waiting.pop(future), future.result())
        finally:
            stop.set()
            begin.set()
