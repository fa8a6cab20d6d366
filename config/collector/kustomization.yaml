# Lets ../kubernetes use the routing configuration without a copy of it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: agent-latency-router
    files:
      - config.yml=routing.yml
