"""Traces over OTLP, when the standard variables ask for them. Otherwise nothing is imported.

Those variables are often set for other programs, so they alone send no text of a review.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from fencewalk import __version__
from fencewalk.record.inputs import ModelCall

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.trace import Tracer

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
_PROTOCOL = "http/protobuf"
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
    from opentelemetry.trace import StatusCode

    # An exception's message or stack could hold a secret or this machine's paths.
    with tracer.start_as_current_span(
        name,
        attributes={"langsmith.span.kind": "chain"},
        record_exception=False,
        set_status_on_exception=False,
    ) as step:
        try:
            yield
        except Exception as error:
            step.set_status(StatusCode.ERROR, type(error).__name__)
            raise


def trace_call(call: ModelCall, asked: str, start_ns: int, end_ns: int) -> None:
    """A span for one model call. Outside a `trace` it does nothing."""
    if not (tracer := _tracer.get()):
        return
    from opentelemetry.trace import StatusCode

    attributes = {
        "langsmith.span.kind": "llm",
        "langsmith.metadata.role": call.role,
        "langsmith.metadata.via": call.via,
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.system": "openai",  # The deprecated name, which LangSmith reads.
        "gen_ai.request.model": asked,
        "gen_ai.response.model": call.model,
        "gen_ai.usage.input_tokens": call.input_tokens,
        "gen_ai.usage.output_tokens": call.output_tokens,
        **(_texts(call) if _sends_prompts() else {}),
    }
    known = {name: value for name, value in attributes.items() if value is not None}
    child = tracer.start_span(f"ask {call.role}", attributes=known, start_time=start_ns)
    if call.error:
        # A server's error can quote the prompt.
        child.set_status(StatusCode.ERROR, call.error if _sends_prompts() else None)
    child.end(end_ns)


def _texts(call: ModelCall) -> dict[str, str]:
    prompt = {"role": "user", "parts": [{"type": "text", "content": call.prompt}]}
    reply = {
        "role": "assistant",
        "parts": [{"type": "text", "content": call.reply}],
        "finish_reason": "error" if call.error else "stop",
    }
    return {
        "gen_ai.input.messages": json.dumps([prompt]),
        "gen_ai.output.messages": json.dumps([reply]),
        # The deprecated names, which LangSmith reads.
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": call.prompt,
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.content": call.reply,
    }


def _sends_prompts() -> bool:
    return os.environ.get("FENCEWALK_TRACE_PROMPTS") == "1"


def _is_asked_for() -> bool:
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    disabled |= os.environ.get("OTEL_TRACES_EXPORTER") == "none"
    return not disabled and any(os.environ.get(name) for name in _ENDPOINTS)


def _open_provider(say: Callable[[str], None]) -> "TracerProvider | None":
    if next(filter(None, map(os.environ.get, _PROTOCOLS)), _PROTOCOL) != _PROTOCOL:
        say(f"No traces are sent: fencewalk speaks only {_PROTOCOL}. Set {_PROTOCOLS[0]} to that.")
        return None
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
    prompts = "with every prompt and reply" if _sends_prompts() else "without prompts or replies"
    say(f"Traces, {prompts}, go to the collector that OTEL_EXPORTER_OTLP_* names.")
    return provider
