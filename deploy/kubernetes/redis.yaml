# One Redis is enough, and it saves nothing: the ledger publishes again whatever is lost.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: afterturn-redis
spec:
  replicas: 1
  # Two at once would each get some of the connections.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: afterturn-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: afterturn-redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999 # The image's user `redis`.
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7-alpine
          args: [redis-server, --requirepass, $(REDISCLI_AUTH), --maxmemory, 256mb, --maxmemory-policy, noeviction, --save, ""]
          ports:
            - {name: redis, containerPort: 6379}
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: afterturn, key: REDIS_PASSWORD}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 384Mi}
          livenessProbe:
            tcpSocket: {port: redis}
          readinessProbe:
            exec: {command: [sh, -c, redis-cli ping | grep -q PONG]}
            periodSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: afterturn-redis
spec:
  selector: {app.kubernetes.io/name: afterturn-redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
