"""The shipped dashboards, and what Grafana does to a query before it sends it."""

import json
import re
from typing import Any

from .program import ROOT

DASHBOARDS: dict[str, Any] = {file.stem: json.loads(file.read_text()) for file in ROOT.glob("dashboards/*.json")}
BUILT_IN = {"__range": "10m", "__rate_interval": "30s", "__interval": "5s"}


def panels(dashboard: str) -> dict[str, Any]:
    return {panel["title"]: panel for panel in DASHBOARDS[dashboard]["panels"] if panel["type"] != "row"}


def variables(dashboard: str) -> list[Any]:
    return [variable for variable in DASHBOARDS[dashboard]["templating"]["list"] if variable["type"] == "query"]


def interpolate(dashboard: str, query: str, **selected: str) -> str:
    """Variables that are not selected are at "All". One that the dashboard lacks is an error."""
    values = BUILT_IN | {variable["name"]: variable["allValue"] for variable in variables(dashboard)} | selected
    return re.sub(r"\$(\w+)", lambda name: str(values[name[1]]), query)
