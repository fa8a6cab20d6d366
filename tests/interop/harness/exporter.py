"""The program under test."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from .program import Lab, Program, free_address, http

BINARY = os.environ["EXPORTER_BIN"]


class Exporter(Program):
    """Not yet started. `settings` are keys of the configuration file, such as "traces.settle"."""

    def __init__(
        self,
        lab: Lab,
        settings: Mapping[str, str] = {},
        arguments: Sequence[str] = ("serve",),
        web: str | None = None,
    ) -> None:
        self.grpc, self.http, self.web = free_address(), free_address(), web or free_address()
        settings = {
            "otlp.grpc_address": self.grpc,
            "otlp.http_address": self.http,
            "web.listen_address": self.web,
            "traces.settle": "1s",
            **settings,
        }
        env = {"AGENT_LATENCY_" + key.upper().replace(".", "__"): value for key, value in settings.items()}
        super().__init__(lab, lab.new_folder("exporter"), [BINARY, *arguments], f"http://{self.web}/-/ready", env)

    def samples(self) -> list[Sample]:
        return parse(http.get(f"http://{self.web}/metrics").raise_for_status().text)

    def total(self, name: str, **labels: str) -> float:
        return total(self.samples(), name, **labels)

    def page(self, trace_id: str) -> str:
        response = http.get(f"http://{self.web}/traces/{trace_id}", follow_redirects=True)
        assert response.status_code == 200
        return response.text

    def turn(self, trace_id: str) -> dict[str, Any]:
        """The one turn of a trace, from the API."""
        response = http.get(f"http://{self.web}/api/v1/traces/{trace_id}")
        assert response.status_code == 200
        turns: list[dict[str, Any]] = response.json()["turns"]
        assert len(turns) == 1
        return turns[0]


def parse(text: str) -> list[Sample]:
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def total(samples: list[Sample], name: str, **labels: str) -> float:
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
