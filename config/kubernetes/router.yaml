# Agents, or your own Collectors, send to the service agent-latency-router.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-latency-router
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: agent-latency-router
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agent-latency-router
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: otel/opentelemetry-collector-contrib:0.148.0
          args: [--config=/etc/router/config.yml]
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
          readinessProbe:
            tcpSocket: {port: otlp-grpc}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/router}
      volumes:
        - name: config
          configMap: {name: agent-latency-router}
---
apiVersion: v1
kind: Service
metadata:
  name: agent-latency-router
spec:
  selector:
    app.kubernetes.io/name: agent-latency-router
  ports:
    - {name: otlp-grpc, port: 4317, appProtocol: grpc}
    - {name: otlp-http, port: 4318}
