"""The exporter behind a real Collector, and in front of one."""

import json
from pathlib import Path
from typing import Any

import pytest
from harness import traces
from harness.collector import Collector, plain_grpc
from harness.exporter import Exporter
from harness.program import Lab, eventually


class Backend(Collector):
    """Stands for a tracing backend: it writes what it receives to a file."""

    def __init__(self, lab: Lab) -> None:
        self._file: Path = lab.new_folder("backend") / "spans.jsonl"
        pipeline = {"receivers": ["otlp"], "exporters": ["file"]}
        super().__init__(
            lab, {"exporters": {"file": {"path": str(self._file)}}, "service": {"pipelines": {"traces": pipeline}}}
        )
        self.start()

    def spans(self, count: int) -> dict[str, Any]:
        """Waits for that many, and returns them by id, each with its resource and scope."""

        def read() -> dict[str, Any]:
            lines = self._file.read_text().split("\n")[:-1]
            spans = [
                span | {"resource": resource["resource"], "scope": scope["scope"]}
                for line in lines
                for resource in json.loads(line)["resourceSpans"]
                for scope in resource["scopeSpans"]
                for span in scope["spans"]
            ]
            assert len(spans) == count
            return {span["spanId"]: span for span in spans}

        return eventually(read)


def test_the_shipped_fan_out_feeds_the_exporter_and_the_backend(lab: Lab) -> None:
    exporter, backend = Exporter(lab), Backend(lab)
    exporter.start()
    exporters = {"otlp_grpc/agent-latency": plain_grpc(exporter.grpc), "otlp_grpc/backend": plain_grpc(backend.grpc)}
    collector = Collector(lab, {"exporters": exporters}, shipped="fan-out.yml")
    collector.start()
    spans = traces.spans_of(traces.Turn() for _ in range(20))
    traces.send(collector.http, spans)

    eventually(lambda: exporter.total("agent_turns_total", status="ok") == 20)
    assert exporter.total("agent_critical_path_seconds_total") == pytest.approx(20 * 12)
    assert backend.spans(len(spans)).keys() == {span["spanId"] for span in spans}


def test_counts_are_scaled_up_behind_a_probabilistic_sampler(lab: Lab) -> None:
    exporter = Exporter(lab)
    exporter.start()
    pipeline = {"receivers": ["otlp"], "processors": ["probabilistic_sampler"], "exporters": ["otlp_grpc"]}
    config = {
        "processors": {"probabilistic_sampler": {"mode": "proportional", "sampling_percentage": 25}},
        "exporters": {"otlp_grpc": plain_grpc(exporter.grpc)},
        "service": {"pipelines": {"traces": pipeline}},
    }
    collector = Collector(lab, config)
    collector.start()
    turns = [traces.Turn() for _ in range(200)]
    traces.send(collector.http, traces.spans_of(turns))

    # The sampler keeps the traces whose last seven bytes are in the top quarter.
    kept = sum(turn.trace_id[18] >= "c" for turn in turns)
    eventually(lambda: exporter.total("agent_turns_seen_total") == kept)
    assert exporter.total("agent_turns_total") == 4 * kept
    assert exporter.total("agent_cost_usd_total") == pytest.approx(4 * kept * 0.02)


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_forwarded_spans_are_unchanged_but_for_the_roots_figures(lab: Lab, protocol: str) -> None:
    direct, behind = Backend(lab), Backend(lab)
    endpoint = behind.grpc if protocol == "grpc" else behind.http
    exporter = Exporter(lab, {"forward.endpoint": f"http://{endpoint}", "forward.protocol": protocol})
    exporter.start()
    turn = traces.Turn()
    turn.steps[0] |= {
        "traceState": "vendor=1",
        "events": [{"timeUnixNano": turn.steps[0]["endTimeUnixNano"], "name": "note"}],
        "links": [{"traceId": "ab" * 16, "spanId": "cd" * 8}],
    }
    turn.steps[0]["attributes"].append({"key": "gen_ai.input.messages", "value": {"stringValue": "Où est-il ? " * 500}})
    for address in (direct.http, exporter.http):
        traces.send(address, turn.steps)
        traces.send(address, [turn.root()])

    expected, forwarded = direct.spans(5), behind.spans(5)
    root_id = turn.root()["spanId"]
    attributes, own = forwarded[root_id]["attributes"], len(expected[root_id]["attributes"])
    added = {attribute["key"]: float(*attribute["value"].values()) for attribute in attributes[own:]}
    del attributes[own:]
    assert forwarded == expected
    assert added.items() >= {"critical_path_ms": 12_000, "slack_ms": 1000, "unaccounted_ms": 2000}.items()
