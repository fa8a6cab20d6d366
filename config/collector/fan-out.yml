# Gives the exporter a copy of the traces that go to your tracing backend.
# It has a pipeline of its own, so that tail sampling and filters in the other leave its numbers whole.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:4317
      http:
        endpoint: localhost:4318

processors:
  batch:
    # With prompts in them, the default 8,192 spans can exceed the exporter's request limit.
    send_batch_size: 1024
    send_batch_max_size: 1024

exporters:
  otlp_grpc/agent-latency:
    endpoint: agent-latency-exporter:4317
    tls:
      insecure: true
  otlp_grpc/backend:
    endpoint: tracing-backend:4317

service:
  pipelines:
    traces/agent-latency:
      receivers: [otlp]
      processors: [batch]
      exporters: [otlp_grpc/agent-latency]
    traces/backend:
      receivers: [otlp]
      processors: [batch]
      exporters: [otlp_grpc/backend]
