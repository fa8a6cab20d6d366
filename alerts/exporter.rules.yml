# The exporter's own health, per replica.
groups:
  - name: agent-exporter
    interval: 1m
    rules:
      # Found by what it used to serve, so the job may have any name.
      - alert: AgentExporterDown
        expr: up == 0 and on (job, instance) present_over_time(agent_exporter_build_info[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An exporter cannot be scraped.
          description: >-
            {{ $labels.instance }} does not answer.
          runbook: docs/alerts.md#agentexporterdown

      - alert: AgentExporterRefusingData
        expr: |
          sum by (job, instance, result) (rate(agent_exporter_requests_total{result!="accepted"}[5m]))
            / ignoring (result) group_left () sum by (job, instance) (rate(agent_exporter_requests_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An exporter refuses OTLP requests.
          description: >-
            {{ $labels.instance }} refuses {{ $value | humanizePercentage }} of requests as {{ $labels.result }}.
          runbook: docs/alerts.md#agentexporterrefusingdata

      - alert: AgentExporterClosingTracesEarly
        expr: |
          sum by (job, instance) (rate(agent_exporter_traces_closed_total{reason="evicted"}[5m]))
            / sum by (job, instance) (rate(agent_exporter_traces_closed_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An exporter is short of memory for open traces.
          description: >-
            {{ $labels.instance }} closes {{ $value | humanizePercentage }} of traces early.
          runbook: docs/alerts.md#agentexporterclosingtracesearly

      - alert: AgentExporterAnalysisFailing
        expr: sum by (job, instance) (increase(agent_exporter_traces_closed_total{reason="panic"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: An exporter has failed to analyse a trace.
          description: >-
            {{ $labels.instance }} has left traces out of its metrics. Its log names them.
          runbook: docs/alerts.md#agentexporteranalysisfailing

      - alert: AgentExporterSeriesCapped
        expr: increase(agent_exporter_series_overflow_total[15m]) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: An exporter has reached a cap on names or series.
          description: >-
            {{ $labels.instance }} counts new names as "other".
          runbook: docs/alerts.md#agentexporterseriescapped

      - alert: AgentExporterHistoryFailing
        expr: sum by (job, instance) (increase(agent_exporter_history_turns_total{outcome="failed"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An exporter cannot store turns.
          description: >-
            {{ $labels.instance }} fails to write its history. Metrics are not affected.
          runbook: docs/alerts.md#agentexporterhistoryfailing

      - alert: AgentExporterForwardingFailing
        expr: sum by (job, instance, outcome) (increase(agent_exporter_forwarded_spans_total{outcome!="sent"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Forwarded spans do not reach the tracing backend.
          description: >-
            {{ $labels.instance }} loses forwarded spans ({{ $labels.outcome }}).
          runbook: docs/alerts.md#agentexporterforwardingfailing
