# In place of routing.yml, for a number of replicas that changes. The tests do not cover it.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
      http:
        endpoint: 0.0.0.0:4318

exporters:
  loadbalancing:
    routing_key: traceID
    resolver:
      # Every address of the headless service. A restarted pod has a new one, and so a new share of the traces.
      dns:
        hostname: agent-latency-replicas
    protocol:
      otlp:
        tls: {insecure: true}

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [loadbalancing]
