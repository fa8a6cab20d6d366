"""Processes, ports and waiting."""

import itertools
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx
import yaml

ROOT = Path(__file__).resolve().parents[3]
PEERS = ROOT / "target/peers"
# Only a failing test waits this long.
PATIENCE = 120.0

T = TypeVar("T")

http = httpx.Client(timeout=30, trust_env=False)

# Below the ports that the system hands out, so that none is taken between the check and its use.
_ports = itertools.count(10_000 + os.getpid() % 100 * 200)


def free_address() -> str:
    while True:
        port = next(_ports)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"127.0.0.1:{port}"


def eventually(check: Callable[[], T]) -> T:
    """Repeats `check` until it returns something true, and fails as it last did if that never happens."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            result = check()
            assert result, f"still {result!r}"
            return result
        except (AssertionError, httpx.TransportError):
            if time.monotonic() > deadline:
                raise
        time.sleep(0.25)


def write_yaml(path: Path, content: Mapping[str, Any]) -> Path:
    path.write_text(yaml.safe_dump(content))
    return path


class Lab(ExitStack):
    """Owns a folder and the programs that run in it."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def new_folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))


class Program:
    """A server that can be stopped and started again with the same folder and addresses."""

    def __init__(
        self, lab: Lab, folder: Path, command: Sequence[str | Path], ready_url: str, env: Mapping[str, str] = {}
    ) -> None:
        self._command, self._env, self._ready_url = command, env, ready_url
        self._folder, self._log = folder, folder / "log"
        self._process: subprocess.Popen[bytes] | None = None
        lab.callback(self._finish)

    def start(self) -> None:
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                self._command, cwd=self._folder, env={**os.environ, **self._env}, stdout=log, stderr=log
            )
        self._process = process

        def ready() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"{self._command[0]} ended:\n{self._log.read_text()}")
            return not http.get(self._ready_url).is_server_error

        eventually(ready)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        assert self._process
        self._process.send_signal(how)
        return self._process.wait(PATIENCE)

    def _finish(self) -> None:
        if self._process:
            self.stop(signal.SIGKILL)
            # pytest shows this only for a test that failed.
            print(f"--- {self._log}", *self._log.read_text().splitlines()[-15:], sep="\n")
