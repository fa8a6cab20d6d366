"""An Alertmanager, and the webhook that it notifies."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .program import Lab, Program, free_address, write_yaml


class Alertmanager(Program):
    """Started at once. `delivered` holds the alerts that its webhook has received, in order."""

    def __init__(self, lab: Lab) -> None:
        delivered: list[dict[str, Any]] = []

        class Webhook(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                delivered.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
                self.send_response(200)
                self.end_headers()

        server = lab.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Webhook))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        lab.callback(server.shutdown)

        self.delivered, self.address, folder = delivered, free_address(), lab.new_folder("alertmanager")
        config = {
            "route": {"receiver": "webhook", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"},
            "receivers": [{"name": "webhook", "webhook_configs": [{"url": f"http://127.0.0.1:{server.server_port}"}]}],
        }
        command = [
            "prometheus-alertmanager",
            f"--config.file={write_yaml(folder / 'alertmanager.yml', config)}",
            f"--storage.path={folder}",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]
        super().__init__(lab, folder, command, f"http://{self.address}/-/ready")
        self.start()
