#!/usr/bin/env bash
# Builds real programs for the tests and benchmarks to talk to, into target/peers/NAME.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
out=$here/../../target/peers

build() {
    local name=$1 module=$here/$2 package=$3 inputs
    inputs=$(find -L "$module" -maxdepth 1 -type f -print0 | sort -z | xargs -0 cat | cksum)
    if [[ -x $out/$name && $(cat "$out/$name.inputs" 2>/dev/null) == "$inputs" ]]; then
        return
    fi
    echo "building $name" >&2
    # The tag leaves out Prometheus's cloud service discovery, which is most of its build time.
    CGO_ENABLED=0 go build -C "$module" -tags remove_all_sd,enable_dns_sd -ldflags='-s -w' \
        -o "$out/$name" "$package"
    echo "$inputs" >"$out/$name.inputs"
}

usage() {
    echo "usage: $0 {otelcol|otelcol-router|prometheus3|promtool3}..." >&2
    exit 2
}

(($# > 0)) || usage
mkdir -p "$out"
for name in "$@"; do
    case $name in
    otelcol | otelcol-router) build "$name" "$name" . ;;
    prometheus3) build "$name" prometheus3 github.com/prometheus/prometheus/cmd/prometheus ;;
    promtool3) build "$name" prometheus3 github.com/prometheus/prometheus/cmd/promtool ;;
    *) usage ;;
    esac
done
