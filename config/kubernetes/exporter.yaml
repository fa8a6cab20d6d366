# A StatefulSet, because a replica must find its saved traces, its history and its share of trace ids again.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent-latency-exporter
spec:
  # As many as ../collector/routing.yml has routes.
  replicas: 3
  serviceName: agent-latency-replicas
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: agent-latency-exporter
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agent-latency-exporter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: exporter
          image: agent-latency-exporter
          env:
            - name: AGENT_LATENCY_MEMORY__BUDGET
              value: 512MiB
            - name: AGENT_LATENCY_WEB__PEERS
              value: '["http://agent-latency-replicas:4319"]'
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: web, containerPort: 4319}
          readinessProbe:
            httpGet: {path: /-/ready, port: web}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /-/healthy, port: web}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 768Mi}
            # The budget, and room for what it does not count.
            limits: {memory: 768Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
# Names each replica, for the router and for one another.
apiVersion: v1
kind: Service
metadata:
  name: agent-latency-replicas
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: agent-latency-exporter
  ports:
    - {name: otlp-grpc, port: 4317}
    - {name: web, port: 4319}
---
# For people. It has no OTLP port, because a plain service would split traces between replicas.
apiVersion: v1
kind: Service
metadata:
  name: agent-latency-web
spec:
  selector:
    app.kubernetes.io/name: agent-latency-exporter
  ports:
    - {name: web, port: 4319}
