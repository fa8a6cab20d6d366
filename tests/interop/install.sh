#!/usr/bin/env bash
# Installs what the interoperability tests need: Debian's Prometheus and Alertmanager, the Go peers, and a
# Python environment in target/interop-venv. Arguments name further Debian packages, each after its command.
set -euo pipefail
cd "$(dirname "$0")/../.."

missing=()
for package in curl prometheus prometheus-alertmanager "$@"; do
    command -v "$package" >/dev/null || missing+=("$package")
done
if ((${#missing[@]} > 0)); then
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
fi

tests/peers/build.sh otelcol otelcol-router prometheus3

[[ -d target/interop-venv ]] || python3 -m venv target/interop-venv
target/interop-venv/bin/pip install --quiet --disable-pip-version-check -r tests/interop/requirements.txt
