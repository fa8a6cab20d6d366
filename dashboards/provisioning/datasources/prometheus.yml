# Grafana fills in PROMETHEUS_URL and EXPORTER_URL from its environment; "$$" stands for "$".
apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    isDefault: true
    jsonData:
      # The scrape interval, from which Grafana works out $__rate_interval.
      timeInterval: 15s
      exemplarTraceIdDestinations:
        - name: trace_id
          url: $EXPORTER_URL/traces/$${__value.raw}
          urlDisplayLabel: Open this turn
