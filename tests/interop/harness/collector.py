"""The OpenTelemetry Collector."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .program import PEERS, ROOT, Lab, Program, free_address, write_yaml


class Collector(Program):
    """Not yet started. `config` is laid over a file from config/collector, if one is named."""

    def __init__(
        self, lab: Lab, config: Mapping[str, Any], shipped: str | None = None, binary: str = "otelcol"
    ) -> None:
        self.grpc, self.http, folder = free_address(), free_address(), lab.new_folder(binary)
        self._overlay = folder / "overlay.yml"
        self.configure(config)
        loopback = {
            "receivers": {"otlp": {"protocols": {"grpc": {"endpoint": self.grpc}, "http": {"endpoint": self.http}}}},
            "service": {"telemetry": {"metrics": {"level": "none"}}},
        }
        files = [ROOT / "config/collector" / shipped] if shipped else []
        files += [write_yaml(folder / "loopback.yml", loopback), self._overlay]
        command: list[str | Path] = [PEERS / binary, *(f"--config={file}" for file in files)]
        super().__init__(lab, folder, command, f"http://{self.http}/")

    def configure(self, config: Mapping[str, Any]) -> None:
        """Takes effect at the next start."""
        write_yaml(self._overlay, config)


def plain_grpc(address: str) -> dict[str, Any]:
    """Settings of an OTLP exporter that retries sooner than it would in production."""
    return {"endpoint": address, "tls": {"insecure": True}, "retry_on_failure": {"initial_interval": "500ms"}}
