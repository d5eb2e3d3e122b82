import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from fencewalk.models.telemetry import span, trace
from tests.support.asking import ask, question
from tests.support.model_server import KEY, error


@pytest.fixture
def collected(monkeypatch):
    """The spans that a loopback collector receives, by name."""
    spans = {}

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if (self.path, self.headers["x-api-key"]) == ("/otel/v1/traces", "collector-key"):
                for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                    spans.update({one.name: one for one in resource.scope_spans[0].spans})
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}/otel"
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-api-key=collector-key")
        yield spans
        http.shutdown()


def test_steps_and_calls_make_one_tree(server, collected, monkeypatch):
    monkeypatch.setenv("FENCEWALK_TRACE_PROMPTS", "1")
    server.on("triage", {"number": 1})
    server.on("write", f"My key is {KEY}")
    said = []
    with trace("review", offline=False, say=said.append), span("gaps"):
        ask(question(), question(role="write"))
    assert collected["gaps"].parent_span_id == collected["review"].span_id
    assert collected["ask triage"].parent_span_id == collected["gaps"].span_id
    attributes = {pair.key: pair.value for pair in collected["ask triage"].attributes}
    assert attributes["gen_ai.usage.input_tokens"].int_value == 100
    assert attributes["gen_ai.completion.0.content"].string_value == '{"number": 1}'
    assert "How many?" in attributes["gen_ai.input.messages"].string_value
    assert "JSON" in collected["ask write"].status.message
    assert KEY not in repr(collected)
    assert "every prompt" in said[0]


def test_the_standard_variables_alone_send_no_text(server, collected):
    server.on("triage", {"number": 1, "why": "private reply"})
    server.on("write", error(400, "private error"))
    with trace("review", offline=False, say=print):
        ask(question("private code"), question(role="write"))
    assert set(collected) == {"review", "ask triage", "ask write"}
    assert "private" not in repr(collected)


def test_another_protocol_is_not_sent_the_wrong_one(collected, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    said = []
    with trace("review", offline=False, say=said.append):
        pass
    assert collected == {}
    assert "http/protobuf" in said[0]


def test_a_review_that_fails_is_sent_without_the_message(collected):
    with pytest.raises(LookupError), trace("review", offline=False, say=print), span("gaps"):
        raise LookupError("private")
    assert "private" not in repr(collected)
    assert set(collected) == {"review", "gaps"}


def test_offline_sends_nothing(collected):
    with trace("review", offline=True, say=pytest.fail), span("gaps"):
        pass
    assert collected == {}


def test_a_missing_extra_is_named(collected, monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    said = []
    with trace("review", offline=False, say=said.append):
        pass
    assert "fencewalk[otel]" in said[0]
