# Sends all spans of a trace to the same one of three replicas. It keeps no state, so run as many as you like.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
        max_recv_msg_size_mib: 64
      http:
        endpoint: 0.0.0.0:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 400

connectors:
  routing:
    # By the id's last byte: some ids start with a timestamp, and samplers choose by the middle.
    # A span takes the first route that fits.
    table:
      - context: span
        condition: Substring(span.trace_id.string, 30, 2) < "55"
        pipelines: [traces/0]
      - context: span
        condition: Substring(span.trace_id.string, 30, 2) < "aa"
        pipelines: [traces/1]
    default_pipelines: [traces/2]

# Each has its own queue and retries for five minutes, so a replica that is away holds up no other.
exporters:
  otlp_grpc/0:
    endpoint: agent-latency-exporter-0.agent-latency-replicas:4317
    tls: {insecure: true}
  otlp_grpc/1:
    endpoint: agent-latency-exporter-1.agent-latency-replicas:4317
    tls: {insecure: true}
  otlp_grpc/2:
    endpoint: agent-latency-exporter-2.agent-latency-replicas:4317
    tls: {insecure: true}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [routing]
    traces/0: {receivers: [routing], exporters: [otlp_grpc/0]}
    traces/1: {receivers: [routing], exporters: [otlp_grpc/1]}
    traces/2: {receivers: [routing], exporters: [otlp_grpc/2]}
