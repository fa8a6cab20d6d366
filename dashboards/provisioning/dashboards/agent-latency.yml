# Mount dashboards/*.json at the path below, and this folder's parent at /etc/grafana/provisioning.
apiVersion: 1
providers:
  - name: agent-latency
    folder: Agent latency
    type: file
    options:
      path: /var/lib/grafana/dashboards/agent-latency
