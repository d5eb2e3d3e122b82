"""A cancelled CI job ends as Ctrl-C does: with what it has recorded, and no process left."""

import contextlib
import signal

import click


def stop_on_sigterm(ctx: click.Context) -> None:
    with contextlib.suppress(ValueError):  # Only the main thread may set a handler.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, usual))
