# Gives each server its DNS name. They must find each other before any can be ready.
apiVersion: v1
kind: Service
metadata:
  name: capstan-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: server}
  ports:
    - {name: api, port: 7400}
    - {name: http, port: 7480}
---
# For clients and browsers: any server that is ready.
apiVersion: v1
kind: Service
metadata:
  name: capstan-api
spec:
  selector: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: server}
  ports:
    - {name: api, port: 7400}
    - {name: console, port: 7443}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: capstan-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: server}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: capstan-server
spec:
  serviceName: capstan-peers
  replicas: 3
  # In order, the first would wait for ever for a quorum.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: server}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7480"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7400
        runAsGroup: 7400
        fsGroup: 7400
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app.kubernetes.io/name: capstan, app.kubernetes.io/component: server}
      containers:
        - name: server
          image: capstan
          imagePullPolicy: IfNotPresent
          args: [server, --settings, /etc/capstan/server.yaml]
          env:
            - {name: CAPSTAN_SERVER_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            # As the pod starts, DNS may still have its former address.
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: CAPSTAN_SERVER_GOSSIP_ADVERTISE, value: "[$(POD_IP)]:7401"}
          ports:
            - {name: api, containerPort: 7400}
            - {name: gossip, containerPort: 7401}
            - {name: gossip-udp, containerPort: 7401, protocol: UDP}
            - {name: console, containerPort: 7443}
            - {name: http, containerPort: 7480}
          # A server verifies all that it has stored before it listens.
          startupProbe: {httpGet: {path: /livez, port: http}, periodSeconds: 2, failureThreshold: 300}
          # Without a quorum a server is live, and not ready: a restart would not help.
          livenessProbe: {httpGet: {path: /livez, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 3}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/capstan}
            - {name: settings, mountPath: /etc/capstan, readOnly: true}
            - {name: credentials, mountPath: /credentials, readOnly: true}
      volumes:
        - {name: settings, configMap: {name: capstan-server}}
        - {name: credentials, secret: {secretName: capstan-server, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
