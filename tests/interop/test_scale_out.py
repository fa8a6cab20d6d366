"""Three replicas behind a real Collector with the shipped routing configuration."""

import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import httpx
import pytest
import yaml
from harness import traces
from harness.collector import Collector, plain_grpc
from harness.exporter import Exporter
from harness.program import ROOT, Lab, eventually, free_address
from harness.prometheus import MINUTE_SECONDS, Flavour, Prometheus

ROUTES = yaml.safe_load((ROOT / "config/collector/routing.yml").read_text())["connectors"]["routing"]["table"]


class Cluster:
    """Nothing is started yet."""

    def __init__(self, lab: Lab, settle: str) -> None:
        self.webs = [free_address() for _ in range(3)]
        # Each names itself too, as the addresses of a headless service do.
        peers = "[" + ", ".join(f'"http://{web}"' for web in self.webs) + "]"
        self.replicas = [Exporter(lab, {"web.peers": peers, "traces.settle": settle}, web=web) for web in self.webs]
        exporters = {f"otlp_grpc/{index}": plain_grpc(replica.grpc) for index, replica in enumerate(self.replicas)}
        self.config: dict[str, Any] = {"exporters": exporters}
        self.router = Collector(lab, self.config, shipped="routing.yml", binary="otelcol-router")


def home(turn: traces.Turn) -> int:
    return sum(turn.trace_id[-2:] >= bound for bound in ("55", "aa"))


def varied_turns(agent: str, chance: random.Random) -> Iterator[traces.Turn]:
    while True:
        tools = [(chance.choice("abc"), chance.randint(1, 3)) for _ in range(chance.randint(1, 5))]
        yield traces.Turn(agent, tools, failing="c" if chance.random() < 0.05 else None)


def test_three_replicas_add_up_to_one_and_each_answers_for_all(lab: Lab) -> None:
    cluster, single = Cluster(lab, settle="5s"), Exporter(lab, {"traces.settle": "5s"})
    for program in (*cluster.replicas, cluster.router, single):
        program.start()
    many = Prometheus(lab, Flavour(3, "classic"), cluster.webs)
    one = Prometheus(lab, Flavour(3, "classic"), [single.web])

    chance = random.Random(1)
    turns = list(islice(varied_turns("helper", chance), 150))
    spans = traces.spans_of(turns)
    spans += chance.sample(spans, 100)
    chance.shuffle(spans)
    for start in range(0, len(spans), 200):
        for address in (cluster.router.http, single.http):
            traces.send(address, spans[start : start + 200])

    def sums(server: Prometheus) -> dict[str, float]:
        # Gauges describe one replica, and so does the choice of the slowest turns.
        series = '{__name__=~"agent_.*_(total|sum|count|bucket)", __name__!~"agent_(exporter|slow)_.*"}'
        expr = f'sum without (instance) (label_replace({series}, "name", "$1", "__name__", "(.*)"))'
        return {str(sorted(labels.items())): value for labels, value in server.query(expr)}

    for server in (one, many):
        server.wait_for(f"sum(agent_turns_total) == {len(turns)}")
    eventually(lambda: sums(many) == pytest.approx(sums(one)))
    assert one.value("sum(agent_critical_path_seconds_total)") == pytest.approx(12 * len(turns))
    assert many.value('sum(agent_exporter_spans_total{outcome="duplicate"})') == 100
    assert many.by("instance", "agent_turns_seen_total") == Counter(cluster.webs[home(turn)] for turn in turns)

    for turn in {home(turn): turn for turn in turns}.values():
        for replica in cluster.replicas:
            assert replica.turn(turn.trace_id)["duration_ms"] == 12_000
            assert turn.trace_id in replica.page(turn.trace_id)


@contextmanager
def steady_traffic(address: str) -> Iterator[None]:
    """Sixty turns in each of the rules' minutes."""
    done = threading.Event()

    def send() -> None:
        turns = varied_turns("steady", random.Random(2))
        while not done.wait(MINUTE_SECONDS / 6):
            # The router is restarted once.
            with suppress(httpx.TransportError, AssertionError):
                traces.send(address, traces.spans_of(next(turns) for _ in range(10)))

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        try:
            yield
        finally:
            done.set()
        sending.result()


def test_adding_restarting_and_killing_a_replica_touches_only_its_turns_in_flight(lab: Lab) -> None:
    cluster = Cluster(lab, settle="1s")
    first, second, third = cluster.replicas
    router = cluster.router
    two_replicas = {"routing": {"table": ROUTES[:1], "default_pipelines": ["traces/1"]}}
    router.configure(cluster.config | {"connectors": two_replicas})
    for program in (first, second, router):
        program.start()
    prometheus = Prometheus(lab, Flavour(3, "native"), cluster.webs, rules=True)

    def damaged_by(event: Callable[[], None]) -> set[int]:
        """Sends turns' steps before the event and their roots after it, and says whose turns came out incomplete."""
        turns = [traces.Turn("in_flight", live=True) for _ in range(30)]
        # A replica has got the steps once it has stored a whole turn from the same request.
        markers = {home(turn): turn for turn in (traces.Turn("marker") for _ in range(30))}.values()
        traces.send(router.http, [step for turn in turns for step in turn.steps] + traces.spans_of(markers))
        assert [is_whole(marker) for marker in markers] == [True] * 3
        event()
        traces.send(router.http, [turn.root_ending_now() for turn in turns])
        outcomes = {(home(turn), is_whole(turn)) for turn in turns}
        assert sorted(replica for replica, _ in outcomes) == [0, 1, 2], "a replica's turns all fare alike"
        return {replica for replica, whole in outcomes if not whole}

    def is_whole(turn: traces.Turn) -> bool:
        found = eventually(lambda: first.turn(turn.trace_id))
        assert not found["complete"] or len(found["steps"]) == len(turn.steps), "complete, but wrong"
        return bool(found["complete"])

    def add() -> None:
        third.start()
        router.stop()
        router.configure(cluster.config)
        router.start()

    def restart() -> None:
        assert second.stop() == 0
        second.start()

    def kill() -> None:
        second.stop(signal.SIGKILL)
        prometheus.wait_for(f'up{{instance="{second.web}"}} == 0')
        for survivor in (first, third):
            so_far = survivor.total("agent_turns_total", agent="steady")
            prometheus.wait_for(f'sum(agent_turns_total{{instance="{survivor.web}", agent="steady"}}) > {so_far + 20}')
        second.start()

    with steady_traffic(router.http):
        # Without a limit to compare with, no alert could fire.
        prometheus.wait_for('agent:signal:limit{signal="tool_calls", agent="steady"}')
        assert damaged_by(add) == {2}
        # Turns that began before the new replica did are in doubt.
        time.sleep(traces.SECONDS)
        assert damaged_by(restart) == set()
        assert damaged_by(kill) == {1}
        # Long enough for any of the regression alerts to be pending.
        prometheus.wait_for(f'agent_turns_seen_total{{instance="{second.web}", agent="steady"}} > 200')

    regressions = yaml.safe_load((ROOT / "alerts/regressions.rules.yml").read_text())["groups"][0]["rules"]
    names = "|".join(rule["alert"] for rule in regressions)
    assert prometheus.query(f'present_over_time(ALERTS{{alertname=~"{names}", agent="steady"}}[1h])') == []
