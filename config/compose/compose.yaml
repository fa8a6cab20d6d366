# The exporter, Prometheus and Grafana, for one machine:
#   docker compose -f config/compose/compose.yaml up                 for your agents
#   MODE=demo docker compose -f config/compose/compose.yaml up       with simulated ones
# Nothing here asks for a password, so every port is published on loopback only.
name: agent-latency

services:
  exporter:
    build:
      context: ../..
      dockerfile: config/Dockerfile
    command: ["${MODE:-serve}"]
    ports:
      - 127.0.0.1:4317-4319:4317-4319
    volumes:
      - exporter:/data
    # Time to save open traces.
    stop_grace_period: 30s

  prometheus:
    image: prom/prometheus:v3.16.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --enable-feature=exemplar-storage
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../alerts:/etc/prometheus/alerts:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.3.0
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      EXPORTER_URL: http://localhost:4319
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/agent-latency/overview.json
    ports:
      - 127.0.0.1:3000:3000
    # File by file: Grafana would take the generator's package.json for a dashboard.
    volumes:
      - ../../dashboards/provisioning:/etc/grafana/provisioning:ro
      - ../../dashboards/overview.json:/var/lib/grafana/dashboards/agent-latency/overview.json:ro
      - ../../dashboards/models.json:/var/lib/grafana/dashboards/agent-latency/models.json:ro
      - ../../dashboards/tools.json:/var/lib/grafana/dashboards/agent-latency/tools.json:ro
      - ../../dashboards/exporter.json:/var/lib/grafana/dashboards/agent-latency/exporter.json:ro

volumes:
  exporter:
  prometheus:
