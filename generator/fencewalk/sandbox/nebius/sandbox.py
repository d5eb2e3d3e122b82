"""One image with the repository and its environment, and a disposable machine for each job."""

import hashlib
import io
import math
import tempfile
from collections.abc import Callable, Sequence
from functools import partial

from contree_client.models import (
    FileSpec,
    ImageImportRegistry,
    InstanceNetworking,
    InstanceResult,
    InstanceResultState,
    OperationResponse,
    StreamRepr,
)

from fencewalk.errors import BadInput, CannotReview
from fencewalk.sandbox.interface import Checkpoint, Job, JobResult, Sandbox
from fencewalk.sandbox.local import run_side_by_side
from fencewalk.sandbox.nebius import archives
from fencewalk.sandbox.nebius.service import Absent, Service, Stopped, Until, open_client

IMPORT_SECONDS = 600
SETUP_SECONDS = 1800
# What a job's machine gets beyond the job's own time, to unpack and to answer.
SPARE_SECONDS = 60
# The most that the service passes on.
RESULT_BYTES = 10 << 20


class NebiusSandbox(Sandbox):
    name = "nebius"
    isolated = True

    def __init__(
        self, checkpoint: Checkpoint, *, slots: int, image: str | None, setup: str | None
    ) -> None:
        if not image or len(image.split()) != 1:
            raise BadInput(
                "--sandbox nebius needs the name of an image to start from, such as: "
                "--image python:3.12-slim --setup 'pip install -e . pytest'"
            )
        self._checkpoint = checkpoint
        self._service = Service(open_client())
        until = Until(math.inf)
        try:
            limits = self._limits(until)
            self.slots = min(slots, limits.get("instance_max_concurrency") or slots)
            self._longest = limits.get("instance_max_timeout") or 3600
            self._image = self._build(self._find_image(image.strip(), until), setup, until)
        except BaseException:
            self.close()
            raise

    def run(
        self,
        jobs: Sequence[Job],
        *,
        deadline: float,
        on_result: Callable[[int, JobResult], None],
        on_report: Callable[[int, bytes], None] | None = None,
    ) -> None:
        until = Until(deadline)
        run_side_by_side(
            lambda job: self._run_one(job, until), jobs, self.slots, until.stop, on_result
        )
        self._service.sweep()

    def close(self) -> None:
        self._service.sweep()
        self._service.client.close()

    def _limits(self, until: Until) -> dict[str, int]:
        account = self._service.call(self._service.client.whoami, until)
        if account.permissions and not any(account.permissions.values()):
            raise CannotReview(
                "This Nebius key may not use Sandboxes yet. Ask for access in Token Factory, "
                "or leave out --sandbox to run on this machine."
            )
        return account.limits if isinstance(account.limits, dict) else {}

    def _find_image(self, name: str, until: Until) -> str:
        client = self._service.client
        try:
            return self._service.call(lambda: client.resolve_image(name), until)
        except Absent:
            registry = ImageImportRegistry(url=registry_url(name))
        try:
            imported = self._service.complete(
                lambda: client.import_image(registry, tag=name, timeout=IMPORT_SECONDS),
                until,
                timeout=IMPORT_SECONDS,
            )
        except CannotReview as error:
            raise CannotReview(f"Cannot import {name}: check --image. {error}") from None
        return _image_of(imported)

    def _build(self, image: str, setup: str | None, until: Until) -> str:
        with tempfile.TemporaryFile() as file:
            archives.pack_tree(self._checkpoint.tree, file)
            files = self._upload(file, until)
        timeout = min(SETUP_SECONDS, self._longest)
        operation = self._service.run(
            archives.checkpoint_command(setup),
            image,
            until,
            timeout=timeout,
            files=files,
            disposable=False,
            networking=InstanceNetworking(enabled=bool(setup)),
        )
        state, output = _outcome(operation)
        if state.timed_out is True:
            raise CannotReview(
                f"--setup did not end in {timeout:,} s. Put more of the environment in --image."
            )
        if state.exit_code != 0:
            raise CannotReview(
                "The remote sandbox could not be set up. Check --image and --setup. "
                f"The output ends:\n{output.decode(errors='replace').strip()}"
            )
        return _image_of(operation)

    def _run_one(self, job: Job, until: Until) -> JobResult:
        timeout = math.ceil(job.timeout)
        try:
            until.pause(0)
            packed = self._fetch_result(job, timeout, until)
        except Stopped:
            return JobResult(cut_short=True)
        result = archives.unpack_result(packed, timeout, self._checkpoint.checkout)
        # Neither an exit nor a timeout: when the harness fails, that is no evidence.
        return result or JobResult(output=b"The remote machine sent no whole result.\n")

    def _fetch_result(self, job: Job, timeout: int, until: Until) -> bytes:
        run = partial(
            self._service.run,
            archives.JOB_COMMAND,
            self._image,
            until,
            timeout=min(timeout + SPARE_SECONDS, self._longest),
            files=self._upload(
                io.BytesIO(archives.pack_job(job, self._checkpoint, timeout)), until
            ),
            env=archives.job_variables(job, self._checkpoint),
            networking=InstanceNetworking(enabled=self._checkpoint.network),
        )
        packed = _outcome(run(disposable=True, truncate_output_at=RESULT_BYTES))[1]
        # A longer result can only be downloaded from an image. The service keeps those for good,
        # so none is made of a run that could have written a passed variable to disk.
        if len(packed) < RESULT_BYTES or self._checkpoint.passed_env:
            return packed
        image = _image_of(run(disposable=False))
        download = partial(self._service.client.inspect_image_download, image, archives.RESULT)
        try:
            return self._service.call(download, until)
        except Absent:
            return b""

    def _upload(self, packed: io.BytesIO | io.BufferedRandom, until: Until) -> dict[str, FileSpec]:
        client = self._service.client

        def upload() -> str:
            packed.seek(0)
            return client.upload_file(packed).uuid

        packed.seek(0)
        digest = hashlib.file_digest(packed, "sha256").hexdigest()
        try:
            file = self._service.call(lambda: client.get_file(digest).uuid, until)
        except Absent:
            file = self._service.call(upload, until)
        return {archives.ARCHIVE: FileSpec(uuid=file, mode="0644", uid=0, gid=0)}


def registry_url(name: str) -> str:
    """Reads an image's name as Docker does."""
    first, _, rest = name.partition("/")
    names_host = rest and ("." in first or ":" in first or first == "localhost")
    host, path = (first, rest) if names_host else ("docker.io", name)
    if host == "docker.io" and "/" not in path:
        path = f"library/{path}"
    return f"docker://{host}/{path if ':' in path else f'{path}:latest'}"


def _outcome(operation: OperationResponse) -> tuple[InstanceResultState, bytes]:
    """Any field can be absent."""
    result = getattr(operation.metadata, "result", None)
    if not isinstance(result, InstanceResult):
        return InstanceResultState(), b""
    state = result.state if isinstance(result.state, InstanceResultState) else InstanceResultState()
    return state, result.stdout.as_bytes() if isinstance(result.stdout, StreamRepr) else b""


def _image_of(operation: OperationResponse) -> str:
    for image in (getattr(operation.result, "image", None), operation.result_image_uuid):
        if isinstance(image, str):
            return image
    raise CannotReview("Nebius's sandboxes made no image of a finished step. Run the review again.")
