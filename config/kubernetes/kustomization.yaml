# kubectl apply -k config/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../collector
  - exporter.yaml
  - router.yaml
  - podmonitor.yaml
  - prometheusrule.yaml
images:
  # Build config/Dockerfile, push it, and name it here.
  - name: agent-latency-exporter
    newName: registry.example.com/agent-latency-exporter
    newTag: 0.1.0
