"""One OpenTelemetry trace a ride.

The ride's tag is the trace's id, and gives the id of its root span. So every process, upload and
retry finds the trace with nothing stored, and a message has to carry only the span that sent it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from opentelemetry import trace

from leftbehind.runtime.settings import Settings

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

_provider: "TracerProvider | None" = None
_processor: "SpanProcessor | None" = None
_share = 0.0


@contextmanager
def exporting_traces(service: str, settings: Settings) -> Iterator[None]:
    global _provider, _processor, _share
    if settings.otlp_endpoint is None:
        yield
        return
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    _provider = TracerProvider(resource=Resource.create({"service.name": f"leftbehind-{service}"}))
    exporter = OTLPSpanExporter(str(settings.otlp_endpoint), timeout=3)
    _processor, _share = BatchSpanProcessor(exporter), settings.trace_share
    _provider.add_span_processor(_processor)
    try:
        yield
    finally:
        _share = 0
        _provider.shutdown()


@contextmanager
def span(name: str, ride: str, parent: str = "") -> Iterator[None]:
    """`ride` is a ride's tag. Without a parent, the span hangs from the ride's root."""
    if _provider is None or not _is_traced(ride):
        yield
        return
    context = trace.set_span_in_context(trace.NonRecordingSpan(_span_context(ride, parent)))
    with _provider.get_tracer("leftbehind").start_as_current_span(name, context):
        yield


def current_span_id() -> str:
    current = trace.get_current_span().get_span_context()
    return trace.format_span_id(current.span_id) if current.is_valid else ""


def end_trace(ride: str, start_time: float, end_time: float, attributes: Mapping[str, str]) -> None:
    """Reports the root span, which no one process has seen from its start to its end."""
    if _provider is None or _processor is None or not _is_traced(ride):
        return
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope

    root = ReadableSpan(
        "ride",
        _span_context(ride),
        resource=_provider.resource,
        attributes=attributes,
        start_time=int(start_time * 1e9),
        end_time=int(end_time * 1e9),
        instrumentation_scope=InstrumentationScope("leftbehind"),
    )
    _processor.on_end(root)


def _is_traced(ride: str) -> bool:
    return bool(ride) and int(ride[-8:], 16) < _share * 2**32


def _span_context(ride: str, span_id: str = "") -> trace.SpanContext:
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    return trace.SpanContext(int(ride, 16), int(span_id or ride[:16], 16), True, sampled)
