apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: agent-latency-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: agent-latency-exporter
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: web
      interval: 15s
      relabelings:
        # A pod's name outlives its address, so a restart starts no new series.
        - sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
