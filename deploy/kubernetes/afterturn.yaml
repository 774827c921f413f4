# Each pod is a node: the API, the reconciler and the workers, on a home that holds only a cache.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: afterturn
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: afterturn}
  template:
    metadata:
      labels: {app.kubernetes.io/name: afterturn}
    spec:
      automountServiceAccountToken: false
      # The links to our own services would be variables named AFTERTURN_*, like the settings.
      enableServiceLinks: false
      # The preStop hook takes 5 seconds, requests in flight get 10, and then running jobs get 30.
      terminationGracePeriodSeconds: 55
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: afterturn}
      containers:
        - name: afterturn
          image: afterturn
          args: [up, --host, 0.0.0.0, --port, "7317"]
          ports:
            - {name: http, containerPort: 7317}
          # Any further setting, such as AFTERTURN_MODEL_KEY, can go in the secret.
          envFrom:
            - secretRef: {name: afterturn}
          env:
            # Named here so that a pod does not start without it. It would keep its data in a throwaway home.
            - name: AFTERTURN_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: afterturn, key: AFTERTURN_DATABASE_URL}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: afterturn, key: REDIS_PASSWORD}
            - {name: AFTERTURN_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@afterturn-redis:6379/0"}
            # Below the mount, which belongs to root, so that the home is private to its user.
            - {name: AFTERTURN_HOME, value: /var/lib/afterturn/home}
            - {name: AFTERTURN_CACHE_MEGABYTES, value: "5000"}
            # The default follows the cores of the machine, and not the pod's share of them.
            - {name: AFTERTURN_API_PROCESSES, value: "2"}
          resources:
            requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 10Gi}
            limits: {memory: 3Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          # It does not depend on PostgreSQL or Redis, because a restart cures no outage of theirs.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Only requests: the API takes events and answers recall while Redis or the model is down.
          readinessProbe:
            httpGet: {path: "/readyz?scope=api", port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          lifecycle:
            # Keep answering until the Service has stopped sending requests here.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/afterturn}
            - {name: tmp, mountPath: /tmp}
      volumes:
        # Twice the cache's limit, since stores that are in use are not dropped.
        - name: home
          emptyDir: {sizeLimit: 10Gi}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: afterturn
spec:
  selector: {app.kubernetes.io/name: afterturn}
  ports:
    - {name: http, port: 7317, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: afterturn
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: afterturn}
