"""A small agent, traced by hand with the OpenTelemetry SDK. Its model and tools are stand-ins that only wait.

    pip install opentelemetry-sdk opentelemetry-exporter-otlp
    python examples/agent.py --turns 5

OTEL_EXPORTER_OTLP_ENDPOINT overrides the default address, which is the exporter's too.
"""

import argparse
import asyncio
import time
from collections.abc import AsyncIterator

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

MODEL = "example-model"
tracer = trace.get_tracer("example-agent")


async def model_stream() -> AsyncIterator[str]:
    await asyncio.sleep(0.2)
    for word in ["Take", "the", "train", "at", "nine", "and", "bring", "a", "coat", "."]:
        yield word
        await asyncio.sleep(0.03)


async def chat(input_tokens: int) -> None:
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": MODEL}
    with tracer.start_as_current_span(f"chat {MODEL}", kind=trace.SpanKind.CLIENT, attributes=attributes) as span:
        began, output_tokens = time.monotonic(), 0
        async for _ in model_stream():
            if output_tokens == 0:
                # This is what splits the call into prefill and decode.
                span.set_attribute("gen_ai.response.time_to_first_chunk", time.monotonic() - began)
            output_tokens += 1
        span.set_attribute("gen_ai.usage.input_tokens", input_tokens)
        span.set_attribute("gen_ai.usage.output_tokens", output_tokens)


async def tool(name: str, seconds: float) -> None:
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    with tracer.start_as_current_span(f"execute_tool {name}", attributes=attributes):
        await asyncio.sleep(seconds)


async def turn() -> None:
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "trip_planner"}
    with tracer.start_as_current_span("invoke_agent trip_planner", attributes=attributes):
        # Work with no span of its own shows up as unaccounted time.
        await asyncio.sleep(0.1)
        await chat(input_tokens=400)
        # The user waits for the slower of the two only.
        await asyncio.gather(tool("get_weather", 0.1), tool("find_trains", 0.6))
        await chat(input_tokens=900)


def main() -> None:
    parser = argparse.ArgumentParser(description="Sends a few agent turns over OTLP.")
    parser.add_argument("--protocol", choices=["grpc", "http"], default="http")
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()

    provider = TracerProvider(resource=Resource.create({"service.name": "travel"}))
    exporter = GrpcExporter(insecure=True) if arguments.protocol == "grpc" else HttpExporter()
    provider.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    for _ in range(arguments.turns):
        asyncio.run(turn())
    provider.shutdown()


if __name__ == "__main__":
    main()
