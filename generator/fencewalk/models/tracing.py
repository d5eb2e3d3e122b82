"""Traces over OTLP, when the standard variables ask for them. Otherwise nothing is imported."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from fencewalk import __version__
from fencewalk.record.setting import ModelCall

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.trace import Tracer

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_tracer: ContextVar["Tracer | None"] = ContextVar("tracer", default=None)


@contextmanager
def trace(name: str, *, offline: bool, say: Callable[[str], None]) -> Iterator[None]:
    """The outermost span. Everything in it is sent by the time it ends."""
    provider = _open_provider(say) if _is_asked_for() and not offline else None
    if not provider:
        yield
        return
    token = _tracer.set(provider.get_tracer("fencewalk", __version__))
    try:
        with span(name):
            yield
    finally:
        _tracer.reset(token)
        provider.shutdown()


@contextmanager
def span(name: str) -> Iterator[None]:
    """A step of a review. Outside a `trace` it does nothing."""
    if not (tracer := _tracer.get()):
        yield
        return
    # A stack trace would name this machine's paths.
    kind = {"langsmith.span.kind": "chain"}
    with tracer.start_as_current_span(name, attributes=kind, record_exception=False):
        yield


def trace_call(call: ModelCall, asked: str, start_ns: int, end_ns: int) -> None:
    if not (tracer := _tracer.get()):
        return
    from opentelemetry.trace import StatusCode

    attributes = {
        "langsmith.span.kind": "llm",
        "langsmith.metadata.role": call.role,
        "langsmith.metadata.via": call.via,
        "gen_ai.operation.name": "chat",
        "gen_ai.system": "openai",
        "gen_ai.request.model": asked,
        "gen_ai.response.model": call.model,
        "gen_ai.usage.input_tokens": call.input_tokens,
        "gen_ai.usage.output_tokens": call.output_tokens,
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": call.prompt,
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.content": call.reply,
    }
    known = {name: value for name, value in attributes.items() if value is not None}
    child = tracer.start_span(f"ask {call.role}", attributes=known, start_time=start_ns)
    if call.error:
        child.set_status(StatusCode.ERROR, call.error)
    child.end(end_ns)


def _is_asked_for() -> bool:
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    disabled |= os.environ.get("OTEL_TRACES_EXPORTER") == "none"
    return not disabled and any(os.environ.get(name) for name in _ENDPOINTS)


def _open_provider(say: Callable[[str], None]) -> "TracerProvider | None":
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        say("No traces are sent. For those, install the extra: fencewalk[otel].")
        return None
    service = os.environ.get("OTEL_SERVICE_NAME", "fencewalk")
    try:
        provider = TracerProvider(
            resource=Resource.create({"service.name": service}), shutdown_on_exit=False
        )
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    except ValueError:
        say("No traces are sent: one of the OTEL_ variables has a value that is not valid.")
        return None
    say("Traces, with every prompt and reply, go to the collector that OTEL_EXPORTER_OTLP_* names.")
    return provider
