"""A counter that first appears at 1 has no increase, which would hide exactly the rare events."""

import subprocess

import pytest
from harness import traces
from harness.exporter import Exporter, parse, total
from harness.program import Lab, eventually
from harness.prometheus import Flavour, Prometheus

FAILURES = 'agent_steps_total{step="refund", status="error"}'


def test_two_servers_see_a_rare_tools_first_failure_while_curl_sees_the_truth(lab: Lab) -> None:
    exporter = Exporter(lab)
    exporter.start()
    servers = [
        Prometheus(lab, Flavour(2, "classic"), [exporter.web], interval="1s"),
        Prometheus(lab, Flavour(3, "native"), [exporter.web], interval="8s"),
    ]
    traces.send(exporter.http, traces.Turn().spans())
    for server in servers:
        server.wait_for("agent_turns_total == 1")

    # The slow server has just been, so the fast one comes many times before it does again.
    servers[1].wait_for("time() - timestamp(up) < 1")
    traces.send(exporter.http, traces.Turn(tools=[("refund", 3)], failing="refund").spans())

    def curl() -> list[float]:
        page = subprocess.check_output(["curl", "-sSf", "--noproxy", "*", f"http://{exporter.web}/metrics"], text=True)
        samples = parse(page)
        named = [sample for sample in samples if sample.labels.get("step") == "refund"]
        return [total(named, "agent_steps_total", status="error")] if named else []

    assert eventually(curl) == [1], "the first sight of the tool"
    for server in servers:
        server.wait_for(f"count_over_time(({FAILURES} == 1)[1m:1s]) > 16")
        assert server.value(f"min_over_time({FAILURES}[5m])") == 0
        assert server.value(f"resets({FAILURES}[5m])") == 0
        # increase() extrapolates to the edge of its window.
        assert server.value(f"increase({FAILURES}[5m])") == pytest.approx(1.3, abs=0.3001)
