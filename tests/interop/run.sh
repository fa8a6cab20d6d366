#!/usr/bin/env bash
# Runs the binary in $EXPORTER_BIN against real SDKs, Collectors, Prometheus servers and an Alertmanager.
# Arguments go to pytest, such as `-k scale_out`.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..

EXPORTER_BIN=$(realpath -m "${EXPORTER_BIN:-$root/target/release/agent-latency-exporter}")
export EXPORTER_BIN
if [[ ! -x $EXPORTER_BIN ]]; then
    echo "$EXPORTER_BIN is missing: run 'cargo build --release', or set EXPORTER_BIN" >&2
    exit 2
fi

"$here/install.sh"
exec "$root/target/interop-venv/bin/pytest" -p no:cacheprovider "$here" "$@"
