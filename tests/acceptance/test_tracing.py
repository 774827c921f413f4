"""Traces from real workers, as a collector on loopback receives them."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.manual import steps
from tests.rig import until

SETTING, PUBLISH, _ = (step.text for step in steps(Path(__file__).parents[2] / "docs/operations/tracing.md"))


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def received(collector):
    requests = [ExportTraceServiceRequest.FromString(body) for body in collector.bodies]
    scopes = [scope for request in requests for each in request.resource_spans for scope in each.scope_spans]
    return [span for scope in scopes for span in scope.spans]


def paths(collector, trace_id):
    """Each span of the trace, as the names from its root down to it."""
    spans = {span.span_id: span for span in received(collector) if span.trace_id == trace_id}

    def path(span):
        name = span.name.removeprefix("afterturn.").split()[0]
        return f"{path(spans[span.parent_span_id])}/{name}" if span.parent_span_id in spans else name

    return set(map(path, spans.values()))


def test_one_trace_runs_from_publishing_to_the_commit_and_holds_no_text(collector, rig, model):
    variable, address = SETTING.split()[1].replace("4318", str(collector.server_port)).split("=")
    rig.environment |= {variable: address, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    subprocess.run([sys.executable, "-c", PUBLISH], env=rig.environment, check=True)
    (published,) = received(collector)
    rig.up()
    event = {
        "kind": "turn_end",
        "store": "acme",
        "messages": [{"role": "user", "content": "I work in Bergen."}],
    }
    token = rig.run("tokens", "admin").strip()
    headers = {"Authorization": f"Bearer {token}", "traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
    httpx2.post(f"{rig.url()}/v1/events", json=event, headers=headers, timeout=60).raise_for_status()
    whole = {"publish/intake/commit", "publish/intake/extract/validate/commit"}
    for trace_id in (published.trace_id, b"\xab" * 16):
        until(lambda trace_id=trace_id: whole <= paths(collector, trace_id))
    assert "publish/intake/extract/chat" in paths(collector, published.trace_id)
    call = next(span for span in received(collector) if span.name.startswith("chat "))
    attributes = {one.key: one.value for one in call.attributes}
    assert attributes["gen_ai.provider.name"].string_value == "openai"
    assert attributes["gen_ai.usage.input_tokens"].int_value > 0
    assert [
        word for word in (b"Lyon", b"Bergen", b"ada-77", b"chat-88") if word in b"".join(collector.bodies)
    ] == []


def test_a_missing_exporter_stops_nothing_and_doctor_names_it(rig):
    rig.environment["OTEL_TRACES_EXPORTER"] = "zipkin"
    subprocess.run([sys.executable, "-c", PUBLISH], env=rig.environment, check=True)
    (check,) = [check for check in rig.json("doctor", status=1) if check["name"] == "tracing"]
    assert "install opentelemetry-exporter-zipkin" in check["detail"]
