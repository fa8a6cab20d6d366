#!/usr/bin/env bash
# Prints the rule files as one PrometheusRule:
#   alerts/prometheusrule.sh > config/kubernetes/prometheusrule.yaml
set -euo pipefail

cat <<'HEAD'
# Generated from alerts/*.rules.yml by alerts/prometheusrule.sh. Edit those.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: agent-latency-exporter
spec:
  groups:
HEAD
for file in "$(dirname "$0")"/*.rules.yml; do
    sed -e '1,/^groups:/d' -e '/^ *#/d' -e '/^$/d' -e 's/^/  /' "$file"
done
