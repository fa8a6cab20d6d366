"""The example agent, on the real Python SDK, through the exporter into Prometheus."""

import os
import subprocess
import sys

import pytest
from harness.exporter import Exporter
from harness.program import ROOT, Lab, http
from harness.prometheus import Flavour, Prometheus

TURNS = 3


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_prometheus_holds_what_the_agent_did(lab: Lab, protocol: str) -> None:
    exporter = Exporter(lab)
    exporter.start()
    prometheus = Prometheus(lab, Flavour(2, "classic"), [exporter.web])
    endpoint = exporter.grpc if protocol == "grpc" else exporter.http
    subprocess.run(
        [sys.executable, ROOT / "examples/agent.py", f"--protocol={protocol}", f"--turns={TURNS}"],
        env={**os.environ, "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{endpoint}"},
        check=True,
    )
    prometheus.wait_for(f'agent_turns_total{{service_name="travel", agent="trip_planner", status="ok"}} == {TURNS}')

    sent_as = "grpc" if protocol == "grpc" else "http_protobuf"
    assert prometheus.by("protocol", "agent_exporter_requests_total > 0").keys() == {sent_as}
    assert prometheus.by("phase", "sum by (phase) (agent_tokens_total)") == {
        "prefill": 400 * TURNS,
        "re_prefill": 900 * TURNS,
        "decode": 20 * TURNS,
    }
    assert prometheus.value("agent_turn_tool_calls_sum / agent_turn_tool_calls_count") == 2
    assert prometheus.value("sum(agent_critical_path_seconds_total)") == pytest.approx(
        prometheus.value("sum(agent_turn_duration_seconds_sum)")
    )

    # The agent's sleeps are lower bounds, however busy the machine is.
    phases = prometheus.by("phase", f"sum by (phase) (agent_critical_path_seconds_total) / {TURNS}")
    slept = {"input_assembly": 0.1, "prefill": 0.2, "re_prefill": 0.2, "decode": 0.6, "tool_execution": 0.6}
    assert all(phases[phase] > seconds * 0.99 for phase, seconds in slept.items()), phases
    assert prometheus.value(f"agent_turn_unaccounted_seconds_sum / {TURNS}") > 0.099
    savings = prometheus.by("step", 'agent_step_saving_seconds_total{step_type="tool_call"}')
    assert savings["find_trains"] > savings["get_weather"]

    scrape = http.get(f"http://{exporter.web}/metrics").content
    assert b"agent_turns_total{" in scrape
    subprocess.run(["promtool", "check", "metrics"], input=scrape, check=True)
