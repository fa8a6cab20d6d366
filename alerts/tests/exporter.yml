rule_files: [../exporter.rules.yml]
group_eval_order: [agent-exporter]
tests:
  - name: an exporter goes down, and so does something else
    interval: 1m
    input_series:
      - {series: 'up{job="any", instance="a:4319"}', values: 1x9 0x20}
      - {series: 'agent_exporter_build_info{job="any", instance="a:4319"}', values: 1x9 stale}
      - {series: 'up{job="node", instance="b:9100"}', values: 0x30}
    alert_rule_test:
      - {alertname: AgentExporterDown, eval_time: 12m}
      - alertname: AgentExporterDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: any, instance: "a:4319", severity: critical}
            exp_annotations:
              summary: An exporter cannot be scraped.
              description: >-
                a:4319 does not answer.
              runbook: docs/alerts.md#agentexporterdown

  - name: a healthy hour, then every fault at once
    interval: 1m
    input_series:
      - {series: 'agent_exporter_requests_total{job="any", instance="a:4319", result="accepted"}', values: 0+90x120}
      - {series: 'agent_exporter_requests_total{job="any", instance="a:4319", result="overloaded"}', values: 0+0x60 10+10x59}
      - {series: 'agent_exporter_traces_closed_total{job="any", instance="a:4319", reason="settled"}', values: 0+80x120}
      - {series: 'agent_exporter_traces_closed_total{job="any", instance="a:4319", reason="evicted"}', values: 0+0x60 20+20x59}
      - {series: 'agent_exporter_traces_closed_total{job="any", instance="a:4319", reason="panic"}', values: 0+0x100 1+0x19}
      - {series: 'agent_exporter_series_overflow_total{job="any", instance="a:4319"}', values: 0+0x60 1+1x59}
      - {series: 'agent_exporter_history_turns_total{job="any", instance="a:4319", outcome="failed"}', values: 0+0x60 1+1x59}
      - {series: 'agent_exporter_forwarded_spans_total{job="any", instance="a:4319", outcome="sent"}', values: 0+90x120}
      - {series: 'agent_exporter_forwarded_spans_total{job="any", instance="a:4319", outcome="failed"}', values: 0+0x60 1+1x59}
    alert_rule_test:
      - {alertname: AgentExporterRefusingData, eval_time: 60m}
      - {alertname: AgentExporterClosingTracesEarly, eval_time: 60m}
      - {alertname: AgentExporterAnalysisFailing, eval_time: 60m}
      - {alertname: AgentExporterSeriesCapped, eval_time: 60m}
      - {alertname: AgentExporterHistoryFailing, eval_time: 60m}
      - {alertname: AgentExporterForwardingFailing, eval_time: 60m}
      - alertname: AgentExporterRefusingData
        eval_time: 120m
        exp_alerts:
          - exp_labels: {job: any, instance: "a:4319", result: overloaded, severity: warning}
            exp_annotations:
              summary: An exporter refuses OTLP requests.
              description: >-
                a:4319 refuses 10% of requests as overloaded.
              runbook: docs/alerts.md#agentexporterrefusingdata
      - alertname: AgentExporterClosingTracesEarly
        eval_time: 120m
        exp_alerts:
          - exp_labels: {job: any, instance: "a:4319", severity: warning}
            exp_annotations:
              summary: An exporter is short of memory for open traces.
              description: >-
                a:4319 closes 20% of traces early.
              runbook: docs/alerts.md#agentexporterclosingtracesearly
      - alertname: AgentExporterAnalysisFailing
        eval_time: 120m
        exp_alerts:
          - exp_labels: {job: any, instance: "a:4319", severity: warning}
            exp_annotations:
              summary: An exporter has failed to analyse a trace.
              description: >-
                a:4319 has left traces out of its metrics. Its log names them.
              runbook: docs/alerts.md#agentexporteranalysisfailing
      - alertname: AgentExporterSeriesCapped
        eval_time: 120m
        exp_alerts:
          - exp_labels: {job: any, instance: "a:4319", severity: info}
            exp_annotations:
              summary: An exporter has reached a cap on names or series.
              description: >-
                a:4319 counts new names as "other".
              runbook: docs/alerts.md#agentexporterseriescapped
      - alertname: AgentExporterHistoryFailing
        eval_time: 120m
        exp_alerts:
          - exp_labels: {job: any, instance: "a:4319", severity: warning}
            exp_annotations:
              summary: An exporter cannot store turns.
              description: >-
                a:4319 fails to write its history. Metrics are not affected.
              runbook: docs/alerts.md#agentexporterhistoryfailing
      - alertname: AgentExporterForwardingFailing
        eval_time: 120m
        exp_alerts:
          - exp_labels: {job: any, instance: "a:4319", outcome: failed, severity: warning}
            exp_annotations:
              summary: Forwarded spans do not reach the tracing backend.
              description: >-
                a:4319 loses forwarded spans (failed).
              runbook: docs/alerts.md#agentexporterforwardingfailing
