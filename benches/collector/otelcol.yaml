# The peer: what people run today to get metrics from spans. The benchmark fills in the environment.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:GRPC_ADDRESS}
        max_recv_msg_size_mib: 64
      http:
        endpoint: ${env:HTTP_ADDRESS}

processors:
  # High enough never to refuse a benchmark's load.
  memory_limiter:
    check_interval: 1s
    limit_mib: 8192
  # Only in the pipeline when memory per open span is measured.
  groupbytrace:
    wait_duration: 10m

connectors:
  span_metrics:
    metrics_flush_interval: 2s
    # The exporter's labels, as far as single spans have them.
    dimensions:
      - name: deployment.environment.name
      - name: service.version
      - name: gen_ai.agent.name
      - name: gen_ai.operation.name
      - name: gen_ai.provider.name
      - name: gen_ai.request.model
      - name: gen_ai.tool.name

exporters:
  prometheus:
    endpoint: ${env:WEB_ADDRESS}

service:
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      processors: ${env:PROCESSORS}
      exporters: [span_metrics]
    metrics:
      receivers: [span_metrics]
      exporters: [prometheus]
