"""OpenTelemetry spans, set up by the standard `OTEL_` variables. They hold ids and numbers, never text.

While tracing is off, nothing of OpenTelemetry is imported and a span costs a function call.
"""

import functools
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from afterturn.contracts.errors import InvalidInput

if TYPE_CHECKING:
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider

Attributes = Mapping[str, str | int | Sequence[str] | None]

_FLUSH_MILLISECONDS = 2000
_current: ContextVar[Sequence["Span"]] = ContextVar("afterturn_spans", default=())
"""The spans that new ones go under. A batch has one for each of its jobs, each in its own event's trace."""


class Span:
    def __init__(self, span: "trace.Span") -> None:
        self.span = span

    def set(self, attributes: Attributes) -> None:
        self.span.set_attributes({key: value for key, value in attributes.items() if value is not None})

    def fail(self, error: BaseException) -> None:
        """Records only the error's type, since its message may quote a conversation."""
        from opentelemetry.trace import StatusCode

        self.span.set_status(StatusCode.ERROR)
        self.set({"error.type": type(error).__name__})

    @property
    def traceparent(self) -> str:
        """Its W3C trace context, under which another process can go on with the trace."""
        context = self.span.get_span_context()
        return f"00-{context.trace_id:032x}-{context.span_id:016x}-{context.trace_flags:02x}"


@contextmanager
def spans(
    name: str, kind: str, parents: Sequence[str | None], attributes: Attributes
) -> Iterator[list[Span]]:
    """One span under each `traceparent`; for None, under the program's current span. None if tracing is off.

    The later ones link to the first, which gets whatever must be counted once, such as a model call.
    """
    if (tracer := _tracer()) is None:
        yield []
        return
    from opentelemetry.trace import Link, SpanKind
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    started: list[Span] = []
    for parent in parents:
        context = TraceContextTextMapPropagator().extract({"traceparent": parent}) if parent else None
        links = [Link(first.span.get_span_context()) for first in started[:1]]
        started.append(Span(tracer.start_span(name, context, SpanKind[kind], links=links)))
        started[-1].set(attributes)
    token = _current.set(started)
    try:
        yield started
    except BaseException as error:
        for span in started:
            span.fail(error)
        raise
    finally:
        _current.reset(token)
        for span in started:
            span.span.end()


def current_parents() -> list[str | None]:
    """The `parents` of a span for something that the running code does, with a sampled one first."""
    ranked = sorted(_current.get(), key=lambda span: not span.span.is_recording())
    return [span.traceparent for span in ranked] or [None]


@contextmanager
def publishing(store: str, parent: str | None = None) -> Iterator[str | None]:
    """The span that an event's trace starts with. Yields the `traceparent` to seal into the event."""
    with spans("afterturn.publish", "PRODUCER", [parent], {"afterturn.store": store}) as started:
        yield started[0].traceparent if started else parent


def flush() -> None:
    """For a process that is about to end without running its exit handlers."""
    if _own_provider.cache_info().currsize and (provider := _own_provider()):
        provider.force_flush(_FLUSH_MILLISECONDS)


def _tracer() -> "trace.Tracer | None":
    # A program that has set up tracing itself gets our spans through its own provider.
    if api := sys.modules.get("opentelemetry.trace"):
        provider = api.get_tracer_provider()
        if not isinstance(provider, api.ProxyTracerProvider | api.NoOpTracerProvider):
            tracer: trace.Tracer = provider.get_tracer("afterturn")
            return tracer
    return own.get_tracer("afterturn") if (own := _own_provider()) else None


def exporter_names() -> list[str]:
    """The exporters that the variables ask for, by the names of OpenTelemetry's entry points."""
    variable = os.environ.get
    has_address = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or variable("OTEL_EXPORTER_OTLP_ENDPOINT")
    named = variable("OTEL_TRACES_EXPORTER") or ("otlp" if has_address else "none")
    if variable("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return []
    protocol = variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or variable("OTEL_EXPORTER_OTLP_PROTOCOL") or ""
    otlp = "otlp_proto_grpc" if protocol.strip() == "grpc" else "otlp_proto_http"
    names = [name.strip().lower() for name in named.split(",")]
    return [otlp if name == "otlp" else name for name in names if name != "none"]


def make_provider() -> "TracerProvider":
    """Ours alone, and not the global one, through which other libraries would export prompts."""
    from importlib.metadata import entry_points

    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    given = OTELResourceDetector().detect().attributes
    provider = TracerProvider(resource=Resource.create({"service.name": "afterturn", **given}))
    for name in exporter_names():
        if not (found := entry_points(group="opentelemetry_traces_exporter", name=name)):
            package = f"opentelemetry-exporter-{name.replace('_', '-')}"
            raise InvalidInput(f"the OTEL_ variables ask for an exporter that is missing; install {package}")
        provider.add_span_processor(BatchSpanProcessor(next(iter(found)).load()()))
    return provider


@functools.cache
def _own_provider() -> "TracerProvider | None":
    if not exporter_names():
        return None
    try:
        return make_provider()
    except (InvalidInput, ValueError):
        return None  # A wrong setting for tracing must not stop memory. `afterturn doctor` reports it.
