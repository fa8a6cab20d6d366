# prometheus --config.file=config/prometheus.yml --enable-feature=exemplar-storage
global:
  scrape_interval: 15s

rule_files:
  - ../alerts/*.rules.yml

scrape_configs:
  - job_name: agent-latency-exporter
    # Needs Prometheus 3.8. Before that, remove this line and add --enable-feature=native-histograms.
    scrape_native_histograms: true
    static_configs:
      - targets: [localhost:4319]
