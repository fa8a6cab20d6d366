"""Hand-made traces, as OTLP JSON."""

import json
from collections.abc import Mapping

# 2026-03-17 14:00:00 UTC.
START_MS = 1_773_756_000_000

Attributes = Mapping[str, str | int]


def attributes(values: Attributes) -> list[object]:
    return [
        {"key": key, "value": {"stringValue" if isinstance(value, str) else "intValue": value}}
        for key, value in values.items()
    ]


class Trace:
    """One turn of an agent. Times are milliseconds from its start."""

    def __init__(self, number: int, agent: str, service: str = "shop") -> None:
        self.id = f"{number:032x}"
        self.agent = agent
        self.service = service
        self.spans: list[dict[str, object]] = []
        self.end = 0

    def add(self, name: str, start: int, end: int, values: Attributes) -> None:
        self.end = max(self.end, end)
        self.spans.append(self._span(len(self.spans) + 2, name, start, end, values) | {"parentSpanId": f"{1:016x}"})

    def call(self, name: str, start: int, prefill: int, end: int, model: str = "model-a") -> None:
        facts: Attributes = {"model_name": model, "llm.prefill_ms": prefill, "input_tokens": 1000, "output_tokens": 100}
        self.add(name, start, end, {"step_type": "llm_call", **facts})

    def tool(self, name: str, start: int, end: int, **more: str | int) -> None:
        self.add(name, start, end, {"step_type": "tool_call", "tool_name": name, **more})

    def request(self) -> bytes:
        facts = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": self.agent}
        root = self._span(1, "agent.run", 0, self.end, facts | {"gen_ai.conversation.id": self.agent})
        resource = {"attributes": attributes({"service.name": self.service})}
        sent = {"resource": resource, "scopeSpans": [{"spans": [*self.spans, root]}]}
        return json.dumps({"resourceSpans": [sent]}).encode()

    def _span(self, number: int, name: str, start: int, end: int, values: Attributes) -> dict[str, object]:
        return {
            "traceId": self.id,
            "spanId": f"{number:016x}",
            "name": name,
            "startTimeUnixNano": str((START_MS + start) * 1_000_000),
            "endTimeUnixNano": str((START_MS + end) * 1_000_000),
            "attributes": attributes(values),
        }


def loop(number: int, steps: int) -> Trace:
    """Rounds of a model call and three tools that run together."""
    trace = Trace(number, "researcher")
    for index in range(steps // 4):
        start = trace.end + 5
        answered = start + 500 + index * 37 % 400
        trace.call("plan", start, 200, answered)
        for name, length in [("search", 300 + index * 91 % 700), ("fetch_page", 250), ("lookup", 80)]:
            trace.tool(name, answered + 3, answered + 3 + length)
    return trace
