#!/usr/bin/env bash
# Reads the pages of the binary in $EXPORTER_BIN in a real browser. Arguments go to pytest.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
target=$here/../../target
venv=$target/browser-venv

EXPORTER_BIN=$(realpath -m "${EXPORTER_BIN:-$target/release/agent-latency-exporter}")
export EXPORTER_BIN
[[ -x $EXPORTER_BIN ]] || {
    echo "no exporter at $EXPORTER_BIN: build it with 'cargo build --release', or set EXPORTER_BIN" >&2
    exit 2
}

if ! command -v chromium >/dev/null; then
    sudo=$( ((EUID == 0)) || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium
fi
[[ -d $venv ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check -r "$here/requirements.txt"

"$venv/bin/ruff" check --quiet --no-cache "$here"
"$venv/bin/mypy" --strict --no-error-summary --cache-dir "$target/browser-mypy" "$here"
exec "$venv/bin/pytest" -p no:cacheprovider "$here" "$@"
